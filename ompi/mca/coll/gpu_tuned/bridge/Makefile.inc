libcore_la_SOURCES += \
	%D%/bridge.h \
	%D%/clocks.hpp \
	%D%/comm_info.hpp \
	%D%/descriptions.cpp \
	%D%/descriptions.hpp \
	%D%/errors.hpp \
	%D%/guard.cpp \
	%D%/guard.hpp \
	%D%/interruption.hpp \
	%D%/library_calls.h \
	%D%/p2p.h \
	%D%/parameter_faults.cpp \
	%D%/parameter_faults.hpp \
	%D%/pml_gpus.hpp \
	%D%/process.hpp \
	%D%/reference.hpp \
	%D%/stream_calls.h \
	%D%/timeouts.hpp \
	%D%/world_messages.hpp

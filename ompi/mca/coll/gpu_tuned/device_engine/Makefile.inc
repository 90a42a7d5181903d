libcore_la_SOURCES += \
	%D%/dev_comm_setup.cpp \
	%D%/dev_comm_setup.hpp \
	%D%/device_engine.cpp \
	%D%/device_engine.hpp \
	%D%/device_executor.cpp \
	%D%/device_executor.hpp \
	%D%/launch_queue.cpp \
	%D%/launch_queue.hpp \
	%D%/refusal.cpp \
	%D%/refusal.hpp \
	%D%/voters.hpp

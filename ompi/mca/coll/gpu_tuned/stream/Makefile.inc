libcore_la_SOURCES += \
	%D%/host_functions.cpp \
	%D%/host_functions.hpp \
	%D%/kernel_watchdog.cpp \
	%D%/kernel_watchdog.hpp \
	%D%/stream_comm.cpp \
	%D%/stream_comm.hpp \
	%D%/stream_kernels.cpp \
	%D%/stream_kernels.hpp \
	%D%/stream_staging.cpp \
	%D%/stream_staging.hpp

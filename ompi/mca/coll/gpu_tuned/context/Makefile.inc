libcore_la_SOURCES += \
	%D%/call_timer.cpp \
	%D%/call_timer.hpp \
	%D%/context.cpp \
	%D%/context.hpp \
	%D%/float_mode.hpp \
	%D%/in_order.cpp \
	%D%/in_order.hpp \
	%D%/job_bootstrap.cpp \
	%D%/job_bootstrap.hpp \
	%D%/on_gpus.cpp \
	%D%/progress_thread.cpp \
	%D%/progress_thread.hpp \
	%D%/request.cpp \
	%D%/request.hpp \
	%D%/waiting_thread.hpp

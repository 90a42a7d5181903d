libcore_la_SOURCES += \
	%D%/by_memory.cpp \
	%D%/call_timer.cpp \
	%D%/call_timer.hpp \
	%D%/context.cpp \
	%D%/context.hpp \
	%D%/float_mode.hpp \
	%D%/in_order.cpp \
	%D%/in_order.hpp \
	%D%/job_bootstrap.cpp \
	%D%/job_bootstrap.hpp \
	%D%/memory_agreement.cpp \
	%D%/memory_agreement.hpp \
	%D%/on_gpus.cpp \
	%D%/progress_thread.cpp \
	%D%/progress_thread.hpp \
	%D%/request.cpp \
	%D%/request.hpp \
	%D%/waiting_thread.hpp

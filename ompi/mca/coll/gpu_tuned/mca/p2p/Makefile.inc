mca_coll_gpu_tuned_la_SOURCES += \
	%D%/library_calls.c \
	%D%/probe.c \
	%D%/receive.c \
	%D%/request.c \
	%D%/send.c \
	%D%/table.c \
	%D%/watch.c \
	%D%/wrappers.h

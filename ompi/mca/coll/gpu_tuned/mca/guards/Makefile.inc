mca_coll_gpu_tuned_la_SOURCES += \
	%D%/files.c \
	%D%/guards.h \
	%D%/windows.c

EXTRA_DIST += %D%/allreduce.py %D%/half_sum.f90 %D%/train.py

if HAVE_HIP_HEADERS
noinst_PROGRAMS += %D%/gpu_sum
examples_gpu_sum_SOURCES = %D%/gpu_sum.c
examples_gpu_sum_CPPFLAGS = $(OMPI_CPPFLAGS) $(HIP_CPPFLAGS)
examples_gpu_sum_LDADD = $(OMPI_LIBS) $(HIP_LIBS)

noinst_PROGRAMS += %D%/train
examples_train_SOURCES = %D%/train.cpp
examples_train_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/include $(OMPI_CPPFLAGS) $(HIP_CPPFLAGS)
examples_train_LDADD = lib/libmpi_gpu_tuned.la $(OMPI_LIBS) $(HIP_LIBS)
examples_train_LDFLAGS = -no-install
endif

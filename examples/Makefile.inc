EXTRA_DIST += %D%/allreduce.py %D%/cg_kernels.hip %D%/half_sum.f90 %D%/train.py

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

if AMD_KERNELS
noinst_PROGRAMS += %D%/cg
examples_cg_SOURCES = %D%/cg.cpp %D%/cg_kernels.hpp
examples_cg_CPPFLAGS = $(examples_train_CPPFLAGS)
examples_cg_LDADD = $(OMPI_LIBS) $(HIP_LIBS)
EXTRA_examples_cg_DEPENDENCIES = $(cg_kernels)
endif
endif

cg_kernels = %D%/cg.hipfb
CLEANFILES += $(cg_kernels)
$(cg_kernels): %D%/cg_kernels.hip %D%/cg_kernels.hpp amd_kernels.command
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)$(amd_command) $(WARNING_FLAGS) -c $(srcdir)/%D%/cg_kernels.hip -o $@

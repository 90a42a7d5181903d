component_LTLIBRARIES = mca_coll_gpu_tuned.la

mca_coll_gpu_tuned_la_SOURCES = \
	%D%/collectives.c \
	%D%/component.c \
	%D%/component.h \
	%D%/component_check.c \
	%D%/datatype.c \
	%D%/fallback.h \
	%D%/fallback_collectives.c \
	%D%/fallback_op.c \
	%D%/fallback_request.c \
	%D%/gpu_support.c \
	%D%/guarded_collectives.c \
	%D%/id_agreement.c \
	%D%/id_agreement.h \
	%D%/missing/ompi/mpi/fortran/base/fint_2_int.h \
	%D%/missing/opal/mca/threads/pthreads/threads_pthreads_mutex.h \
	%D%/missing/opal/mca/threads/pthreads/threads_pthreads_threads.h \
	%D%/module.c \
	%D%/object_pool.h \
	%D%/op.c \
	%D%/open_mpi.h \
	%D%/parameters.c \
	%D%/pml.c \
	%D%/priorities.c \
	%D%/request.c \
	%D%/self_copy.h \
	%D%/settings_vote.c \
	%D%/settings_vote.h \
	%D%/signatures.h \
	%D%/static_storage.c \
	%D%/stream.c \
	%D%/topology.c \
	%D%/stock_cma.c \
	%D%/waits.c
# No such file exists; naming it makes automake link with the C++ compiler.
nodist_EXTRA_mca_coll_gpu_tuned_la_SOURCES = link_as.cpp
mca_coll_gpu_tuned_la_CPPFLAGS = $(AM_CPPFLAGS) -D_GNU_SOURCE -I$(srcdir)/include $(OMPI_INTERNAL_CPPFLAGS) \
	$(OMPI_CPPFLAGS) -idirafter $(srcdir)/%D%/missing
mca_coll_gpu_tuned_la_LIBADD = \
	libcore.la libdecision.la libalgorithms.la libtopology.la libmachine.la libhost_engine.la \
	libschedule.la libtransport.la libdevice.la libkernels.la libcommon.la $(OMPI_LIBS)
# nodelete: a datatype may be freed after the component is closed, and call back to free its layout.
# wrap: see static_storage.c.
mca_coll_gpu_tuned_la_LDFLAGS = -module -avoid-version -Wl,-z,nodelete -Wl,--wrap=__cxa_atexit \
	-Wl,--version-script=$(srcdir)/%D%/exports.map
EXTRA_mca_coll_gpu_tuned_la_DEPENDENCIES = %D%/exports.map
EXTRA_DIST += %D%/exports.map

# Open MPI tries to load all that it finds on its component path, so the component gets a folder alone.
noinst_DATA = components/mca_coll_gpu_tuned.so
CLEANFILES += components/mca_coll_gpu_tuned.so
components/mca_coll_gpu_tuned.so: mca_coll_gpu_tuned.la
	$(AM_V_GEN)$(MKDIR_P) components && ln -sf ../.libs/mca_coll_gpu_tuned.so $@

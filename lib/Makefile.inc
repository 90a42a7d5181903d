lib_LTLIBRARIES = %D%/libmpi_gpu_tuned.la

# gpu-tuned and the tests link this part, and so need not find the library.
noinst_LTLIBRARIES += %D%/libstreams.la
%C%_libstreams_la_SOURCES = \
	%D%/api.hpp \
	%D%/communicators.cpp \
	%D%/communicators.hpp \
	%D%/component.hpp \
	%D%/enqueue.cpp \
	%D%/errors.cpp \
	%D%/errors.hpp \
	%D%/handles.cpp \
	%D%/handles.hpp \
	%D%/streams.cpp
%C%_libstreams_la_CPPFLAGS = $(%C%_libmpi_gpu_tuned_la_CPPFLAGS)
%C%_libstreams_la_CXXFLAGS = $(%C%_libmpi_gpu_tuned_la_CXXFLAGS)

%C%_libmpi_gpu_tuned_la_SOURCES = %D%/half.cpp %D%/interposed.cpp
%C%_libmpi_gpu_tuned_la_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/include $(OMPI_CPPFLAGS)
%C%_libmpi_gpu_tuned_la_LIBADD = %D%/libstreams.la $(OMPI_LIBS) -ldl -lpthread
# nodelete: MPI keeps pointers to the library's ops and attribute callbacks.
%C%_libmpi_gpu_tuned_la_LDFLAGS = -version-info 0:0:0 -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/%D%/exports.map

# C and Fortran programs link it, so it does without exceptions and the C++ run-time library.
%C%_libmpi_gpu_tuned_la_CXXFLAGS = $(AM_CXXFLAGS) -fno-exceptions
%C%_libmpi_gpu_tuned_la_LINK = $(LIBTOOL) $(AM_V_lt) --tag=CC $(LIBTOOLFLAGS) --mode=link $(CC) $(CFLAGS) \
	$(%C%_libmpi_gpu_tuned_la_LDFLAGS) $(LDFLAGS) -o $@
library_objects = %D%/%.lo
$(library_objects): PRECOMPILED =

# config.status: Libtool installs a library only in the directory for which it was linked.
EXTRA_%C%_libmpi_gpu_tuned_la_DEPENDENCIES = %D%/exports.map config.status
EXTRA_DIST += %D%/exports.map %D%/mpi_gpu_tuned.pc.in

pkgconfigdir = $(libdir)/pkgconfig
nodist_pkgconfig_DATA = %D%/mpi_gpu_tuned.pc
CLEANFILES += %D%/mpi_gpu_tuned.pc
%D%/mpi_gpu_tuned.pc: %D%/mpi_gpu_tuned.pc.in config.status
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed -e 's|[@]libdir@|$(libdir)|' -e 's|[@]includedir@|$(includedir)|' \
		-e 's|[@]VERSION@|$(VERSION)|' $(srcdir)/%D%/mpi_gpu_tuned.pc.in >$@

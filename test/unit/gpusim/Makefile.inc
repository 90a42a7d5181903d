# Through the real headers, so that these tests also check the simulator's own copy of the ABI.
if HAVE_HIP_HEADERS
check_LTLIBRARIES += %D%/liblibrary.la
test_unit_gpusim_liblibrary_la_SOURCES = %D%/library.cpp %D%/library.hpp
test_unit_gpusim_liblibrary_la_CPPFLAGS = $(HIP_CPPFLAGS)
# -rpath makes Libtool build a shared object.
test_unit_gpusim_liblibrary_la_LDFLAGS = -avoid-version -rpath $(abs_builddir)/%D%

check_PROGRAMS += %D%/gpusim_test
TESTS += %D%/gpusim_test
test_unit_gpusim_gpusim_test_SOURCES = \
	%D%/devices_test.cpp \
	%D%/driver_test.cpp \
	%D%/host_functions_test.cpp \
	%D%/ipc_test.cpp \
	%D%/line_table_test.cpp \
	%D%/memory_test.cpp \
	%D%/streams_test.cpp \
	%D%/strict_test.cpp \
	%D%/support.cpp \
	%D%/support.hpp
if AMD_KERNELS
test_unit_gpusim_gpusim_test_SOURCES += \
	%D%/background_test.cpp \
	%D%/graphs_test.cpp \
	%D%/kernels_test.cpp \
	%D%/modules.hpp \
	%D%/scripts.hpp \
	%D%/virtual_test.cpp \
	%D%/visibility_test.cpp \
	%D%/waiting_test.cpp
endif
test_unit_gpusim_gpusim_test_CPPFLAGS = $(AM_CPPFLAGS) $(HIP_CPPFLAGS) -I$(srcdir)/test \
	-DHIPSIM_DIRECTORY='"$(abs_builddir)/$(hipsim_dir)"' \
	-DCUDASIM_DRIVER='"$(abs_builddir)/$(cudasim_driver)"'
# An old-style run path, which a real runtime on LD_LIBRARY_PATH cannot override.
test_unit_gpusim_gpusim_test_LDFLAGS = -no-install -pthread \
	-Wl,--disable-new-dtags,-rpath,$(abs_builddir)/$(hipsim_dir)
test_unit_gpusim_gpusim_test_LDADD = %D%/liblibrary.la libkernels.la $(UNIT_LIBS) \
	$(hipsim_dir)/libamdhip64.so.5 -ldl
EXTRA_test_unit_gpusim_gpusim_test_DEPENDENCIES = $(hipsim_runtimes) $(cudasim_driver)
endif

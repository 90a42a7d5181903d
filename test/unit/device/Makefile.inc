# Not linked with any GPU runtime: each test loads the one that it wants.
check_PROGRAMS += %D%/device_test
TESTS += %D%/device_test
test_unit_device_device_test_SOURCES = \
	%D%/contract_test.cpp \
	%D%/cuda_test.cpp \
	%D%/discovery_test.cpp \
	%D%/ipc_test.cpp \
	%D%/kernels_test.cpp \
	%D%/lifetime_test.cpp \
	%D%/on_cuda.cpp \
	%D%/on_cuda.hpp \
	%D%/pool_test.cpp \
	%D%/ptx_test.cpp \
	%D%/rendezvous_test.cpp \
	%D%/simulated.cpp \
	%D%/simulated.hpp
test_unit_device_device_test_CPPFLAGS = $(AM_CPPFLAGS) \
	-DHIPSIM_DIRECTORY='"$(abs_builddir)/test/gpusim/lib"' \
	-DCUDASIM_DRIVER='"$(abs_builddir)/$(cudasim_driver)"' \
	-DFUTURE_HIP='"$(abs_builddir)/%D%/.libs/libamdhip64_future.so"'
test_unit_device_device_test_LDADD = libtransport.la libdevice.la libkernels.la $(UNIT_LIBS)
EXTRA_test_unit_device_device_test_DEPENDENCIES = $(hipsim_runtimes) $(cudasim_driver) \
	%D%/libamdhip64_future.la

# -rpath is what makes Libtool build a shared library that is not installed.
check_LTLIBRARIES += %D%/libamdhip64_future.la
test_unit_device_libamdhip64_future_la_SOURCES = %D%/future_hip.cpp
test_unit_device_libamdhip64_future_la_LDFLAGS = -module -avoid-version -rpath $(abs_builddir)

if HAVE_HIP_HEADERS
check_PROGRAMS += %D%/real_hip_test
TESTS += %D%/real_hip_test
test_unit_device_real_hip_test_SOURCES = %D%/real_hip_test.cpp %D%/real_signatures.hpp
test_unit_device_real_hip_test_CPPFLAGS = $(AM_CPPFLAGS) $(HIP_CPPFLAGS)
test_unit_device_real_hip_test_LDADD = libdevice.la libkernels.la $(UNIT_LIBS) $(HIP_LIBS)
endif

if HAVE_CUDA_HEADERS
check_PROGRAMS += %D%/real_cuda_test
TESTS += %D%/real_cuda_test
%C%_real_cuda_test_SOURCES = %D%/real_cuda_test.cpp %D%/real_signatures.hpp
%C%_real_cuda_test_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS) -DCUDA_STUB='"$(CUDA_STUB)"'
%C%_real_cuda_test_LDADD = libdevice.la libkernels.la $(UNIT_LIBS)
endif

check_PROGRAMS += %D%/real_ptxas_test
TESTS += %D%/real_ptxas_test
%C%_real_ptxas_test_SOURCES = %D%/real_ptxas_test.cpp
%C%_real_ptxas_test_CPPFLAGS = $(AM_CPPFLAGS) -DPTXAS='"$(PTXAS)"'
%C%_real_ptxas_test_LDADD = libkernels.la

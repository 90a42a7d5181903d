# One Check program for each layer. A program links its layer, those below it, and $(UNIT_LIBS).
UNIT_LIBS = test/unit/libharness.la libcommon.la $(CHECK_LIBS)

if HAVE_CHECK
check_LTLIBRARIES += test/unit/libharness.la
test_unit_libharness_la_SOURCES = %D%/harness.cpp %D%/harness.hpp

include test/unit/kernels/Makefile.inc
include test/unit/gpusim/Makefile.inc
include test/unit/device/Makefile.inc
include test/unit/transport/Makefile.inc
include test/unit/schedule/Makefile.inc
include test/unit/host_engine/Makefile.inc
include test/unit/device_engine/Makefile.inc
include test/unit/corrupt_peers/Makefile.inc
include test/unit/topology/Makefile.inc
include test/unit/algorithms/Makefile.inc
include test/unit/decision/Makefile.inc
include test/unit/context/Makefile.inc
include test/unit/domains/Makefile.inc
include test/unit/cluster_model/Makefile.inc
include test/unit/tune/Makefile.inc
endif

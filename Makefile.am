# One non-recursive build. Each folder lists its own files in its Makefile.inc.
ACLOCAL_AMFLAGS = -I config

AM_CPPFLAGS = -I$(srcdir)/ompi/mca/coll/gpu_tuned -I$(builddir)/ompi/mca/coll/gpu_tuned $(FMT_CFLAGS)
AM_CFLAGS = -std=gnu11 -fvisibility=hidden $(WARNING_FLAGS)
# The libraries need -fPIC and the simulator -ffp-contract. All get both, to share a precompiled header.
AM_CXXFLAGS = -std=c++20 -fPIC -ffp-contract=off -fvisibility=hidden -fvisibility-inlines-hidden \
	$(WARNING_FLAGS) $(PRECOMPILED)

BUILT_SOURCES =
CLEANFILES =
DISTCLEANFILES = open-mpi/opal_config.h
EXTRA_DIST = .clang-format .clang-tidy test/.clang-tidy
EXTRA_DIST += CHANGELOG.md LICENSE autogen.sh config/opal_config_common.h dev docs scripts
EXTRA_DIST += $(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/bundle $(srcdir)/test/bundle))
EXTRA_DIST += debian/changelog debian/control debian/copyright debian/postinst debian/rules debian/source/format
LONG_TESTS =
TESTS =
bin_PROGRAMS =
check_LTLIBRARIES =
check_PROGRAMS =
noinst_LTLIBRARIES =
noinst_PROGRAMS =

include ompi/mca/coll/gpu_tuned/common/Makefile.inc
include ompi/mca/coll/gpu_tuned/kernels/Makefile.inc
include ompi/mca/coll/gpu_tuned/device/Makefile.inc
include ompi/mca/coll/gpu_tuned/transport/Makefile.inc
include ompi/mca/coll/gpu_tuned/schedule/Makefile.inc
include ompi/mca/coll/gpu_tuned/host_engine/Makefile.inc
include ompi/mca/coll/gpu_tuned/topology/Makefile.inc
include ompi/mca/coll/gpu_tuned/algorithms/Makefile.inc
include ompi/mca/coll/gpu_tuned/decision/Makefile.inc
include ompi/mca/coll/gpu_tuned/rules/Makefile.inc
include ompi/mca/coll/gpu_tuned/entry/Makefile.inc
include ompi/mca/coll/gpu_tuned/context/Makefile.inc
include ompi/mca/coll/gpu_tuned/fallback/Makefile.inc
include ompi/mca/coll/gpu_tuned/p2p/Makefile.inc
include ompi/mca/coll/gpu_tuned/device_engine/Makefile.inc
include ompi/mca/coll/gpu_tuned/stream/Makefile.inc
include ompi/mca/coll/gpu_tuned/bootstrap/Makefile.inc
include ompi/mca/coll/gpu_tuned/diagnostics/Makefile.inc
include ompi/mca/coll/gpu_tuned/node/Makefile.inc
include ompi/mca/coll/gpu_tuned/oob/Makefile.inc
include ompi/mca/coll/gpu_tuned/plan/Makefile.inc
include ompi/mca/coll/gpu_tuned/profile/Makefile.inc
include ompi/mca/coll/gpu_tuned/call/Makefile.inc
include ompi/mca/coll/gpu_tuned/bridge/Makefile.inc
include ompi/mca/coll/gpu_tuned/mca/Makefile.inc
include ompi/mca/coll/gpu_tuned/mca/p2p/Makefile.inc
include ompi/mca/coll/gpu_tuned/mca/guards/Makefile.inc
include include/Makefile.inc
include lib/Makefile.inc
include tools/Makefile.inc
include bench/Makefile.inc
include rules/Makefile.inc
include examples/Makefile.inc
include deploy/Makefile.inc
include test/Makefile.inc
include config/install.inc
include config/precompiled.inc

.PHONY: built-sources check-long check-mpi mpi-test-programs test-programs

dist-hook:
	rm -rf $(distdir)/scripts/__pycache__

built-sources: $(BUILT_SOURCES)

# All that "make check" builds, so that it can be compiled in parallel and then run serially.
test-programs: all-am $(check_LTLIBRARIES) $(check_PROGRAMS)

# The tests that involve Open MPI, and only the programs that they need.
MPI_TESTS = $(filter test/mpi/% test/cli/%,$(TESTS))
only_for_mpi_tests = \
	check_LTLIBRARIES='$(filter test/mpi/% test/cli/%,$(check_LTLIBRARIES))' \
	check_PROGRAMS='$(filter test/mpi/% test/cli/%,$(check_PROGRAMS))' \
	noinst_LTLIBRARIES='$(filter bench/applications/%,$(noinst_LTLIBRARIES))' \
	noinst_PROGRAMS='$(filter examples/% $(addprefix bench/,everyday footprint lifecycle wrapper_cost yardstick),$(noinst_PROGRAMS))'

mpi-test-programs: built-sources
	$(MAKE) $(AM_MAKEFLAGS) test-programs $(only_for_mpi_tests)

check-mpi:
	$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(MPI_TESTS)' $(only_for_mpi_tests)

check-long:
	GPU_TUNED_SWEEP=full $(MAKE) $(AM_MAKEFLAGS) check TESTS='$(LONG_TESTS)'

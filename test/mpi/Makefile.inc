# Tests through MPI's public interface. run_scenarios holds the scenarios; the *.tap scripts launch
# it as jobs, each of which counts as one test.
TEST_EXTENSIONS = .tap
TAP_LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/config/aux/tap-driver.sh
AM_TESTS_ENVIRONMENT = export MPIRUN='$(MPIRUN)' OMPI_INFO='$(OMPI_INFO)';

mpi_test_scripts = \
	%D%/budgets.tap \
	%D%/by_memory.tap \
	%D%/cluster.tap \
	%D%/cuda.tap \
	%D%/device_flags.tap \
	%D%/differential.tap \
	%D%/field_faults.tap \
	%D%/half_precision.tap \
	%D%/large_counts.tap \
	%D%/matrix.tap \
	%D%/one_kernel.tap \
	%D%/enqueue.tap \
	%D%/open_mpi.tap \
	%D%/operations.tap \
	%D%/p2p.tap \
	%D%/p2p_random.tap \
	%D%/personalities.tap \
	%D%/pmls.tap \
	%D%/product.tap \
	%D%/profile.tap \
	%D%/random.tap \
	%D%/requests.tap \
	%D%/runtimes.tap \
	%D%/safety.tap \
	%D%/settings.tap \
	%D%/neighbours.tap \
	%D%/staging.tap \
	%D%/stock_parity.tap \
	%D%/topology.tap
TESTS += $(mpi_test_scripts)
LONG_TESTS += %D%/matrix.tap %D%/cluster.tap %D%/random.tap %D%/huge.tap
EXTRA_DIST += $(mpi_test_scripts) %D%/harness.sh %D%/huge.tap %D%/mpirun-nodes
LONG_TESTS += %D%/staging.tap %D%/field_faults.tap %D%/personalities.tap %D%/applications.tap
LONG_TESTS += %D%/budgets.tap %D%/device_flags.tap %D%/topology.tap %D%/cuda.tap
LONG_TESTS += %D%/enqueue.tap %D%/many_ranks.tap %D%/one_kernel.tap
EXTRA_DIST += %D%/applications.tap %D%/many_ranks.tap %D%/melt.lammps

EXTRA_DIST += %D%/parameter_reference.py %D%/personalities.sh %D%/profile_checks.py

LONG_TESTS += %D%/open_mpi.tap %D%/runtimes.tap %D%/safety.tap %D%/differential.tap
check_PROGRAMS += %D%/sessions
test_mpi_sessions_SOURCES = %D%/support/bare_sum.cpp %D%/sessions.cpp
test_mpi_sessions_CPPFLAGS = $(test_mpi_run_scenarios_CPPFLAGS)
test_mpi_sessions_LDADD = libmpi_job.la libcommon.la
test_mpi_sessions_LDFLAGS = -export-dynamic

check_PROGRAMS += %D%/at_exit
test_mpi_at_exit_SOURCES = %D%/at_exit.cpp %D%/support/gpu.cpp
test_mpi_at_exit_CPPFLAGS = $(test_mpi_run_scenarios_CPPFLAGS)
test_mpi_at_exit_LDADD = libmpi_job.la libcommon.la

check_PROGRAMS += %D%/random_programs
test_mpi_random_programs_SOURCES = %D%/support/gpu.cpp %D%/differential/main.cpp %D%/differential/step.cpp %D%/differential/step.hpp
test_mpi_random_programs_CPPFLAGS = $(test_mpi_run_scenarios_CPPFLAGS)
test_mpi_random_programs_LDADD = libmpi_job.la libcommon.la

LONG_TESTS += %D%/p2p_random.tap
check_PROGRAMS += %D%/random_traffic
test_mpi_random_traffic_CPPFLAGS = $(test_mpi_run_scenarios_CPPFLAGS)
test_mpi_random_traffic_LDADD = libmpi_job.la libcommon.la
test_mpi_random_traffic_SOURCES = \
	%D%/p2p_random/communicators.hpp \
	%D%/p2p_random/completion.cpp \
	%D%/p2p_random/completion.hpp \
	%D%/p2p_random/layout.cpp \
	%D%/p2p_random/layout.hpp \
	%D%/p2p_random/main.cpp \
	%D%/p2p_random/player.cpp \
	%D%/p2p_random/player.hpp \
	%D%/p2p_random/program.cpp \
	%D%/p2p_random/program.hpp \
	%D%/p2p_random/transfer.cpp \
	%D%/p2p_random/transfer.hpp \
	%D%/support/datatypes.cpp \
	%D%/support/gpu.cpp

# -rpath makes Libtool build a shared object.
check_LTLIBRARIES += %D%/grown_struct.la
test_mpi_grown_struct_la_SOURCES = %D%/grown_struct.c
test_mpi_grown_struct_la_CPPFLAGS = $(mca_coll_gpu_tuned_la_CPPFLAGS)
test_mpi_grown_struct_la_LIBADD = $(OMPI_LIBS)
test_mpi_grown_struct_la_LDFLAGS = -module -avoid-version -rpath /nowhere

check_LTLIBRARIES += %D%/narrow_tags.la
test_mpi_narrow_tags_la_SOURCES = %D%/narrow_tags.c
test_mpi_narrow_tags_la_CPPFLAGS = $(mca_coll_gpu_tuned_la_CPPFLAGS)
test_mpi_narrow_tags_la_LIBADD = $(OMPI_LIBS)
test_mpi_narrow_tags_la_LDFLAGS = $(test_mpi_grown_struct_la_LDFLAGS)

# Only so that it is compiled and linted with any Open MPI. Its test builds it for the other ABI.
check_PROGRAMS += %D%/standard_abi
test_mpi_standard_abi_SOURCES = %D%/standard_abi.c
test_mpi_standard_abi_CPPFLAGS = $(OMPI_CPPFLAGS)
test_mpi_standard_abi_LDADD = $(OMPI_LIBS)

check_LTLIBRARIES += %D%/other_series.la
test_mpi_other_series_la_SOURCES = %D%/other_series.c
test_mpi_other_series_la_LDFLAGS = $(test_mpi_grown_struct_la_LDFLAGS)

check_LTLIBRARIES += %D%/wide_arrays.la
test_mpi_wide_arrays_la_SOURCES = %D%/wide_arrays.c
test_mpi_wide_arrays_la_CPPFLAGS = $(OMPI_CPPFLAGS)
test_mpi_wide_arrays_la_LIBADD = $(OMPI_LIBS)
test_mpi_wide_arrays_la_LDFLAGS = $(test_mpi_grown_struct_la_LDFLAGS)

check_LTLIBRARIES += %D%/gpu_aware_ucx.la
test_mpi_gpu_aware_ucx_la_SOURCES = %D%/gpu_aware_ucx.c
test_mpi_gpu_aware_ucx_la_LIBADD = -ldl
test_mpi_gpu_aware_ucx_la_LDFLAGS = $(test_mpi_grown_struct_la_LDFLAGS)

check_LTLIBRARIES += %D%/mock_roctx.la
test_mpi_mock_roctx_la_SOURCES = %D%/mock_ranges.c
test_mpi_mock_roctx_la_LDFLAGS = $(test_mpi_grown_struct_la_LDFLAGS)

# Apart from run_scenarios, since it needs Open MPI's internal headers.
check_LTLIBRARIES += %D%/libpml_hooks.la
test_mpi_libpml_hooks_la_SOURCES = %D%/support/pml_hooks.c %D%/support/pml_hooks.h
test_mpi_libpml_hooks_la_CPPFLAGS = $(mca_coll_gpu_tuned_la_CPPFLAGS) -I$(srcdir)/%D%

counted_allocations = %D%/support/counted_allocations.cpp %D%/support/counted_allocations.hpp

check_PROGRAMS += %D%/warm_calls
test_mpi_warm_calls_SOURCES = %D%/warm_calls.cpp $(counted_allocations)
test_mpi_warm_calls_CPPFLAGS = $(OMPI_CPPFLAGS)
test_mpi_warm_calls_LDADD = $(OMPI_LIBS)
test_mpi_warm_calls_LDFLAGS = -export-dynamic

check_PROGRAMS += %D%/brief_communicators
test_mpi_brief_communicators_SOURCES = %D%/brief_communicators.cpp $(counted_allocations)
test_mpi_brief_communicators_CPPFLAGS = $(OMPI_CPPFLAGS)
test_mpi_brief_communicators_LDADD = $(OMPI_LIBS)
test_mpi_brief_communicators_LDFLAGS = -export-dynamic

check_PROGRAMS += %D%/run_scenarios
EXTRA_test_mpi_run_scenarios_DEPENDENCIES = $(hipsim_beside_rocr)
test_mpi_run_scenarios_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/%D% $(JOB_CPPFLAGS)
test_mpi_run_scenarios_LDADD = %D%/libpml_hooks.la libmpi_job.la libalgorithms.la libtopology.la libschedule.la libcommon.la
test_mpi_run_scenarios_SOURCES = \
	%D%/scenarios/budgets.cpp \
	%D%/scenarios/by_memory.cpp \
	%D%/scenarios/changing_counts.cpp \
	%D%/scenarios/cluster.cpp \
	%D%/scenarios/cluster_traffic.cpp \
	%D%/scenarios/correct_programs.cpp \
	%D%/scenarios/decisions.cpp \
	%D%/scenarios/device_flags.cpp \
	%D%/scenarios/devices.cpp \
	%D%/scenarios/different_paths.cpp \
	%D%/scenarios/enqueue.cpp \
	%D%/scenarios/float8.cpp \
	%D%/scenarios/half_from_c.c \
	%D%/scenarios/half_precision.cpp \
	%D%/scenarios/huge.cpp \
	%D%/scenarios/large_counts.cpp \
	%D%/scenarios/identical_bits.cpp \
	%D%/scenarios/large_programs.cpp \
	%D%/scenarios/library_calls.cpp \
	%D%/scenarios/many_ranks.cpp \
	%D%/scenarios/mappings.cpp \
	%D%/scenarios/matrix.cpp \
	%D%/scenarios/messages.cpp \
	%D%/scenarios/mismatches.cpp \
	%D%/scenarios/neighbours.cpp \
	%D%/scenarios/offload.cpp \
	%D%/scenarios/one_kernel.cpp \
	%D%/scenarios/operations.cpp \
	%D%/scenarios/other_calls.cpp \
	%D%/scenarios/other_components.cpp \
	%D%/scenarios/overlap.cpp \
	%D%/scenarios/placeholders.cpp \
	%D%/scenarios/profiled.cpp \
	%D%/scenarios/progress.cpp \
	%D%/scenarios/random_calls.cpp \
	%D%/scenarios/repeated_calls.cpp \
	%D%/scenarios/reproducible.cpp \
	%D%/scenarios/requests.cpp \
	%D%/scenarios/revocation.cpp \
	%D%/scenarios/runtime_calls.cpp \
	%D%/scenarios/settings.cpp \
	%D%/scenarios/staging.cpp \
	%D%/scenarios/streams.cpp \
	%D%/scenarios/tolerated_violations.cpp \
	%D%/scenarios/topology.cpp \
	%D%/scenarios/wrong_results.cpp \
	%D%/support/bare_sum.cpp \
	%D%/support/bare_sum.hpp \
	%D%/support/datatypes.cpp \
	%D%/support/datatypes.hpp \
	%D%/support/gpu.cpp \
	%D%/support/gpu.hpp \
	%D%/support/half.hpp \
	%D%/support/job.cpp \
	%D%/support/job.hpp \
	%D%/support/kernels.hpp \
	%D%/support/memory.cpp \
	%D%/support/memory.hpp \
	%D%/support/messages.hpp \
	%D%/support/pml_tap.cpp \
	%D%/support/pml_tap.hpp \
	%D%/support/random.hpp \
	%D%/support/random_call.cpp \
	%D%/support/random_call.hpp \
	%D%/support/staged_test_case.cpp \
	%D%/support/staged_test_case.hpp \
	%D%/support/sums.cpp \
	%D%/support/sums.hpp \
	%D%/support/test_case.cpp \
	%D%/support/test_case.hpp \
	%D%/support/variants.cpp \
	%D%/support/variants.hpp \
	%D%/support/words.hpp \
	%D%/support/yields.cpp \
	%D%/support/yields.hpp

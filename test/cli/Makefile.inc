TESTS += %D%/rule_commands_test.py
EXTRA_DIST += \
	%D%/rule_commands_test.py \
	test/fixtures/rules/converted.classic \
	test/fixtures/rules/converted.csv \
	test/fixtures/rules/converted.json \
	test/fixtures/rules/memory.csv \
	test/fixtures/rules/memory.json \
	test/fixtures/rules/segments.classic \
	test/fixtures/rules/segments.csv \
	test/fixtures/rules/source.json

TESTS += %D%/parameter_files.tap
EXTRA_DIST += %D%/parameter_files.tap

TESTS += %D%/topo_test.py
EXTRA_DIST += \
	%D%/topo_test.py \
	test/fixtures/machines/mi250x.xml \
	test/fixtures/machines/mi300x.xml \
	test/fixtures/machines/nvswitch.xml \
	test/fixtures/machines/pcie.xml

TESTS += %D%/report_test.py
EXTRA_DIST += %D%/report_test.py test/fixtures/reports/late_rank.json

TESTS += %D%/doctor.tap %D%/manual.tap
EXTRA_DIST += %D%/doctor.tap %D%/manual.tap

TESTS += %D%/selftest.tap
LONG_TESTS += %D%/selftest.tap
EXTRA_DIST += %D%/selftest.tap

# -rpath makes Libtool build a shared object.
check_LTLIBRARIES += %D%/sabotage.la
%C%_sabotage_la_SOURCES = %D%/sabotage.c
%C%_sabotage_la_CPPFLAGS = $(OMPI_CPPFLAGS)
%C%_sabotage_la_LIBADD = $(OMPI_LIBS)
%C%_sabotage_la_LDFLAGS = -module -avoid-version -rpath /nowhere

TESTS += %D%/bench.tap %D%/tune.tap
EXTRA_DIST += %D%/bench.tap %D%/job_command.sh %D%/tune.tap test/fixtures/rules/tuned.csv
EXTRA_DIST += test/fixtures/rules/tuned_by_memory.csv

TESTS += %D%/bench_p2p.tap
EXTRA_DIST += %D%/bench_p2p.tap

TESTS += %D%/check_machine.tap
EXTRA_DIST += %D%/check_machine.tap

check_LTLIBRARIES += %D%/mock_nccl.la
%C%_mock_nccl_la_SOURCES = %D%/mock_nccl.c
%C%_mock_nccl_la_CPPFLAGS = -I$(srcdir)/include $(OMPI_CPPFLAGS)
%C%_mock_nccl_la_LIBADD = lib/libmpi_gpu_tuned.la $(OMPI_LIBS)
%C%_mock_nccl_la_LDFLAGS = $(%C%_sabotage_la_LDFLAGS)

TESTS += %D%/examples.tap
EXTRA_DIST += %D%/examples.tap

check_LTLIBRARIES += %D%/print_counters.la
%C%_print_counters_la_SOURCES = %D%/print_counters.c
%C%_print_counters_la_CPPFLAGS = $(OMPI_CPPFLAGS)
%C%_print_counters_la_LIBADD = $(OMPI_LIBS)
%C%_print_counters_la_LDFLAGS = $(%C%_sabotage_la_LDFLAGS)

if HAVE_HIP_HEADERS
check_PROGRAMS += %D%/stream_library
%C%_stream_library_SOURCES = %D%/stream_library.c
%C%_stream_library_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include $(OMPI_CPPFLAGS) $(HIP_CPPFLAGS)
%C%_stream_library_LDADD = lib/libmpi_gpu_tuned.la $(OMPI_LIBS) $(HIP_LIBS) -ldl -lpthread
%C%_stream_library_LDFLAGS = -no-install
endif

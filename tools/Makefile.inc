# For commands that run as an MPI job, and for the MPI tests.
JOB_CPPFLAGS = -I$(srcdir)/%D% -I$(srcdir)/include $(OMPI_CPPFLAGS)
noinst_LTLIBRARIES += libmpi_job.la
libmpi_job_la_CPPFLAGS = $(AM_CPPFLAGS) $(JOB_CPPFLAGS)
libmpi_job_la_LIBADD = lib/libstreams.la $(OMPI_LIBS) -ldl
libmpi_job_la_SOURCES = \
	%D%/mpi_job/cuda.cpp \
	%D%/mpi_job/deadline.hpp \
	%D%/mpi_job/failure.cpp \
	%D%/mpi_job/failure.hpp \
	%D%/mpi_job/gpu_job.cpp \
	%D%/mpi_job/gpu_job.hpp \
	%D%/mpi_job/gpu_runtime.cpp \
	%D%/mpi_job/gpu_runtime.hpp \
	%D%/mpi_job/graph.cpp \
	%D%/mpi_job/graph.hpp \
	%D%/mpi_job/hip.cpp \
	%D%/mpi_job/system.hpp \
	%D%/mpi_job/memory.cpp \
	%D%/mpi_job/memory.hpp \
	%D%/mpi_job/session.cpp \
	%D%/mpi_job/session.hpp \
	%D%/mpi_job/shared_library.hpp \
	%D%/mpi_job/timing.cpp \
	%D%/mpi_job/timing.hpp \
	%D%/mpi_job/tool_interface.cpp \
	%D%/mpi_job/tool_interface.hpp \
	%D%/verify/arguments.cpp \
	%D%/verify/arguments.hpp \
	%D%/verify/buffer.cpp \
	%D%/verify/buffer.hpp \
	%D%/verify/call.cpp \
	%D%/verify/call.hpp \
	%D%/verify/communicator.cpp \
	%D%/verify/communicator.hpp \
	%D%/verify/datatype.cpp \
	%D%/verify/datatype.hpp \
	%D%/verify/float_sum.cpp \
	%D%/verify/float_sum.hpp \
	%D%/verify/forms.hpp \
	%D%/verify/half_operations.cpp \
	%D%/verify/numbers.cpp \
	%D%/verify/numbers.hpp \
	%D%/verify/operation.hpp \
	%D%/verify/oracle.cpp \
	%D%/verify/oracle.hpp \
	%D%/verify/predefined_operations.cpp \
	%D%/verify/random.hpp \
	%D%/verify/test_case.cpp \
	%D%/verify/test_case.hpp \
	%D%/verify/user_operations.cpp

# Checks and writes rule files.
noinst_LTLIBRARIES += librule_tools.la
librule_tools_la_CPPFLAGS = $(libdecision_la_CPPFLAGS) -I$(srcdir)/%D%
librule_tools_la_SOURCES = \
	%D%/rules/audit.cpp \
	%D%/rules/audit.hpp \
	%D%/rules/classic_writer.cpp \
	%D%/rules/convert.cpp \
	%D%/rules/convert.hpp \
	%D%/rules/csv_writer.cpp \
	%D%/rules/json_output.cpp \
	%D%/rules/json_output.hpp \
	%D%/rules/json_writer.cpp \
	%D%/rules/size_table.cpp \
	%D%/rules/size_table.hpp \
	%D%/rules/stream_order.hpp \
	%D%/rules/writer.cpp \
	%D%/rules/writer.hpp

# The parts of tune that call no MPI.
noinst_LTLIBRARIES += libtune.la
libtune_la_CPPFLAGS = $(AM_CPPFLAGS) $(JOB_CPPFLAGS)
libtune_la_SOURCES = \
	%D%/commands/tune/job_calls.cpp \
	%D%/commands/tune/job_calls.hpp \
	%D%/commands/tune/rule_text.cpp \
	%D%/commands/tune/rule_text.hpp \
	%D%/commands/tune/search.cpp \
	%D%/commands/tune/search.hpp \
	%D%/commands/tune/target.cpp \
	%D%/commands/tune/target.hpp

bin_PROGRAMS += tools/gpu-tuned
tools_gpu_tuned_SOURCES = \
	%D%/cli/call_options.cpp \
	%D%/cli/call_options.hpp \
	%D%/cli/command.cpp \
	%D%/cli/command.hpp \
	%D%/cli/job_environment.cpp \
	%D%/cli/job_environment.hpp \
	%D%/cli/mca_settings.cpp \
	%D%/cli/mca_settings.hpp \
	%D%/cli/output.cpp \
	%D%/cli/output.hpp \
	%D%/cli/shell_word.hpp \
	%D%/commands/bench/bench.cpp \
	%D%/commands/bench/exchange.cpp \
	%D%/commands/bench/exchange.hpp \
	%D%/commands/bench/messages.cpp \
	%D%/commands/bench/messages.hpp \
	%D%/commands/bench/nccl.cpp \
	%D%/commands/bench/nccl.hpp \
	%D%/commands/bench/options.cpp \
	%D%/commands/bench/options.hpp \
	%D%/commands/bench/pattern.hpp \
	%D%/commands/bench/payload_trace.cpp \
	%D%/commands/bench/payload_trace.hpp \
	%D%/commands/bench/point_to_point.cpp \
	%D%/commands/bench/point_to_point.hpp \
	%D%/commands/bench/report.cpp \
	%D%/commands/bench/report.hpp \
	%D%/commands/bench/size_results.hpp \
	%D%/commands/bench/sweep.cpp \
	%D%/commands/bench/sweep.hpp \
	%D%/commands/check.cpp \
	%D%/commands/check_machine/check_machine.cpp \
	%D%/commands/check_machine/cores.cpp \
	%D%/commands/check_machine/cores.hpp \
	%D%/commands/check_machine/gpu_list.cpp \
	%D%/commands/check_machine/gpu_list.hpp \
	%D%/commands/check_machine/host.cpp \
	%D%/commands/check_machine/host.hpp \
	%D%/commands/check_machine/outcome.cpp \
	%D%/commands/check_machine/outcome.hpp \
	%D%/commands/check_machine/parts.cpp \
	%D%/commands/check_machine/parts.hpp \
	%D%/commands/check_machine/process.cpp \
	%D%/commands/check_machine/process.hpp \
	%D%/commands/check_machine/summary.cpp \
	%D%/commands/check_machine/summary.hpp \
	%D%/commands/convert.cpp \
	%D%/commands/doctor/activity.cpp \
	%D%/commands/doctor/child.cpp \
	%D%/commands/doctor/child.hpp \
	%D%/commands/doctor/choices.cpp \
	%D%/commands/doctor/doctor.cpp \
	%D%/commands/doctor/findings.hpp \
	%D%/commands/doctor/installation.cpp \
	%D%/commands/doctor/installation.hpp \
	%D%/commands/doctor/launcher.cpp \
	%D%/commands/doctor/launcher.hpp \
	%D%/commands/doctor/paths.cpp \
	%D%/commands/doctor/probe.cpp \
	%D%/commands/doctor/probe.hpp \
	%D%/commands/doctor/probe_report.cpp \
	%D%/commands/doctor/probe_report.hpp \
	%D%/commands/doctor/search_path.cpp \
	%D%/commands/explain.cpp \
	%D%/commands/report/bar_chart.cpp \
	%D%/commands/report/bar_chart.hpp \
	%D%/commands/report/diagnosis.cpp \
	%D%/commands/report/diagnosis.hpp \
	%D%/commands/report/hang.cpp \
	%D%/commands/report/html.cpp \
	%D%/commands/report/json.cpp \
	%D%/commands/report/late_ranks.cpp \
	%D%/commands/report/markup.hpp \
	%D%/commands/report/outputs.hpp \
	%D%/commands/report/profile.cpp \
	%D%/commands/report/profile.hpp \
	%D%/commands/report/report.cpp \
	%D%/commands/report/slow_transfers.cpp \
	%D%/commands/report/text.cpp \
	%D%/commands/report/transfer_causes.cpp \
	%D%/commands/report/transfer_causes.hpp \
	%D%/commands/report/wording.cpp \
	%D%/commands/report/wording.hpp \
	%D%/commands/selftest/enqueue.cpp \
	%D%/commands/selftest/in_kernel.cpp \
	%D%/commands/selftest/combinations.cpp \
	%D%/commands/selftest/one_kernel.cpp \
	%D%/commands/selftest/parts.hpp \
	%D%/commands/selftest/point_to_point.cpp \
	%D%/commands/selftest/report.cpp \
	%D%/commands/selftest/report.hpp \
	%D%/commands/selftest/results.cpp \
	%D%/commands/selftest/results.hpp \
	%D%/commands/selftest/sampler.cpp \
	%D%/commands/selftest/sampler.hpp \
	%D%/commands/selftest/selftest.cpp \
	%D%/commands/selftest/speed.cpp \
	%D%/commands/selftest/streams.cpp \
	%D%/commands/selftest/test_runner.cpp \
	%D%/commands/selftest/test_runner.hpp \
	%D%/commands/selftest/visibility.cpp \
	%D%/commands/topo/arc_diagram.cpp \
	%D%/commands/topo/arc_diagram.hpp \
	%D%/commands/topo/cluster.cpp \
	%D%/commands/topo/cluster.hpp \
	%D%/commands/topo/dot.cpp \
	%D%/commands/topo/flows.cpp \
	%D%/commands/topo/flows.hpp \
	%D%/commands/topo/json.cpp \
	%D%/commands/topo/report.hpp \
	%D%/commands/topo/text.cpp \
	%D%/commands/topo/topo.cpp \
	%D%/commands/tune/atomic_file.cpp \
	%D%/commands/tune/atomic_file.hpp \
	%D%/commands/tune/job_measurer.cpp \
	%D%/commands/tune/job_measurer.hpp \
	%D%/commands/tune/job_summary.cpp \
	%D%/commands/tune/job_summary.hpp \
	%D%/commands/tune/progress_bar.hpp \
	%D%/commands/tune/teams.cpp \
	%D%/commands/tune/teams.hpp \
	%D%/commands/tune/tune.cpp \
	%D%/job_report/job_report.hpp \
	%D%/job_report/json_values.cpp \
	%D%/job_report/json_values.hpp \
	%D%/job_report/reader.cpp \
	%D%/job_report/reader.hpp \
	%D%/main.cpp \
	%D%/manual/completion.cpp \
	%D%/manual/man_page.cpp \
	%D%/manual/manual.hpp \
	%D%/measure/bench_plan.cpp \
	%D%/measure/bench_plan.hpp \
	%D%/measure/bench_runner.cpp \
	%D%/measure/bench_runner.hpp \
	%D%/measure/blocks.hpp \
	%D%/measure/implementation.cpp \
	%D%/measure/implementation.hpp \
	%D%/measure/samples.hpp \
	%D%/measure/spin_barrier.hpp \
	%D%/measure/workload.cpp \
	%D%/measure/workload.hpp
tools_gpu_tuned_CPPFLAGS = $(AM_CPPFLAGS) $(JOB_CPPFLAGS) $(CLI11_CFLAGS) \
	-DGPU_TUNED_COMPONENT_DIR='"$(componentdir)"' -DGPU_TUNED_SHARE_DIR='"$(pkgdatadir)"' \
	-DGPU_TUNED_BIN_DIR='"$(bindir)"' \
	-DGPU_TUNED_OMPI_VERSION='"$(OMPI_VERSION)"' -DGPU_TUNED_MPIRUN='"$(MPIRUN)"' \
	-DGPU_TUNED_OMPI_PKGLIBDIR='"$(OMPI_PKGLIBDIR)"'
tools_gpu_tuned_LDADD = libmpi_job.la libtune.la librule_tools.la $(DECISION_LIBS) \
	libmachine.la libcommon.la

EXTRA_DIST += %D%/.clang-tidy %D%/manual/gpu-tuned.1.in

nodist_man1_MANS = gpu-tuned.1
CLEANFILES += gpu-tuned.1
gpu-tuned.1: %D%/manual/gpu-tuned.1.in tools/gpu-tuned$(EXEEXT) directories.stamp
	$(AM_V_GEN)tools/gpu-tuned --man-page >$@.commands && \
	sed -e '/^@''COMMANDS@$$/{r $@.commands' -e 'd;}' -e 's|@''VERSION@|$(VERSION)|' \
		-e 's|@''componentdir@|$(componentdir)|' -e 's|@''pkgdatadir@|$(pkgdatadir)|' \
		-e 's|@''docdir@|$(docdir)|' $(srcdir)/%D%/manual/gpu-tuned.1.in >$@ && \
	rm $@.commands

bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = %D%/manual/bash/gpu-tuned

# The decision layer and those below it.
DECISION_LIBS = libdecision.la libalgorithms.la libtopology.la libschedule.la

EXTRA_DIST += %D%/compare %D%/plot

# Beside gpu-tuned, where "./dev run" finds it too.
bin_SCRIPTS = tools/gpu-tuned-plot
CLEANFILES += tools/gpu-tuned-plot
tools/gpu-tuned-plot: %D%/plot
	$(AM_V_GEN)$(MKDIR_P) tools && $(INSTALL_SCRIPT) $(srcdir)/%D%/plot $@

noinst_PROGRAMS += %D%/yardstick
bench_yardstick_SOURCES = %D%/timing.h %D%/yardstick.c
bench_yardstick_CPPFLAGS = $(OMPI_CPPFLAGS)
bench_yardstick_LDADD = $(OMPI_LIBS)

noinst_PROGRAMS += %D%/everyday
bench_everyday_SOURCES = %D%/everyday.c %D%/timing.h
bench_everyday_CPPFLAGS = $(OMPI_CPPFLAGS)
bench_everyday_LDADD = $(OMPI_LIBS)

noinst_PROGRAMS += %D%/footprint
bench_footprint_SOURCES = %D%/footprint.c %D%/timing.h
bench_footprint_CPPFLAGS = $(OMPI_CPPFLAGS)
bench_footprint_LDADD = $(OMPI_LIBS)

noinst_PROGRAMS += %D%/lifecycle
bench_lifecycle_SOURCES = %D%/lifecycle.c %D%/timing.h
bench_lifecycle_CPPFLAGS = -D_GNU_SOURCE $(OMPI_CPPFLAGS)
bench_lifecycle_LDADD = $(OMPI_LIBS)

noinst_PROGRAMS += %D%/schedule_cost
bench_schedule_cost_SOURCES = %D%/schedule_cost.cpp
bench_schedule_cost_LDADD = $(DECISION_LIBS) libcommon.la

# Apart from wrapper_cost, since it needs Open MPI's internal headers.
noinst_LTLIBRARIES += %D%/libpml_tables.la
bench_libpml_tables_la_SOURCES = %D%/pml_tables.c %D%/pml_tables.h
bench_libpml_tables_la_CPPFLAGS = $(mca_coll_gpu_tuned_la_CPPFLAGS)

noinst_PROGRAMS += %D%/wrapper_cost
bench_wrapper_cost_SOURCES = %D%/wrapper_cost.cpp
bench_wrapper_cost_CPPFLAGS = $(AM_CPPFLAGS) $(JOB_CPPFLAGS)
bench_wrapper_cost_LDADD = %D%/libpml_tables.la libmpi_job.la libcommon.la

include bench/applications/Makefile.inc
include bench/domains/Makefile.inc
include bench/scaling/Makefile.inc

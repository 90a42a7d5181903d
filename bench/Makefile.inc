EXTRA_DIST += %D%/compare %D%/plot

noinst_PROGRAMS += %D%/yardstick
bench_yardstick_SOURCES = %D%/yardstick.c
bench_yardstick_CPPFLAGS = $(OMPI_CPPFLAGS)
bench_yardstick_LDADD = $(OMPI_LIBS)

noinst_PROGRAMS += %D%/lifecycle
bench_lifecycle_SOURCES = %D%/lifecycle.c
bench_lifecycle_CPPFLAGS = -D_GNU_SOURCE $(OMPI_CPPFLAGS)
bench_lifecycle_LDADD = $(OMPI_LIBS)

noinst_PROGRAMS += %D%/schedule_cost
bench_schedule_cost_SOURCES = %D%/schedule_cost.cpp
bench_schedule_cost_LDADD = $(DECISION_LIBS) libcommon.la

include bench/scaling/Makefile.inc

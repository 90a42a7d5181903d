check_PROGRAMS += %D%/context_test
TESTS += %D%/context_test
%C%_context_test_SOURCES = \
	%D%/call_log_test.cpp \
	%D%/context_test.cpp \
	%D%/fake_mpi.cpp \
	%D%/fake_mpi.hpp \
	%D%/guard_test.cpp \
	%D%/local_job.cpp \
	%D%/local_job.hpp \
	%D%/overlap_test.cpp \
	%D%/planner_test.cpp \
	%D%/progress_timer_test.cpp
%C%_context_test_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/test/unit
%C%_context_test_LDADD = \
	libcore.la libdecision.la libalgorithms.la libtopology.la libmachine.la libhost_engine.la \
	libschedule.la libtransport.la libdevice.la libkernels.la $(UNIT_LIBS)

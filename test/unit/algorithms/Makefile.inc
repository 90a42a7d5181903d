check_PROGRAMS += %D%/algorithms_test
TESTS += %D%/algorithms_test
EXTRA_DIST += %D%/full-sweep
%C%_algorithms_test_SOURCES = \
	%D%/call.cpp \
	%D%/call.hpp \
	%D%/hierarchy_test.cpp \
	%D%/mutant.cpp \
	%D%/mutant.hpp \
	%D%/mutation_test.cpp \
	%D%/neighbours_test.cpp \
	%D%/registry_test.cpp \
	%D%/resize_test.cpp \
	%D%/suite.cpp \
	%D%/suite.hpp \
	%D%/sweep.cpp \
	%D%/sweep.hpp \
	%D%/sweep_test.cpp \
	%D%/test_case.cpp \
	%D%/test_case.hpp
%C%_algorithms_test_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/test -I$(srcdir)/test/unit
%C%_algorithms_test_LDADD = libalgorithms.la libtopology.la libchecker.la libschedule.la $(UNIT_LIBS)

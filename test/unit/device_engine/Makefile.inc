check_PROGRAMS += %D%/device_engine_test
TESTS += %D%/device_engine_test
LONG_TESTS += %D%/mutants.tap
EXTRA_DIST += %D%/mutants.tap
%C%_device_engine_test_SOURCES = \
	%D%/direct_test.cpp \
	%D%/gpus.hpp \
	%D%/grids.cpp \
	%D%/grids.hpp \
	%D%/interpreter_test.cpp \
	%D%/kernels.cpp \
	%D%/primitives.hpp \
	%D%/vote_test.cpp
%C%_device_engine_test_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/test/unit
%C%_device_engine_test_CXXFLAGS = $(AM_CXXFLAGS) $(EXACT_ARITHMETIC)
%C%_device_engine_test_LDFLAGS = -export-dynamic
%C%_device_engine_test_LDADD = libcore.la libalgorithms.la libtopology.la libhost_engine.la \
	libschedule.la libkernels.la $(UNIT_LIBS)

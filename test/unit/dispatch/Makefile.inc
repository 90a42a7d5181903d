check_PROGRAMS += %D%/dispatch_test
TESTS += %D%/dispatch_test
%C%_dispatch_test_SOURCES = %D%/call_log_test.cpp %D%/guard_test.cpp %D%/overlap_test.cpp
%C%_dispatch_test_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/test/unit
%C%_dispatch_test_LDADD = libdispatch.la libkernels.la $(UNIT_LIBS)

check_PROGRAMS += %D%/domains_test
TESTS += %D%/domains_test
%C%_domains_test_SOURCES = %D%/traffic_test.cpp
%C%_domains_test_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/test -I$(srcdir)/test/unit -iquote $(srcdir)/bench
%C%_domains_test_LDADD = bench/domains/libdomains.la libchecker.la $(DECISION_LIBS) libmachine.la $(UNIT_LIBS)

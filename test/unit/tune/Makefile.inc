check_PROGRAMS += %D%/tune_test
TESTS += %D%/tune_test
%C%_tune_test_SOURCES = %D%/job_calls_test.cpp %D%/rule_text_test.cpp %D%/search_test.cpp
%C%_tune_test_CPPFLAGS = $(libtune_la_CPPFLAGS) -I$(srcdir)/test/unit
%C%_tune_test_LDADD = libtune.la librule_tools.la $(DECISION_LIBS) $(UNIT_LIBS)

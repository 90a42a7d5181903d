check_PROGRAMS += %D%/decision_test
TESTS += %D%/decision_test
%C%_decision_test_SOURCES = \
	%D%/audit_test.cpp \
	%D%/classic_test.cpp \
	%D%/cluster_rows_test.cpp \
	%D%/convert_test.cpp \
	%D%/csv_test.cpp \
	%D%/discovery_test.cpp \
	%D%/file_list_test.cpp \
	%D%/json_test.cpp \
	%D%/kernel_only_test.cpp \
	%D%/loading_test.cpp \
	%D%/memory_test.cpp \
	%D%/parameters_test.cpp \
	%D%/policy_test.cpp \
	%D%/probes.cpp \
	%D%/probes.hpp \
	%D%/site.hpp \
	%D%/support.cpp \
	%D%/support.hpp
%C%_decision_test_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/test/unit -I$(srcdir)/tools
%C%_decision_test_LDADD = librule_tools.la $(DECISION_LIBS) $(UNIT_LIBS)

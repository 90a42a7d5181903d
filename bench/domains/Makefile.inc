noinst_LTLIBRARIES += %D%/libdomains.la
%C%_libdomains_la_SOURCES = %D%/machines.cpp %D%/machines.hpp %D%/traffic.cpp %D%/traffic.hpp
%C%_libdomains_la_CPPFLAGS = $(AM_CPPFLAGS) -iquote $(srcdir)/bench

noinst_PROGRAMS += %D%/count
%C%_count_SOURCES = %D%/count.cpp
%C%_count_CPPFLAGS = $(%C%_libdomains_la_CPPFLAGS)
%C%_count_LDADD = %D%/libdomains.la $(DECISION_LIBS) libmachine.la libcommon.la

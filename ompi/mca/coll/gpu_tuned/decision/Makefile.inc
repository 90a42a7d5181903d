noinst_LTLIBRARIES += libdecision.la
libdecision_la_CPPFLAGS = $(AM_CPPFLAGS) $(RAPIDJSON_CFLAGS)
libdecision_la_SOURCES = \
	%D%/by_memory.cpp \
	%D%/by_memory.hpp \
	%D%/fixed_cluster_rows.inc \
	%D%/fixed_lookup.cpp \
	%D%/fixed_table.cpp \
	%D%/fixed_table.hpp \
	%D%/in_kernel.cpp \
	%D%/in_kernel.hpp \
	%D%/parameters.cpp \
	%D%/parameters.hpp \
	%D%/policy.cpp \
	%D%/policy.hpp \
	%D%/resolver.cpp \
	%D%/resolver.hpp \
	%D%/settings.h

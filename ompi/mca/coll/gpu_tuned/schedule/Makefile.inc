noinst_LTLIBRARIES += libschedule.la
libschedule_la_SOURCES = \
	%D%/builder.cpp \
	%D%/builder.hpp \
	%D%/cursor.hpp \
	%D%/neighbourhood.cpp \
	%D%/neighbourhood.hpp \
	%D%/schedule.hpp \
	%D%/shape.hpp

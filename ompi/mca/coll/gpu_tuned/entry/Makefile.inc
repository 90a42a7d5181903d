# One library holds this folder and those down to bridge/.
noinst_LTLIBRARIES += libcore.la
libcore_la_SOURCES = \
	%D%/blocking.hpp \
	%D%/communicator.cpp \
	%D%/context_cache.cpp \
	%D%/context_cache.hpp \
	%D%/library.hpp \
	%D%/lifecycle.cpp \
	%D%/p2p.cpp \
	%D%/self_copies.hpp
libcore_la_CPPFLAGS = $(AM_CPPFLAGS) -DGPU_TUNED_SHARE_DIRECTORY='"$(pkgdatadir)"'

noinst_LTLIBRARIES += libtopology.la
libtopology_la_SOURCES = \
	%D%/domain_tree.cpp \
	%D%/domain_tree.hpp \
	%D%/level_tree.cpp \
	%D%/level_tree.hpp \
	%D%/topo_ranks.hpp \
	%D%/topology.cpp \
	%D%/topology.hpp \
	%D%/tree.cpp \
	%D%/tree.hpp \
	%D%/tree_cache.cpp \
	%D%/tree_cache.hpp

# Apart, so that algorithms need no hwloc.
noinst_LTLIBRARIES += libmachine.la
libmachine_la_CPPFLAGS = $(AM_CPPFLAGS) $(HWLOC_CFLAGS)
libmachine_la_LIBADD = $(HWLOC_LIBS)
libmachine_la_SOURCES = \
	%D%/machine/gpu_rings.cpp \
	%D%/machine/gpu_rings.hpp \
	%D%/machine/hwloc_reader.cpp \
	%D%/machine/hwloc_reader.hpp \
	%D%/machine/hwloc_start.cpp \
	%D%/machine/hwloc_start.hpp \
	%D%/machine/kfd_reader.cpp \
	%D%/machine/kfd_reader.hpp \
	%D%/machine/machine.cpp \
	%D%/machine/machine.hpp \
	%D%/machine/node_layout.cpp \
	%D%/machine/node_layout.hpp \
	%D%/machine/pci_address.cpp \
	%D%/machine/pci_address.hpp \
	%D%/machine/rank_locality.cpp \
	%D%/machine/rank_locality.hpp \
	%D%/machine/ring_search.cpp \
	%D%/machine/ring_search.hpp

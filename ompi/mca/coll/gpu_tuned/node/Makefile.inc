libcore_la_SOURCES += \
	%D%/gpu_table.hpp \
	%D%/node_arena.cpp \
	%D%/node_arena.hpp \
	%D%/node_group.hpp \
	%D%/node_region.cpp \
	%D%/node_region.hpp \
	%D%/region_directory.cpp \
	%D%/region_directory.hpp \
	%D%/region_ref.cpp \
	%D%/region_ref.hpp \
	%D%/vote.cpp \
	%D%/vote.hpp

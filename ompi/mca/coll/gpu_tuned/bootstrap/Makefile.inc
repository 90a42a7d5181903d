libcore_la_SOURCES += \
	%D%/arena_setup.cpp \
	%D%/arena_setup.hpp \
	%D%/bootstrap.cpp \
	%D%/bootstrap.hpp \
	%D%/comm_config.cpp \
	%D%/comm_config.hpp \
	%D%/cpu_affinity.cpp \
	%D%/cpu_affinity.hpp \
	%D%/gpu_presence.cpp \
	%D%/gpu_presence.hpp \
	%D%/inheritance.cpp \
	%D%/inheritance.hpp \
	%D%/local_topology.cpp \
	%D%/local_topology.hpp \
	%D%/peer_buffers.cpp \
	%D%/peer_buffers.hpp

noinst_LTLIBRARIES += libtransport.la
libtransport_la_SOURCES = \
	%D%/ipc/rendezvous.cpp \
	%D%/ipc/rendezvous.hpp \
	%D%/link/link.hpp \
	%D%/link/matching.hpp \
	%D%/link/whole_elements.cpp \
	%D%/link/whole_elements.hpp \
	%D%/links.cpp \
	%D%/links.hpp \
	%D%/net/message_header.cpp \
	%D%/net/message_header.hpp \
	%D%/net/network.hpp \
	%D%/net/network_link.cpp \
	%D%/net/network_link.hpp \
	%D%/net/network_window.cpp \
	%D%/net/network_window.hpp \
	%D%/node_link.cpp \
	%D%/node_link.hpp \
	%D%/shm/adaptive_copy.cpp \
	%D%/shm/adaptive_copy.hpp \
	%D%/shm/arena.cpp \
	%D%/shm/arena.hpp \
	%D%/shm/fifo.cpp \
	%D%/shm/fifo.hpp \
	%D%/shm/fifo_reader.cpp \
	%D%/shm/fifo_reader.hpp \
	%D%/shm/fifo_table.cpp \
	%D%/shm/fifo_table.hpp \
	%D%/shm/fifo_writer.cpp \
	%D%/shm/fifo_writer.hpp \
	%D%/shm/pinned_windows.hpp \
	%D%/shm/slot_pool.cpp \
	%D%/shm/slot_pool.hpp

noinst_LTLIBRARIES += libtransport.la
libtransport_la_SOURCES = \
	%D%/gpu_loan.cpp \
	%D%/gpu_loan.hpp \
	%D%/link.hpp \
	%D%/links.cpp \
	%D%/links.hpp \
	%D%/mailbox.cpp \
	%D%/mailbox.hpp \
	%D%/mailbox_reader.cpp \
	%D%/mailbox_reader.hpp \
	%D%/mailbox_writer.cpp \
	%D%/mailbox_writer.hpp \
	%D%/matching.hpp \
	%D%/network.hpp \
	%D%/network_link.cpp \
	%D%/network_link.hpp \
	%D%/network_window.cpp \
	%D%/network_window.hpp \
	%D%/node_link.cpp \
	%D%/node_link.hpp \
	%D%/slot_filler.cpp \
	%D%/slot_filler.hpp \
	%D%/whole_elements.cpp \
	%D%/whole_elements.hpp

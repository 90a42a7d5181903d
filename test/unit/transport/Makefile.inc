check_PROGRAMS += %D%/transport_test
TESTS += %D%/transport_test
%C%_transport_test_SOURCES = %D%/fake_network.hpp %D%/link_test.cpp %D%/fifo_test.cpp \
	%D%/adaptive_copy_test.cpp %D%/arena_test.cpp %D%/local_node.hpp \
	%D%/single_copy_test.cpp %D%/slot_loans_test.cpp test/faults/refusals.cpp
%C%_transport_test_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/test/unit
# To set the positions of a FIFO, which the product has no reason to expose.
%C%_transport_test_CXXFLAGS = $(AM_CXXFLAGS) -fno-access-control
%C%_transport_test_LDADD = libtransport.la libdevice.la libkernels.la $(UNIT_LIBS)

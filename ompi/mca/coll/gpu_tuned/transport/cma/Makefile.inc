libtransport_la_SOURCES += \
	%D%/copy_choice.cpp \
	%D%/copy_choice.hpp \
	%D%/offer.hpp \
	%D%/policy.cpp \
	%D%/policy.hpp \
	%D%/receiver.cpp \
	%D%/receiver.hpp \
	%D%/remote_buffer.cpp \
	%D%/remote_buffer.hpp \
	%D%/sender.cpp \
	%D%/sender.hpp

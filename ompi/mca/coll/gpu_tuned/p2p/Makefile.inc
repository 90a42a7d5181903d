libcore_la_SOURCES += \
	%D%/copy_queue.cpp \
	%D%/copy_queue.hpp \
	%D%/engine.cpp \
	%D%/engine.hpp \
	%D%/lazy_engine.cpp \
	%D%/lazy_engine.hpp \
	%D%/matching.cpp \
	%D%/matching.hpp \
	%D%/object_pool.hpp \
	%D%/pml.cpp \
	%D%/pml.hpp \
	%D%/protocol.hpp \
	%D%/receiver.cpp \
	%D%/receiver.hpp \
	%D%/rts_queue.cpp \
	%D%/rts_queue.hpp \
	%D%/sender.cpp \
	%D%/sender.hpp \
	%D%/staging.cpp \
	%D%/staging.hpp \
	%D%/user_buffer.cpp \
	%D%/user_buffer.hpp

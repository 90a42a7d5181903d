libcore_la_SOURCES += \
	%D%/argument_record.cpp \
	%D%/argument_record.hpp \
	%D%/bounce_buffers.cpp \
	%D%/bounce_buffers.hpp \
	%D%/call.cpp \
	%D%/call.hpp \
	%D%/call_buffers.cpp \
	%D%/call_signature.cpp \
	%D%/call_signature.hpp \
	%D%/default_stream.cpp \
	%D%/default_stream.hpp \
	%D%/freed_memory.hpp \
	%D%/neighbour_blocks.cpp \
	%D%/neighbour_blocks.hpp \
	%D%/overlap.cpp \
	%D%/overlap.hpp \
	%D%/recent_calls.cpp \
	%D%/recent_calls.hpp \
	%D%/reduce_scatter_passes.cpp \
	%D%/reduce_scatter_passes.hpp \
	%D%/type_map.cpp \
	%D%/type_map.hpp \
	%D%/typed_buffer.cpp \
	%D%/typed_buffer.hpp \
	%D%/violations.cpp \
	%D%/violations.hpp

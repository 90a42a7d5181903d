noinst_LTLIBRARIES += libcommon.la
libcommon_la_CPPFLAGS = $(AM_CPPFLAGS) -DFMT_HEADER_ONLY
libcommon_la_SOURCES = \
	%D%/cache_line.hpp \
	%D%/call_form.hpp \
	%D%/collective.hpp \
	%D%/descriptor.hpp \
	%D%/descriptor_inbox.cpp \
	%D%/descriptor_inbox.hpp \
	%D%/fmt.cpp \
	%D%/function_ref.hpp \
	%D%/helper_thread.cpp \
	%D%/helper_thread.hpp \
	%D%/host_buffer.cpp \
	%D%/host_buffer.hpp \
	%D%/host_copy.hpp \
	%D%/input_file.cpp \
	%D%/input_file.hpp \
	%D%/json_builder.cpp \
	%D%/json_builder.hpp \
	%D%/log.cpp \
	%D%/log.hpp \
	%D%/number_ranges.cpp \
	%D%/number_ranges.hpp \
	%D%/output_file.cpp \
	%D%/output_file.hpp \
	%D%/protocol.hpp \
	%D%/random_token.hpp \
	%D%/renew.hpp \
	%D%/rounding.hpp \
	%D%/shm_file.cpp \
	%D%/shm_file.hpp \
	%D%/shm_region.cpp \
	%D%/shm_region.hpp \
	%D%/stable_order.hpp \
	%D%/text.cpp \
	%D%/text.hpp
EXTRA_DIST += %D%/.clang-tidy

libcore_la_SOURCES += \
	%D%/argument_check.cpp \
	%D%/argument_check.hpp \
	%D%/blocks_by_rank.cpp \
	%D%/blocks_by_rank.hpp \
	%D%/call_log.cpp \
	%D%/call_log.hpp \
	%D%/call_matching.cpp \
	%D%/call_matching.hpp \
	%D%/call_tracker.cpp \
	%D%/call_tracker.hpp \
	%D%/late_ranks.hpp \
	%D%/status_queries.cpp \
	%D%/status_queries.hpp \
	%D%/watchdog.cpp \
	%D%/watchdog.hpp

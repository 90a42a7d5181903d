libcore_la_SOURCES += \
	%D%/collector.cpp \
	%D%/collector.hpp \
	%D%/context_profile.cpp \
	%D%/context_profile.hpp \
	%D%/job_report.cpp \
	%D%/job_report.hpp \
	%D%/outputs.cpp \
	%D%/outputs.hpp \
	%D%/profiler.cpp \
	%D%/profiler.hpp \
	%D%/ranges.cpp \
	%D%/ranges.hpp \
	%D%/rank_profile.cpp \
	%D%/rank_profile.hpp \
	%D%/report_json.cpp \
	%D%/report_text.cpp \
	%D%/trace_file.cpp \
	%D%/trace_file.hpp

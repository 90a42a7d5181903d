libcore_la_SOURCES += \
	%D%/counters.cpp \
	%D%/counters.hpp \
	%D%/decision_cache.cpp \
	%D%/decision_cache.hpp \
	%D%/direct_arguments.cpp \
	%D%/direct_arguments.hpp \
	%D%/kernel_program.cpp \
	%D%/kernel_program.hpp \
	%D%/plan.hpp \
	%D%/plan_table.hpp \
	%D%/planner.cpp \
	%D%/planner.hpp \
	%D%/rule_cache.cpp \
	%D%/rule_cache.hpp

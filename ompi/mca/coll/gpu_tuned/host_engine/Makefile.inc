noinst_LTLIBRARIES += libhost_engine.la
libhost_engine_la_SOURCES = \
	%D%/bound_schedule.cpp \
	%D%/bound_schedule.hpp \
	%D%/buffer_view.hpp \
	%D%/coll_task.hpp \
	%D%/executor.cpp \
	%D%/executor.hpp \
	%D%/launch_batch.cpp \
	%D%/launch_batch.hpp \
	%D%/long_piece.cpp \
	%D%/long_piece.hpp \
	%D%/piece_transfer.cpp \
	%D%/piece_transfer.hpp \
	%D%/view_copy.cpp \
	%D%/view_copy.hpp \
	%D%/reducer.cpp \
	%D%/reducer.hpp \
	%D%/remote_step.cpp \
	%D%/short_step.hpp \
	%D%/simple_step.hpp \
	%D%/step_list.cpp \
	%D%/step_list.hpp \
	%D%/step_runner.cpp \
	%D%/step_runner.hpp

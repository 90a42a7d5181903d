# Resources that run out, and ranks that die.
TESTS += %D%/shared_memory.tap %D%/single_copy.tap %D%/gpus.tap
EXTRA_DIST += %D%/shared_memory.tap %D%/single_copy.tap %D%/gpus.tap %D%/mpirun-own-shm

test_mpi_run_scenarios_SOURCES += \
	%D%/gpu_scenarios.cpp \
	%D%/refusals.cpp \
	%D%/refusals.hpp \
	%D%/shared_memory_scenarios.cpp \
	%D%/single_copy_scenarios.cpp

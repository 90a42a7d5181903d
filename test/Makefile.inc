include test/hipsim/Makefile.inc
include test/hipsim/cuda/Makefile.inc
include test/unit/Makefile.inc
include test/mpi/Makefile.inc
include test/faults/Makefile.inc
include test/load/Makefile.inc
include test/install/Makefile.inc

TESTS += %D%/module.tap
EXTRA_DIST += %D%/module.tap

LONG_TESTS += %D%/slurm.tap
EXTRA_DIST += %D%/slurm.tap %D%/with-slurm

# The ways to install the component. They need root, so scripts/check-install runs them and
# "make check" does not.
EXTRA_DIST += %D%/in-sandbox %D%/installed

# Those scripts build these with mpicc. The rules give the linter its flags.
check_PROGRAMS += %D%/program
%C%_program_SOURCES = %D%/program.c
%C%_program_CPPFLAGS = $(OMPI_CPPFLAGS)
%C%_program_LDADD = $(OMPI_LIBS)

check_PROGRAMS += %D%/on_a_stream
%C%_on_a_stream_SOURCES = %D%/on_a_stream.c
%C%_on_a_stream_CPPFLAGS = -I$(srcdir)/include $(OMPI_CPPFLAGS)
%C%_on_a_stream_LDADD = lib/libmpi_gpu_tuned.la $(OMPI_LIBS)
%C%_on_a_stream_LDFLAGS = -no-install

# The ways to install the component. They need root, so scripts/check-install runs them and
# "make check" does not.
EXTRA_DIST += %D%/in-sandbox %D%/installed

# That script builds it with mpicc. This rule gives the linter its flags.
check_PROGRAMS += %D%/program
%C%_program_SOURCES = %D%/program.c
%C%_program_CPPFLAGS = $(OMPI_CPPFLAGS)
%C%_program_LDADD = $(OMPI_LIBS)

EXTRA_DIST += %D%/LU.dat %D%/hpccinf.txt %D%/measure %D%/salt.lammps

# -rpath makes Libtool build a shared object.
noinst_LTLIBRARIES += %D%/collective_time.la
%C%_collective_time_la_SOURCES = %D%/collective_time.c
%C%_collective_time_la_CPPFLAGS = -D_GNU_SOURCE $(OMPI_CPPFLAGS)
%C%_collective_time_la_LIBADD = $(OMPI_LIBS) -ldl
%C%_collective_time_la_LDFLAGS = -module -avoid-version -rpath /nowhere

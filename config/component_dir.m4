# Sets componentdir, where "make install" puts the component.
AC_DEFUN([GPU_TUNED_COMPONENT_DIR], [
  AC_ARG_WITH([component-dir],
    [AS_HELP_STRING([--with-component-dir=DIR],
      [install the component in DIR; "system" is Open MPI's own directory, and "user" is
       ~/.openmpi/components @<:@LIBDIR/openmpi@:>@])])
  AS_CASE([$with_component_dir],
    [""], [componentdir='${libdir}/openmpi'],
    [system], [componentdir=$OMPI_PKGLIBDIR
               AS_IF([test -z "$componentdir"],
                 [AC_MSG_ERROR([--with-component-dir=system needs an ompi_info that works])])],
    [user], [componentdir=$HOME/.openmpi/components],
    ["~/"*], [componentdir=$HOME${with_component_dir@%:@?}],
    [/*|'$'*], [componentdir=$with_component_dir],
    [AC_MSG_ERROR([--with-component-dir takes "system", "user" or an absolute path, not "$with_component_dir"])])
  AC_SUBST([componentdir])
])

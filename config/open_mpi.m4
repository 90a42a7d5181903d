# Finds Open MPI and its internal headers. Sets OMPI_CPPFLAGS and OMPI_LIBS for MPI programs,
# OMPI_INTERNAL_CPPFLAGS, which the component puts before those, MPIRUN, OMPI_INFO, OMPI_VERSION,
# OMPI_SYSCONFDIR and OMPI_PKGLIBDIR.
AC_DEFUN([GPU_TUNED_OPEN_MPI], [
  _GPU_TUNED_OMPI_INSTALLATION
  _GPU_TUNED_OMPI_HEADERS
  _GPU_TUNED_OMPI_STRUCTS
  AC_CONFIG_FILES([open-mpi.sh:scripts/open-mpi.sh.in])
])

# _GPU_TUNED_OMPI_FACT(KEY) is what ompi_info says.
m4_define([_GPU_TUNED_OMPI_FACT], [$(echo "$gpu_tuned_facts" | sed -n '/^$1:/{s///p;q;}')])

AC_DEFUN([_GPU_TUNED_OMPI_INSTALLATION], [
  AC_ARG_WITH([ompi],
    [AS_HELP_STRING([--with-ompi=PREFIX],
      [build for the Open MPI in PREFIX @<:@the one whose mpicc is on PATH@:>@])])
  AC_ARG_VAR([MPICC], [Open MPI's C compiler wrapper])
  AS_CASE([$with_ompi],
    [""|yes], [AC_PATH_PROGS([MPICC], [mpicc.openmpi mpicc])],
    [/*], [AS_IF([test -n "$MPICC"], [AC_MSG_ERROR([give --with-ompi or MPICC, not both])])
           AC_PATH_PROGS([MPICC], [mpicc.openmpi mpicc], [], [$with_ompi/bin])
           AS_IF([test -z "$MPICC"], [AC_MSG_ERROR([--with-ompi: $with_ompi/bin has no mpicc])])],
    [AC_MSG_ERROR([--with-ompi takes an absolute path, not "$with_ompi"])])
  AS_IF([test -z "$MPICC" || ! "$MPICC" --showme:version >/dev/null 2>&1],
    [AC_MSG_ERROR([Open MPI's mpicc was not found (Debian: libopenmpi-dev); name its installation with --with-ompi=PREFIX])])

  # Those of another installation would load another library.
  gpu_tuned_bin=$(dirname "$(command -v "$MPICC")")
  AC_PATH_PROGS([MPIRUN], [mpirun.openmpi mpirun], [], [$gpu_tuned_bin])
  AC_PATH_PROG([OMPI_INFO], [ompi_info], [], [$gpu_tuned_bin])
  AS_IF([test -z "$MPIRUN"], [AC_PATH_PROGS([MPIRUN], [mpirun.openmpi mpirun])])
  AS_IF([test -z "$OMPI_INFO"], [AC_PATH_PROG([OMPI_INFO], [ompi_info])])
  gpu_tuned_facts=$("$OMPI_INFO" --parsable --all 2>&AS_MESSAGE_LOG_FD)
  AC_SUBST([OMPI_SYSCONFDIR], ["_GPU_TUNED_OMPI_FACT([path:sysconfdir])"])
  AC_SUBST([OMPI_PKGLIBDIR], ["_GPU_TUNED_OMPI_FACT([path:pkglibdir])"])

  AC_MSG_CHECKING([for Open MPI's version])
  OMPI_VERSION=$("$MPICC" --showme:version 2>&1 | sed -n 's/.*Open MPI \([[0-9.]]*\).*/\1/p')
  AC_MSG_RESULT([$OMPI_VERSION])
  AS_CASE([$OMPI_VERSION], [4.1.*|5.0.*|6.0.*], [],
    [AC_MSG_ERROR([$MPICC belongs to Open MPI $OMPI_VERSION, and the component needs 4.1, 5.0 or 6.0])])
  AC_SUBST([OMPI_VERSION])

  OMPI_CPPFLAGS=
  for gpu_tuned_dir in $("$MPICC" --showme:incdirs); do
    OMPI_CPPFLAGS="$OMPI_CPPFLAGS -isystem $gpu_tuned_dir"
  done
  AC_SUBST([OMPI_CPPFLAGS], ["$OMPI_CPPFLAGS -DOMPI_SKIP_MPICXX"])
  AC_SUBST([OMPI_LIBS], [$("$MPICC" --showme:link)])
])

AC_DEFUN([_GPU_TUNED_OMPI_HEADERS], [
  AC_ARG_WITH([ompi-source],
    [AS_HELP_STRING([--with-ompi-source=DIR],
      [take Open MPI's internal headers from DIR, the unpacked source of the installed release])])
  AC_SUBST([OMPI_INTERNAL_CPPFLAGS], [""])
  AS_IF([test "x${with_ompi_source:-no}" != xno], [_GPU_TUNED_OMPI_SOURCE])

  gpu_tuned_saved_CPPFLAGS=$CPPFLAGS
  CPPFLAGS="$OMPI_INTERNAL_CPPFLAGS $OMPI_CPPFLAGS $gpu_tuned_saved_CPPFLAGS"
  AC_CHECK_HEADER([ompi_config.h], [],
    [AC_MSG_ERROR([this Open MPI has no developer headers. Unpack the source of Open MPI $OMPI_VERSION and name it with --with-ompi-source=DIR])],
    [/* nothing */])
  AS_CASE([$OMPI_VERSION], [4.*], [],
    [AC_CHECK_HEADER([pmix.h], [],
      [PKG_CHECK_MODULES([PMIX], [pmix], [],
        [AC_MSG_ERROR([Open MPI's headers need those of PMIx (Debian: libpmix-dev); name their directory in CPPFLAGS])])
       OMPI_INTERNAL_CPPFLAGS="$OMPI_INTERNAL_CPPFLAGS $(echo " $PMIX_CFLAGS" | sed 's/ -I/ -idirafter /g')"])])
  CPPFLAGS=$gpu_tuned_saved_CPPFLAGS
])

# The source need not be configured. It then lacks only opal_config.h, and what the component needs
# of that is written here from what the installation says of itself.
AC_DEFUN([_GPU_TUNED_OMPI_SOURCE], [
  AS_IF([test ! -f "$with_ompi_source/VERSION" || test ! -f "$with_ompi_source/ompi/mca/coll/coll.h"],
    [AC_MSG_ERROR([--with-ompi-source: $with_ompi_source is no source tree of Open MPI])])
  gpu_tuned_source=$(cd "$with_ompi_source" && pwd)
  gpu_tuned_release=$(sed -n -E 's/^(major|minor|release)=//p' "$gpu_tuned_source/VERSION" | paste -s -d .)
  AS_IF([test "x$gpu_tuned_release" != "x$OMPI_VERSION"],
    [AC_MSG_ERROR([--with-ompi-source: $gpu_tuned_source is Open MPI $gpu_tuned_release, but $MPICC belongs to $OMPI_VERSION])])

  gpu_tuned_include="_GPU_TUNED_OMPI_FACT([path:incdir])"
  AS_IF([test ! -f "$gpu_tuned_include/mpi.h"],
    [AC_MSG_ERROR([--with-ompi-source needs an ompi_info that works and names the directory of mpi.h])])
  AS_MKDIR_P([open-mpi])
  {
    sed -n '/^#ifndef OMPI_CONFIG_H/,/^#endif.*OMPI_CONFIG_H/p' "$gpu_tuned_include/mpi.h" |
      grep -E '^#define (OMPI_|OPAL_MAX_|ompi_fortran_)'
    _GPU_TUNED_OMPI_SWITCH([OPAL_ENABLE_DEBUG], [option:debug])
    _GPU_TUNED_OMPI_SWITCH([OPAL_ENABLE_FT_MPI], [options:ft_mpi_support])
    _GPU_TUNED_OMPI_SWITCH([OPAL_ENABLE_HETEROGENEOUS_SUPPORT], [options:heterogeneous])
    _GPU_TUNED_OMPI_SWITCH([OMPI_GROUP_SPARSE], [option:sparse:groups])
    cat "$srcdir/config/opal_config_common.h"
  } >open-mpi/opal_config.h
  for gpu_tuned_dir in "$PWD/open-mpi" "$gpu_tuned_include" "$gpu_tuned_source" \
      "$gpu_tuned_source"/ompi/include "$gpu_tuned_source"/opal/include "$gpu_tuned_source"/orte/include; do
    OMPI_INTERNAL_CPPFLAGS="$OMPI_INTERNAL_CPPFLAGS -isystem $gpu_tuned_dir"
  done
])

# _GPU_TUNED_OMPI_SWITCH(MACRO, KEY)
m4_define([_GPU_TUNED_OMPI_SWITCH],
  [echo "@%:@define $1 $(echo "$gpu_tuned_facts" | grep -c -x '$2:yes')"])

# The component makes the same comparison when it is loaded.
AC_DEFUN([_GPU_TUNED_OMPI_STRUCTS], [
  gpu_tuned_saved_CPPFLAGS=$CPPFLAGS
  gpu_tuned_saved_LIBS=$LIBS
  gpu_tuned_mca=$srcdir/ompi/mca/coll/gpu_tuned/mca
  CPPFLAGS="-I$gpu_tuned_mca $OMPI_INTERNAL_CPPFLAGS $OMPI_CPPFLAGS -idirafter $gpu_tuned_mca/missing $CPPFLAGS"
  LIBS="$OMPI_LIBS -lopen-pal $LIBS"
  AC_MSG_CHECKING([whether Open MPI's headers describe its library])
  AC_LINK_IFELSE(
    [AC_LANG_PROGRAM([[#include "open_mpi.h"
                       #include <stdio.h>]],
                     [[const char* name = gpu_tuned_differing_struct();
                       fputs(name == NULL ? "" : name, stdout);]])],
    [# Where it cannot run, the check is left to the component.
     gpu_tuned_struct=$(./conftest$EXEEXT 2>&AS_MESSAGE_LOG_FD)
     AS_IF([test $? != 0], [AC_MSG_RESULT([unknown])],
       [test -z "$gpu_tuned_struct"], [AC_MSG_RESULT([yes])],
       [AC_MSG_RESULT([no])
        AC_MSG_ERROR([$gpu_tuned_struct has another size in Open MPI's library than in these headers])])],
    [AC_MSG_RESULT([no])
     AC_MSG_ERROR([Open MPI's internal headers do not compile; they need those of hwloc and libevent (see config.log)])])
  CPPFLAGS=$gpu_tuned_saved_CPPFLAGS
  LIBS=$gpu_tuned_saved_LIBS
])

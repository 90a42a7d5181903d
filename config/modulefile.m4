# Sets OMPI_MODULE, the environment module that ours needs, or nothing.
AC_DEFUN([GPU_TUNED_MODULEFILE], [
  AC_ARG_WITH([ompi-module],
    [AS_HELP_STRING([--with-ompi-module=NAME],
      [let the installed modulefile load only after the module NAME, such as openmpi/5.0.7])])
  AS_CASE([$with_ompi_module],
    [no], [with_ompi_module=],
    [yes|-*|*[[!A-Za-z0-9._/+@-]]*],
    [AC_MSG_ERROR([--with-ompi-module takes the name of one module, such as openmpi/5.0.7, not "$with_ompi_module"])])
  AC_SUBST([OMPI_MODULE], [$with_ompi_module])
])

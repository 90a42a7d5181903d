AC_PREREQ([2.69])
AC_INIT([coll-gpu-tuned], [0.1.0])
AC_CONFIG_SRCDIR([ompi/mca/coll/gpu_tuned/schedule/schedule.hpp])
AC_CONFIG_AUX_DIR([config/aux])
AC_CONFIG_MACRO_DIR([config])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])
AC_REQUIRE_AUX_FILE([tap-driver.sh])

AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
# Libtool's default has a "u", about which ar warns for every library.
: "${AR_FLAGS=cr}"
LT_INIT([disable-static pic-only])
PKG_PROG_PKG_CONFIG

GPU_TUNED_COMPILER
GPU_TUNED_OPEN_MPI
GPU_TUNED_COMPONENT_DIR
GPU_TUNED_MODULEFILE
GPU_TUNED_LIBRARIES
GPU_TUNED_KERNELS
GPU_TUNED_HIP_HEADERS
GPU_TUNED_CUDA_TOOLKIT

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

/* The end of the opal_config.h that configure writes for --with-ompi-source: what holds for every
 * Open MPI on Linux, as far as the component's C depends on it. A switch that is absent is off. */
#ifndef OPAL_CONFIG_H
#define OPAL_CONFIG_H

#include <stddef.h>

#include "opal_config_top.h"

#define HAVE_ARPA_INET_H 1
#define HAVE_ASPRINTF 1
#define HAVE_DECL_AF_INET6 1
#define HAVE_DECL_AF_UNSPEC 1
#define HAVE_DECL_PF_INET6 1
#define HAVE_DECL_PF_UNSPEC 1
#define HAVE_DECL___FUNC__ 1
#define HAVE_INTPTR_T 1
#define HAVE_INTTYPES_H 1
#define HAVE_LONG_LONG 1
#define HAVE_NETINET_IN_H 1
#define HAVE_SNPRINTF 1
#define HAVE_SOCKLEN_T 1
#define HAVE_STRINGS_H 1
#define HAVE_STRUCT_SOCKADDR_IN 1
#define HAVE_STRUCT_SOCKADDR_IN6 1
#define HAVE_STRUCT_SOCKADDR_STORAGE 1
#define HAVE_SYS_PARAM_H 1
#define HAVE_SYS_SELECT_H 1
#define HAVE_SYS_SOCKET_H 1
#define HAVE_SYS_TIME_H 1
#define HAVE_SYS_TYPES_H 1
#define HAVE_SYS_UIO_H 1
#define HAVE_SYS_UN_H 1
#define HAVE_UINTPTR_T 1
#define HAVE_UNISTD_H 1
#define HAVE_UNIX_BYTESWAP 1
#define HAVE_VASPRINTF 1
#define HAVE_VSNPRINTF 1

#define SIZEOF_DOUBLE __SIZEOF_DOUBLE__
#define SIZEOF_FLOAT __SIZEOF_FLOAT__
#define SIZEOF_INT __SIZEOF_INT__
#define SIZEOF_LONG __SIZEOF_LONG__
#define SIZEOF_LONG_DOUBLE __SIZEOF_LONG_DOUBLE__
#define SIZEOF_LONG_LONG __SIZEOF_LONG_LONG__
#define SIZEOF_SIZE_T __SIZEOF_SIZE_T__
#define SIZEOF_SSIZE_T __SIZEOF_SIZE_T__
#define SIZEOF_VOID_P __SIZEOF_POINTER__
#define ompi_fortran_logical_t int

#define OPAL_C_HAVE_BUILTIN_EXPECT 1
#define OPAL_C_HAVE_VISIBILITY 1
#define OPAL_C_HAVE__THREAD_LOCAL 1
#define OPAL_HAVE_ATTRIBUTE_ALIGNED 1
#define OPAL_HAVE_ATTRIBUTE_NORETURN 1
#define OPAL_HAVE_ATTRIBUTE_PACKED 1
#define OPAL_HAVE_ATTRIBUTE_UNUSED 1
#define OPAL_HAVE_ATTRIBUTE_VISIBILITY 1

#define OPAL_MAJOR_VERSION OMPI_MAJOR_VERSION
#define OPAL_MINOR_VERSION OMPI_MINOR_VERSION
#define OPAL_RELEASE_VERSION OMPI_RELEASE_VERSION

/* That it is defined at all puts a member in the communicator. */
#define OMPI_WANT_PERUSE 0
/* The endpoints at the end of ompi_proc_t are numbered in the order in which the frameworks are
 * configured, and the BML comes first. The component reads no other, and allocates none. */
#define OMPI_PROC_ENDPOINT_TAG_BML 0
#define OMPI_PROC_ENDPOINT_TAG_MAX 1

/* The compiler's atomics work together with each kind that the library may have. */
#if OMPI_MAJOR_VERSION == 4
#define OPAL_ASSEMBLY_BUILTIN OPAL_BUILTIN_GCC
#define MCA_event_IMPLEMENTATION_HEADER "opal/mca/event/external/external.h"
#define MCA_hwloc_IMPLEMENTATION_HEADER "opal/mca/hwloc/external/external.h"
#define MCA_hwloc_external_header "hwloc.h"
#define MCA_rte_IMPLEMENTATION_HEADER "ompi/mca/rte/orte/rte_orte.h"
#else
#define OPAL_USE_GCC_BUILTIN_ATOMICS 1
#define MCA_threads_base_include_HEADER "opal/mca/threads/pthreads/threads_pthreads_threads.h"
#define MCA_threads_mutex_base_include_HEADER "opal/mca/threads/pthreads/threads_pthreads_mutex.h"
#endif

#include "opal_config_bottom.h"

#endif

# The simulated HIP runtime: see docs/dev/simulator.md. Built by `make`, never installed.
hipsim_dir = %D%/lib
hipsim_runtimes = \
	$(hipsim_dir)/libamdhip64.so.5 \
	$(hipsim_dir)/libamdhip64.so.6 \
	$(hipsim_dir)/libamdhip64.so.7
nodist_noinst_DATA = $(hipsim_runtimes)
CLEANFILES += $(hipsim_runtimes)
EXTRA_DIST += %D%/hip/libamdhip64.map %D%/core/soname.cpp

noinst_LTLIBRARIES += %D%/libgpusim.la
test_gpusim_libgpusim_la_CXXFLAGS = $(AM_CXXFLAGS) -ffp-contract=off
test_gpusim_libgpusim_la_SOURCES = \
	%D%/core/abi.hpp \
	%D%/core/background.cpp \
	%D%/core/background.hpp \
	%D%/core/block.cpp \
	%D%/core/block.hpp \
	%D%/core/block_memory.cpp \
	%D%/core/block_memory.hpp \
	%D%/core/caches.cpp \
	%D%/core/caches.hpp \
	%D%/core/captures.cpp \
	%D%/core/captures.hpp \
	%D%/core/code_object.cpp \
	%D%/core/code_object.hpp \
	%D%/core/control.cpp \
	%D%/core/counts.hpp \
	%D%/core/example_kernels.cpp \
	%D%/core/fault.cpp \
	%D%/core/fault.hpp \
	%D%/core/fiber.cpp \
	%D%/core/fiber.hpp \
	%D%/core/gpu_lock.cpp \
	%D%/core/gpu_lock.hpp \
	%D%/core/graph.cpp \
	%D%/core/graph.hpp \
	%D%/core/heap.cpp \
	%D%/core/heap.hpp \
	%D%/core/host_functions.cpp \
	%D%/core/host_functions.hpp \
	%D%/core/kernel_memory.cpp \
	%D%/core/kernel_memory.hpp \
	%D%/core/kernels.cpp \
	%D%/core/kernels.hpp \
	%D%/core/launch.cpp \
	%D%/core/launch.hpp \
	%D%/core/line_table.hpp \
	%D%/core/memory.cpp \
	%D%/core/memory.hpp \
	%D%/core/personality.hpp \
	%D%/core/plain_kernels.cpp \
	%D%/core/runtime.cpp \
	%D%/core/runtime.hpp \
	%D%/core/sanitizer_notes.hpp \
	%D%/core/script.cpp \
	%D%/core/script.hpp \
	%D%/core/settings.cpp \
	%D%/core/settings.hpp \
	%D%/core/shim.hpp \
	%D%/core/stack_switch.cpp \
	%D%/core/stack_switch.hpp \
	%D%/core/streams.cpp \
	%D%/core/streams.hpp \
	%D%/core/transfers.cpp \
	%D%/core/transfers.hpp \
	%D%/core/virtual_memory.cpp \
	%D%/core/virtual_memory.hpp \
	%D%/core/waiting_kernels.cpp \
	%D%/core/worker.cpp \
	%D%/core/worker.hpp \
	%D%/hip/api_capture.cpp \
	%D%/hip/api_devices.cpp \
	%D%/hip/api_errors.cpp \
	%D%/hip/api_graphs.cpp \
	%D%/hip/api_host_functions.cpp \
	%D%/hip/api_ipc.cpp \
	%D%/hip/api_memory.cpp \
	%D%/hip/api_modules.cpp \
	%D%/hip/api_pointers.cpp \
	%D%/hip/api_properties.cpp \
	%D%/hip/api_rocr.cpp \
	%D%/hip/api_streams.cpp \
	%D%/hip/api_transfers.cpp \
	%D%/hip/api_virtual.cpp \
	%D%/hipsim.h

# Without Libtool, which would add names to the directory that hide the real library from linkers.
hipsim_link = $(CXX) $(AM_CXXFLAGS) $(CXXFLAGS) $(LDFLAGS) -shared -fPIC -pthread \
	$(srcdir)/%D%/core/soname.cpp -Wl,--whole-archive %D%/.libs/libgpusim.a -Wl,--no-whole-archive -ldl \
	-Wl,-soname,$(@F),--version-script=$(srcdir)/%D%/hip/libamdhip64.map -Wl,-z,nodelete,-Bsymbolic -o $@

$(hipsim_runtimes): %D%/libgpusim.la %D%/hip/libamdhip64.map %D%/core/soname.cpp
	@$(MKDIR_P) $(@D)
	$(AM_V_CXXLD)$(hipsim_link) -DHIPSIM_MAJOR=$(subst .,,$(suffix $@))

# For a program that loads ROCr alone. The whole simulator is in that library, so that the empty HIP
# beside it has the same memory. The offload library is empty too.
hipsim_rocr = %D%/rocr/libhsa-runtime64.so.1
hipsim_beside_rocr = %D%/rocr/libamdhip64.so.6 %D%/rocr/libomptarget.so
CLEANFILES += $(hipsim_rocr) $(hipsim_beside_rocr)

$(hipsim_rocr): %D%/libgpusim.la %D%/hip/libamdhip64.map %D%/core/soname.cpp
	@$(MKDIR_P) $(@D)
	$(AM_V_CXXLD)$(hipsim_link) -DHIPSIM_MAJOR=6

$(hipsim_beside_rocr): $(hipsim_rocr)
	$(AM_V_CXXLD)$(CXX) $(LDFLAGS) -shared -Wl,-soname,$(@F),--no-as-needed $(hipsim_rocr) -o $@

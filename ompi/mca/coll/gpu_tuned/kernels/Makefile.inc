# Results must have the same bits on every processor: see ops.hpp.
EXACT_ARITHMETIC = -ffp-contract=off -fno-tree-vectorize -fno-tree-slp-vectorize

# What the device compilers read.
kernel_sources = \
	%D%/direct/abi.hpp \
	%D%/direct/direct.hpp \
	%D%/embed/collectives.hpp \
	%D%/gpu/abi.hpp \
	%D%/gpu/copy.hpp \
	%D%/gpu/entry_points.hpp \
	%D%/gpu/pack.hpp \
	%D%/gpu/reduce.hpp \
	%D%/gpu/reductions.hpp \
	%D%/in_kernel/abi.hpp \
	%D%/in_kernel/gpu_primitives.hpp \
	%D%/in_kernel/inbox.hpp \
	%D%/in_kernel/spin.hpp \
	%D%/in_kernel/units.hpp \
	%D%/interpreter/abi.hpp \
	%D%/interpreter/interpreter.hpp \
	%D%/interpreter/piece.hpp \
	%D%/interpreter/ports.hpp \
	%D%/interpreter/protocols.hpp \
	%D%/interpreter/reduce_piece.hpp \
	%D%/interpreter/reductions.hpp \
	%D%/ops/elements.hpp \
	%D%/ops/float8.hpp \
	%D%/ops/half.hpp \
	%D%/ops/integers.hpp \
	%D%/ops/ops.hpp \
	%D%/ops/reduction.hpp \
	%D%/ops/simd.hpp
EXTRA_DIST += $(kernel_sources) %D%/embed/amd_kernels.hip %D%/embed/nvidia_kernels.cu

noinst_LTLIBRARIES += libkernels.la
libkernels_la_SOURCES = \
	%D%/datatype/layout.cpp \
	%D%/datatype/layout.hpp \
	%D%/embed/amd_bundle.cpp \
	%D%/embed/device_code.cpp \
	%D%/embed/device_code.hpp \
	%D%/embed/embed.hpp \
	%D%/embed/nvidia_ptx.cpp \
	%D%/embed/nvidia_ptx.hpp \
	%D%/host/baseline.cpp \
	%D%/host/loops.hpp \
	%D%/host/reduce.cpp \
	%D%/host/reduce.hpp \
	%D%/host/tables.hpp \
	%D%/interpreter/variants.hpp
libkernels_la_CPPFLAGS = $(AM_CPPFLAGS) \
	-DGPU_TUNED_AMD_BUNDLE='"$(amd_bundle)"' -DGPU_TUNED_AMD_TARGETS='"$(AMD_TARGETS)"' \
	-DGPU_TUNED_NVIDIA_PTX='"$(nvidia_ptx)"'
libkernels_la_CXXFLAGS = $(AM_CXXFLAGS) $(EXACT_ARITHMETIC)
libkernels_la_LIBADD =

if X86_KERNELS
libkernels_la_CPPFLAGS += -DGPU_TUNED_X86_KERNELS
libkernels_la_LIBADD += libkernels_avx2.la libkernels_avx512.la
noinst_LTLIBRARIES += libkernels_avx2.la libkernels_avx512.la
libkernels_avx2_la_SOURCES = %D%/host/half_x86.hpp %D%/host/avx2.cpp
libkernels_avx2_la_CXXFLAGS = $(libkernels_la_CXXFLAGS) $(AVX2_FLAGS)
libkernels_avx512_la_SOURCES = %D%/host/avx512.cpp
libkernels_avx512_la_CXXFLAGS = $(libkernels_la_CXXFLAGS) $(AVX512_FLAGS)
endif

amd_bundle = amd_kernels.hipfb
amd_command = $(AMD_CXX) $(AMD_FLAGS) $(AMD_TARGETS:%=--offload-arch=%)
CLEANFILES += $(amd_bundle) amd_kernels.command

# Through a variable, because Automake writes no rule for an object that is named as a target.
amd_bundle_object = %D%/embed/libkernels_la-amd_bundle.lo
$(amd_bundle_object): $(amd_bundle)

# Changes only with the compiler or the targets, so that reconfiguring rebuilds nothing in vain.
amd_kernels.command: config.status
	$(AM_V_at)echo '$(amd_command)' | cmp -s - $@ || echo '$(amd_command)' >$@

$(amd_bundle): %D%/embed/amd_kernels.hip $(kernel_sources) amd_kernels.command
if AMD_KERNELS
	$(AM_V_GEN)$(amd_command) $(WARNING_FLAGS) $(AM_CPPFLAGS) \
		-c $(srcdir)/%D%/embed/amd_kernels.hip -o $@
else
	$(AM_V_GEN): >$@
endif

nvidia_ptx = nvidia_kernels.ptx
nvidia_command = $(NVIDIA_CXX) $(NVIDIA_FLAGS)
CLEANFILES += $(nvidia_ptx) nvidia_kernels.command

nvidia_ptx_object = %D%/embed/libkernels_la-nvidia_ptx.lo
$(nvidia_ptx_object): $(nvidia_ptx)

nvidia_kernels.command: config.status
	$(AM_V_at)echo '$(nvidia_command)' | cmp -s - $@ || echo '$(nvidia_command)' >$@

$(nvidia_ptx): %D%/embed/nvidia_kernels.cu $(kernel_sources) nvidia_kernels.command
if NVIDIA_KERNELS
	$(AM_V_GEN)$(nvidia_command) $(WARNING_FLAGS) $(AM_CPPFLAGS) \
		-S $(srcdir)/%D%/embed/nvidia_kernels.cu -o $@
else
	$(AM_V_GEN): >$@
endif

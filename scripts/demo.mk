# Read after a build's Makefile. Makes the least that scripts/demo needs for simulated GPUs, in demo/,
# which is laid out like a build. Nothing else uses that folder, so nothing else lacks kernels.

tree = demo
tree_flags = $(CXXFLAGS) -fPIC -w
tree_folders = $(srcdir)/test/gpusim

# The simulator's default.
AMD_TARGETS := $(or $(filter gfx942,$(AMD_TARGETS)),$(AMD_TARGETS))
amd_bundle = demo/amd_kernels.hipfb
nvidia_ptx = demo/no_kernels.ptx

# Each file of kernels reads the same headers in its own way, so it must be a unit by itself.
simulator_SOURCES = $(filter-out %_kernels.cpp,$(test_gpusim_libgpusim_la_SOURCES)) test/gpusim/core/soname.cpp
simulated_kernels := $(filter %_kernels.cpp,$(test_gpusim_libgpusim_la_SOURCES))
$(foreach source,$(simulated_kernels),$(eval $(basename $(notdir $(source)))_SOURCES = $(source)))
also_together = demo/simulator.o $(patsubst %.cpp,demo/%.o,$(notdir $(simulated_kernels)))
simulator = demo/$(hipsim_dir)/libamdhip64.so.5

include $(srcdir)/scripts/together.mk

.PHONY: demo-programs
demo-programs: $(amd_bundle) demo/components/mca_coll_gpu_tuned.so $(simulator) demo/open-mpi.sh \
	$(addprefix demo/,$(filter examples/cg examples/gpu_sum bench/yardstick,$(noinst_PROGRAMS)))

demo/libkernels_la.o: $(amd_bundle) $(nvidia_ptx)
$(nvidia_ptx):
	@$(MKDIR_P) $(@D)
	@: >$@

$(amd_bundle): ompi/mca/coll/gpu_tuned/kernels/embed/amd_kernels.hip $(kernel_sources) config.status
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)$(if $(AMD_TARGETS),$(amd_command) $(AM_CPPFLAGS) -c $< -o $@,: >$@)

demo/example_kernels.o: examples/cg_kernels.hpp

# Nothing is timed on the simulator.
$(also_together): tree_flags += -O0
$(simulator): $(also_together)
	@$(MKDIR_P) $(@D)
	$(AM_V_CXXLD)$(CXX) $(LDFLAGS) -shared -pthread $^ -ldl -Wl,-z,nodelete,-Bsymbolic \
		-Wl,-soname,$(@F),--version-script=$(srcdir)/test/gpusim/hip/libamdhip64.map -o $@

demo/open-mpi.sh demo/examples/gpu_sum demo/bench/yardstick: demo/%: %
	@$(MKDIR_P) $(@D)
	@cp $< $@

# Not copied from the build, whose kernels must suit every target.
demo/examples/cg: examples/cg.cpp examples/cg_kernels.hpp examples/cg_kernels.hip $(headers) config.status
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)$(amd_command) -c $(filter %.hip,$^) -o $@.hipfb
	$(AM_V_CXXLD)$(CXX) -std=c++20 $(examples_cg_CPPFLAGS) $(CPPFLAGS) $(LDFLAGS) $< $(examples_cg_LDADD) -o $@

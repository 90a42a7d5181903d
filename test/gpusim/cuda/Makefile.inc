# The simulated CUDA driver, alone in its directory so that a HIP job never finds it.
cudasim_driver = %D%/lib/libcuda.so.1
nodist_noinst_DATA += $(cudasim_driver)
CLEANFILES += $(cudasim_driver)
EXTRA_DIST += %D%/libcuda.map

noinst_LTLIBRARIES += %D%/libface.la
%C%_libface_la_SOURCES = \
	%D%/api_contexts.cpp \
	%D%/api_devices.cpp \
	%D%/api_graphs.cpp \
	%D%/api_memory.cpp \
	%D%/api_placement.cpp \
	%D%/api_pointers.cpp \
	%D%/api_streams.cpp \
	%D%/api_work.cpp \
	%D%/core.hpp \
	%D%/driver.cpp \
	%D%/driver.hpp \
	%D%/ptx.cpp \
	%D%/ptx.hpp

$(cudasim_driver): %D%/libface.la test/gpusim/libgpusim.la %D%/libcuda.map test/gpusim/core/soname.cpp
	@$(MKDIR_P) $(@D)
	$(AM_V_CXXLD)$(CXX) $(AM_CXXFLAGS) $(CXXFLAGS) $(LDFLAGS) -shared -fPIC -pthread \
		-DHIPSIM_MAJOR=6 $(srcdir)/test/gpusim/core/soname.cpp -Wl,--whole-archive \
		%D%/.libs/libface.a test/gpusim/.libs/libgpusim.a -Wl,--no-whole-archive -ldl \
		-Wl,-soname,$(@F),--version-script=$(srcdir)/%D%/libcuda.map \
		-Wl,-z,nodelete,-z,defs,-Bsymbolic -o $@

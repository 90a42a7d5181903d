# Read after a build's Makefile. Compiles the component again in the folder $(tree), with $(tree_flags),
# and each of its libraries as one unit: a third of the work, but any change repeats it all.
# Set first: $(tree_folders), further folders with headers; $(also_together), further objects.

$(tree)/%.o: PRECOMPILED =
headers := $(shell find $(srcdir)/ompi $(srcdir)/include $(tree_folders) -name '*.h' -o -name '*.hpp' -o -name '*.inc')

# A library or program goes by the name that it has in Automake's variables, such as libdevice_la.
libraries_of = $(foreach library,$(subst .,_,$(filter lib%.la,$($1_LIBADD))), \
	$(library) $(call libraries_of,$(library)))
libraries := $(patsubst %,$(tree)/%.o,$(call libraries_of,mca_coll_gpu_tuned_la))
c_objects := $(patsubst ompi/mca/coll/gpu_tuned/%.c,$(tree)/%.o,$(filter %.c,$(mca_coll_gpu_tuned_la_SOURCES)))

$(c_objects): $(tree)/%.o: ompi/mca/coll/gpu_tuned/%.c $(headers) config.status
	@$(MKDIR_P) $(@D)
	$(AM_V_CC)$(CC) $(tree_c_flags) $(mca_coll_gpu_tuned_la_CPPFLAGS) $(CPPFLAGS) $(AM_CFLAGS) $(tree_flags) \
		-c $< -o $@

# The flags have quotes of both kinds, so they travel in the environment.
.SECONDEXPANSION:
$(libraries) $(also_together): export compiler = $(CXX) $(or $($*_CPPFLAGS),$(AM_CPPFLAGS)) $(CPPFLAGS) \
	$(or $($*_CXXFLAGS),$(AM_CXXFLAGS)) $(tree_flags)
$(libraries) $(also_together): $(tree)/%.o: $$($$*_SOURCES) $(headers) config.status
	@$(MKDIR_P) $(@D)
	$(AM_V_CXX)$(srcdir)/scripts/compile-together $@ "$$compiler" $(filter %.cpp,$^)

$(tree)/components/mca_coll_gpu_tuned.so: $(libraries) $(c_objects)
	@$(MKDIR_P) $(@D)
	$(AM_V_CXXLD)$(CXX) $(tree_flags) $(LDFLAGS) -shared $(filter -Wl%,$(mca_coll_gpu_tuned_la_LDFLAGS)) $^ \
		$(OMPI_LIBS) $(HWLOC_LIBS) $(libdevice_la_LIBADD) -o $@

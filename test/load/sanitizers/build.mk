# Read after the Makefile of a finished build, with SANITIZER=asan or tsan. Compiles the component's
# sources again in a folder of that name, and takes all else from the build as it is.

# A datatype may hold absolute addresses, and then the base of a copy of its data wraps around.
asan_flags = -fsanitize=address,undefined -fno-sanitize=pointer-overflow -fno-sanitize-recover=all
tsan_flags = -fsanitize=thread
tsan_c_flags = -include $(here)/hand_overs.h
sanitizer_flags = -O0 -g1 -fPIC -w $($(SANITIZER)_flags)
here = $(srcdir)/test/load/sanitizers
headers := $(shell find $(srcdir)/ompi $(here) -name '*.h' -o -name '*.hpp' -o -name '*.inc')

# A library or program goes by the name that it has in Automake's variables, such as libdevice_la.
libraries_of = $(foreach library,$(subst .,_,$(filter lib%.la,$($1_LIBADD))), \
	$(library) $(call libraries_of,$(library)))
libraries := $(patsubst %,$(SANITIZER)/%.o,$(call libraries_of,mca_coll_gpu_tuned_la))
c_objects := $(patsubst %.c,$(SANITIZER)/%.o,$(notdir $(filter %.c,$(mca_coll_gpu_tuned_la_SOURCES))))
harness = test/unit/.libs/libharness.a

.PHONY: sanitized
sanitized: $(SANITIZER)/components/mca_coll_gpu_tuned.so $(SANITIZER)/transport_test
ifeq ($(SANITIZER),asan)
sanitized: asan/decision_test
endif

$(c_objects): $(SANITIZER)/%.o: ompi/mca/coll/gpu_tuned/mca/%.c $(headers)
	$(MKDIR_P) $(@D)
	$(CC) $($(SANITIZER)_c_flags) $(mca_coll_gpu_tuned_la_CPPFLAGS) $(AM_CFLAGS) $(sanitizer_flags) -c $< -o $@

# The flags have quotes of both kinds, so they travel in the environment.
.SECONDEXPANSION:
compiled_together = $(libraries) $(SANITIZER)/test_unit_transport_transport_test.o
$(compiled_together): export compiler = $(CXX) $(or $($*_CPPFLAGS),$(AM_CPPFLAGS)) \
	$(or $($*_CXXFLAGS),$(AM_CXXFLAGS)) $(sanitizer_flags)
$(compiled_together): $(SANITIZER)/%.o: $$($$*_SOURCES) $(headers)
	$(MKDIR_P) $(@D)
	$(here)/compile-together $@ "$$compiler" $(filter %.cpp,$^)

$(SANITIZER)/components/mca_coll_gpu_tuned.so: $(c_objects) $(libraries)
	$(MKDIR_P) $(@D)
	$(CXX) $(sanitizer_flags) -shared $(filter -Wl%,$(mca_coll_gpu_tuned_la_LDFLAGS)) $^ \
		$(OMPI_LIBS) $(HWLOC_LIBS) -o $@

# The libraries that a program links, apart from those that only tests and tools have.
libraries_for = $(filter $(patsubst %.la,$(SANITIZER)/%_la.o,$($1_LDADD) $(libkernels_la_LIBADD)),$(libraries))

$(SANITIZER)/transport_test: $(SANITIZER)/test_unit_transport_transport_test.o \
		$(call libraries_for,test_unit_transport_transport_test)
	$(CXX) $(sanitizer_flags) $^ $(harness) $(CHECK_LIBS) -o $@

# Of an inline function the first copy is kept, which must be the instrumented one.
$(SANITIZER)/decision_test: $(call libraries_for,test_unit_decision_decision_test) \
		$(test_unit_decision_decision_test_OBJECTS)
	$(CXX) $(sanitizer_flags) $^ .libs/libdecision_offline.a $(harness) $(CHECK_LIBS) -o $@

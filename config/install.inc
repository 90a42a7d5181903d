# What "make install" needs beyond each folder's own lists. See docs/install.md.
#
# Automake's targets are named through variables, or it would leave out its own rules for them.
.PHONY: product

# The simulators, benchmarks and examples are never installed, so these goals do not build them.
only_the_product = noinst_LTLIBRARIES= noinst_PROGRAMS= nodist_noinst_DATA=
install_goal = install
$(install_goal): AM_MAKEFLAGS += $(only_the_product)

product: built-sources
	$(MAKE) $(AM_MAKEFLAGS) all-am $(only_the_product)

# These objects hold directories, and must follow when configure is run with others.
objects_with_directories = \
	ompi/mca/coll/gpu_tuned/plan/libcore_la-rule_cache.lo \
	tools/commands/doctor/gpu_tuned-installation.$(OBJEXT) \
	tools/cli/gpu_tuned-job_environment.$(OBJEXT)
$(objects_with_directories): directories.stamp

directories = $(bindir) $(componentdir) $(pkgdatadir) $(docdir) $(MPIRUN) $(OMPI_VERSION)
CLEANFILES += directories.stamp
directories.stamp: config.status
	$(AM_V_at)echo '$(directories)' | cmp -s - $@ || echo '$(directories)' >$@

manual_pages = $(wildcard $(srcdir)/docs/*.md $(srcdir)/docs/*.svg)
doc_DATA = CHANGELOG.md README.md

install-data-local: install-modulefile
	$(MKDIR_P) '$(DESTDIR)$(docdir)/docs'
	$(INSTALL_DATA) $(manual_pages) '$(DESTDIR)$(docdir)/docs'

uninstall-local:
	rm -f $(patsubst %,'$(DESTDIR)$(docdir)/docs/%',$(notdir $(manual_pages))) '$(DESTDIR)$(modulefile)'

install-data-hook:
	@test -n '$(DESTDIR)' || \
		echo 'The component is in $(componentdir). To see whether jobs use it, run $(bindir)/gpu-tuned doctor'

# Only our own directories, and only if a site has put nothing there.
uninstall-hook:
	@rmdir '$(DESTDIR)$(tunerdir)' '$(DESTDIR)$(pkgdatadir)' '$(DESTDIR)$(docdir)/docs' \
		'$(DESTDIR)$(docdir)' '$(DESTDIR)$(moduledir)' 2>/dev/null || true

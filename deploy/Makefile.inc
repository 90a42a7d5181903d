EXTRA_DIST += %D%/modulefile.in %D%/spack_repo/gpu_tuned/repo.yaml
EXTRA_DIST += %D%/spack_repo/gpu_tuned/packages/coll_gpu_tuned/package.py

# Named after Open MPI's release too, since each needs a build of its own.
moduledir = $(datadir)/modulefiles/$(PACKAGE)
modulefile = $(moduledir)/$(VERSION)-openmpi-$(OMPI_VERSION)
modulefile_values = OMPI_MODULE OMPI_PKGLIBDIR OMPI_VERSION bindir componentdir includedir libdir mandir prefix

.PHONY: install-modulefile

# Written as it is installed, so that it follows "make install prefix=DIR".
install-modulefile:
	$(MKDIR_P) '$(DESTDIR)$(moduledir)'
	sed $(foreach name,$(modulefile_values),-e 's|@$(name)@|$(subst &,\&,$($(name)))|') \
		$(srcdir)/%D%/modulefile.in >'$(DESTDIR)$(modulefile)'
	chmod 644 '$(DESTDIR)$(modulefile)'

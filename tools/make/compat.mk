# The promises of the releases. See docs/testing.md.

FIRST_RELEASE := build/release-33c30fb
RELEASE := build/release-f3a9c54
RELEASE_DEB = $(RELEASE)/build/orphand_0.1.0_$(shell dpkg --print-architecture).deb

.PHONY: release-programs release-package test-compat test-stored
release-programs: $(FIRST_RELEASE)/built $(RELEASE)/built

# A release never changes, so every checkout takes it from the guests' cache.
build/release-%/built: SHELL := bash
build/release-%/built:
	$(Q)tools/deps.sh compat
	$(Q)source tools/guest/cache.sh && export JOBS=$(JOBS) && \
	  made=$$(cached release-$* tests/compat/build-release $*) && \
	  rm -rf $(@D) && mkdir -p build && cp -a "$$made" $(@D)
	$(Q)touch $@

release-package: $(RELEASE)/built
	$(Q)test -e $(RELEASE_DEB) || env -i PATH="$$PATH" make --no-print-directory -C $(RELEASE) deb

test-compat: ## check that the last release's interface still works, and that all stored data opens
test-stored: ## check only that what each release stored opens
test-compat test-stored:
	$(Q)tools/deps.sh build compat
	$(Q)$(MAKE) $(IN_PARALLEL) all $(BUILD)/tests/progs/act
	$(Q)$(MAKE) --no-print-directory release-programs
	$(Q)test $@ = test-stored || \
	  RELEASE=$(RELEASE) BUILD=$(BUILD) PYTHONPATH=tests /usr/bin/python3 -B -m compat.chart
	$(Q)$(SUDO) tests/compat/run $(FIRST_RELEASE) $(RELEASE) $(BUILD) $(if $(filter %-stored,$@),upgrade)

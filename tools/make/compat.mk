# The promises of the first release. See docs/testing.md.

RELEASE_COMMIT := 33c30fb
RELEASE := build/release-$(RELEASE_COMMIT)
RELEASE_DEB = $(RELEASE)/build/orphand_0.1.0_$(shell dpkg --print-architecture).deb

.PHONY: release-programs test-compat
release-programs: $(RELEASE)/built

$(RELEASE)/built:
	$(Q)tools/deps.sh compat
	$(Q)JOBS=$(JOBS) tests/compat/build-release $(RELEASE_COMMIT) $(RELEASE)
	$(Q)touch $@

test-compat: ## check that all of the first release still works, and that what it stored opens
	$(Q)tools/deps.sh build compat
	$(Q)$(MAKE) $(IN_PARALLEL) all $(BUILD)/tests/progs/act
	$(Q)$(MAKE) --no-print-directory release-programs
	$(Q)RELEASE=$(RELEASE) BUILD=$(BUILD) PYTHONPATH=tests /usr/bin/python3 -B -m compat.chart
	$(Q)$(SUDO) tests/compat/run $(RELEASE) $(BUILD)

# Programs to copy to a machine of any distribution, with no installation. See docs/install.md.

STATIC_ORPHANCTL := $(BUILD)/static/orphanctl

# The linker warns of each lookup of a user or a group; tools/static/libraries.cpp makes them safe.
$(STATIC_ORPHANCTL): $(call folder_objects,src/programs/orphanctl) \
    $(call objects,tools/static/libraries.cpp) $(LIBRARY)
	$(call say,LINK,$@)
	@mkdir -p $(@D)
	$(Q)$(LINK) -static -s $^ -lz -o $@

$(BUILD)/static/orphand: $(BUILD)/orphand tools/static/bundle
	$(call say,COPY,$@)
	$(Q)tools/static/bundle $(@D) $<

.PHONY: static test-static
static: $(STATIC_ORPHANCTL) $(BUILD)/static/orphand ## build build/static/, which runs on any Linux

test-static: ## try those programs as an ordinary user, in a root that has no C library
	$(Q)tools/deps.sh build static
	$(Q)$(MAKE) $(IN_PARALLEL) static
	$(Q)$(SUDO) tests/install/static_test.sh $(BUILD)/static

.PHONY: test-gate
test-gate: ## try the static orphanctl on pytest, npm and Go test suites, and as in a container
	$(Q)tools/deps.sh build gate
	$(Q)$(MAKE) $(IN_PARALLEL) static
	$(Q)fetched=$$(tests/gate/fetch.sh) && $(SUDO) unshare --pid --fork --mount-proc --kill-child \
	  --net tests/gate/suite.sh $(STATIC_ORPHANCTL) "$$fetched"

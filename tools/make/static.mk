# One orphanctl that needs no library, for a CI job to copy in. See docs/ci.md.

STATIC_ORPHANCTL := $(BUILD)/static/orphanctl

# The linker warns of each lookup of a user or a group; tools/static/libraries.cpp makes them safe.
$(STATIC_ORPHANCTL): $(call objects,$(wildcard src/programs/orphanctl/*.cpp tools/static/*.cpp)) \
    $(LIBRARY)
	$(call say,LINK,$@)
	@mkdir -p $(@D)
	$(Q)$(LINK) -static -s $^ -lz -o $@

.PHONY: static
static: $(STATIC_ORPHANCTL) ## build one self-contained orphanctl, as build/static/orphanctl

.PHONY: test-gate
test-gate: ## try the static orphanctl on pytest, npm and Go test suites, and as in a container
	$(Q)tools/deps.sh build gate
	$(Q)$(MAKE) $(IN_PARALLEL) static
	$(Q)fetched=$$(tests/gate/fetch.sh) && $(SUDO) unshare --pid --fork --mount-proc --kill-child \
	  --net tests/gate/suite.sh $(STATIC_ORPHANCTL) "$$fetched"

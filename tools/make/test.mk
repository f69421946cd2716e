# The end-to-end tests, the soak test and the demonstration. See docs/testing.md.

# Sanitizers are for the programs under test: a sanitized run uses the plain test programs.
TEST_BUILD := $(if $(SANITIZE),build,$(BUILD))/tests
E2E_TESTS := $(TEST_BUILD)/e2e
TEST_PROGS := $(patsubst tests/%.c,$(TEST_BUILD)/%,$(wildcard tests/progs/*.c))
FILTER ?= *
AS_ROOT = $(SUDO) env ORPHAND_BUILD=$(abspath $(BUILD)) ORPHAND_TEST_JOBS=$(TEST_JOBS)
SUBMAKE = $(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))

.PHONY: e2e-programs test-e2e

ifdef SANITIZE
e2e-programs: all
	$(Q)$(SUBMAKE) SANITIZE= BUILD=build $(E2E_TESTS) $(TEST_PROGS)
else
e2e-programs: all $(E2E_TESTS) $(TEST_PROGS)

$(E2E_TESTS): $(call objects,$(wildcard tests/e2e/*.cpp tests/e2e/fixture/*.cpp)) $(LIBRARY)
	$(call say,LINK,$@)
	@mkdir -p $(@D)
	$(Q)$(LINK) $^ $(LIBS) -lgmock -lgtest -o $@

# Static, because the tests exec these by the thousand, also under emulation.
$(TEST_BUILD)/progs/%: tests/progs/%.c
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) -O1 $(WARNINGS) -static -pthread $< -o $@
endif

test-e2e: ## run the end-to-end tests alone; FILTER='Marks.*' picks some
	$(Q)$(SUBMAKE) e2e-programs
	$(Q)$(AS_ROOT) $(E2E_TESTS) --gtest_filter='$(FILTER)'

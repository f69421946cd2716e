# The end-to-end tests, the soak test and the demonstration. See docs/testing.md.

# Sanitizers are for the programs under test: a sanitized run uses the plain test programs.
TEST_BUILD := $(if $(SANITIZE),build,$(BUILD))/tests
E2E_TESTS := $(TEST_BUILD)/e2e
SOAK := $(TEST_BUILD)/soak
C_PROGS := $(patsubst tests/%.c,$(TEST_BUILD)/%,$(wildcard tests/progs/*.c))
TEST_PROGS := $(C_PROGS) $(TEST_BUILD)/progs/go-plugin
TEST_PACKAGES += build unit e2e scenarios promtool shells $(if $(SANITIZE),sanitize)
# ThreadSanitizer blocks all signals inside a handler, so one cannot suspend its own process. And it
# makes the daemon too slow for the Load tests, which race it against thousands of processes. Under
# AddressSanitizer it loses only the race against a fork loop.
FILTER_UNDER_thread := -CliTerminal.WatchGivesTheTerminalBack*:Load.*
FILTER_UNDER_1 := -Load.ASessionThatForksAsFast*
FILTER ?= $(or $(FILTER_UNDER_$(SANITIZE)),*)
SEED ?= 1
KERNELS ?= 6.1 6.12
TEST_ENV = env ORPHAND_BUILD=$(abspath $(BUILD)) ORPHAND_TEST_JOBS=$(TEST_JOBS) \
  $(if $(SANITIZE),ORPHAND_SANITIZED=1) $(FIXED_ADDRESSES)
# The packages must be there before anything is compiled, hence a second make.
IN_PARALLEL = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))

.PHONY: e2e-programs soak-programs test-programs guest-images
.PHONY: test test-release test-e2e test-guest test-clean soak soak-short demo

ifdef SANITIZE
e2e-programs: all
	$(Q)$(MAKE) $(IN_PARALLEL) SANITIZE= QUICK= BUILD=build $(E2E_TESTS) $(TEST_PROGS)
soak-programs:
	$(error the soak test measures memory, so it does not run with SANITIZE)
else
e2e-programs: all $(E2E_TESTS) $(TEST_PROGS)
soak-programs: all $(SOAK) $(C_PROGS)

$(E2E_TESTS): $(call test_objects,tests/e2e) $(call objects,$(wildcard tests/e2e/fixture/*.cpp)) \
    $(LIBRARY)
	$(call say,LINK,$@)
	@mkdir -p $(@D)
	$(Q)$(LINK) $^ $(LIBS) $(shell pkg-config --libs gmock) -o $@

$(SOAK): $(call objects,$(wildcard tests/soak/*.cpp) \
    $(patsubst %,tests/e2e/fixture/%.cpp,daemon json process sandbox)) $(LIBRARY)
	$(call say,LINK,$@)
	@mkdir -p $(@D)
	$(Q)$(LINK) $^ $(LIBS) -o $@

# Static, because the tests exec these by the thousand, also under emulation.
$(TEST_BUILD)/progs/%: tests/progs/%.c
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) -O1 $(WARNINGS) -static -pthread $< -o $@

# From Debian's Go packages, with nothing downloaded.
$(TEST_BUILD)/progs/%: tests/progs/%.go
	$(call say,GO,$<)
	@mkdir -p $(@D)
	$(Q)GO111MODULE=off GOPATH=/usr/share/gocode GOFLAGS= go build -ldflags=-s -o $@ $<
endif

test-programs: e2e-programs $$(UNIT_TESTS)

test: ## install what the tests need, build, and run the unit and end-to-end tests
	$(Q)tools/deps.sh $(TEST_PACKAGES)
	$(Q)$(MAKE) $(IN_PARALLEL) test-programs
	$(Q)$(RUN_UNIT_TESTS) $(SUDO) $(TEST_ENV) $(E2E_TESTS) --gtest_filter='$(FILTER)'

test-release: ## run the slow suites that .ci/run leaves out; ONLY='fuzz demo' picks some
	$(Q).ci/run --release $(ONLY)

test-e2e: ## run the end-to-end tests alone; FILTER='Intent.*' picks some
	$(Q)tools/deps.sh $(TEST_PACKAGES)
	$(Q)$(MAKE) $(IN_PARALLEL) e2e-programs
	$(Q)$(SUDO) $(TEST_ENV) $(E2E_TESTS) --gtest_filter='$(FILTER)'

guest-images: ## prepare the guests' kernels and disks now, rather than on first use
	$(Q)tools/deps.sh guest
	$(Q)$(SUDO) env PATH="$$PATH" tools/guest/run --kubernetes -- true
	$(Q)tools/guest/run --kernel 6.12 -- true

test-guest: ## run the end-to-end tests on Debian's 6.1 and 6.12 kernels, under QEMU
	$(Q)tools/deps.sh $(TEST_PACKAGES) guest
	$(Q)$(MAKE) $(IN_PARALLEL) e2e-programs
	$(Q)tests/e2e/in-guests.sh '$(KERNELS)' $(TEST_ENV) $(E2E_TESTS) --gtest_filter='$(FILTER)'

test-clean: all ## check in a guest that orphanctl clean finds only planted leaks on a normal Debian
	$(Q)tools/deps.sh guest
	$(Q)$(SUDO) tools/guest/run --system systemd -- tests/vm/clean_test.sh $(BUILD)

soak: SOAK_SIZE := 1000000 100
soak: ## 1,000,000 forks while the daemon is killed 100 times; SEED=n varies it
soak-short: SOAK_SIZE := 10000 8
soak-short: ## a soak test of under 40 seconds
soak soak-short:
	$(Q)tools/deps.sh build unit
	$(Q)$(MAKE) $(IN_PARALLEL) soak-programs
	$(Q)$(SUDO) $(TEST_ENV) $(SOAK) $(SOAK_SIZE) $(SEED)

demo: ## show a leak without orphand and with it, in a private PID namespace
	$(Q)tools/deps.sh build demo
	@echo "Compiling the daemon and orphanctl without optimisation. That takes a minute or two, once."
	$(Q)$(MAKE) --silent $(IN_PARALLEL) QUICK=1 SANITIZE= BUILD=build/quick \
	  build/quick/orphand build/quick/orphanctl
	@echo "Starting the demonstration. The daemon sees only a PID namespace of its own."
	$(Q)$(SUDO) tools/demo.sh build/quick

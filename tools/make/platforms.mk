# Builds and tests on other systems than Debian 12 on x86-64. They are too slow for CI.
# docs/platforms.md says what each has shown.

.PHONY: debian13-package test-debian13 test-podman test-arm64 test-conda-forge test-old-kernel

DEBIAN13_BUILD := build/debian13
DEBIAN13_DEB = $(DEBIAN13_BUILD)/$(notdir $(DEB))
IN_DEBIAN13 = $(SUDO) tools/ports/in-debian trixie
DEBIAN13_GUEST = $(SUDO) tools/guest/run --system systemd --debian 13 --kernel 6.12 --

debian13-package:
	tools/deps.sh guest
	$(IN_DEBIAN13) tools/deps.sh build
	$(IN_DEBIAN13) make -j$(JOBS) BUILD=$(DEBIAN13_BUILD) deb

test-debian13: debian13-package ## build and test on Debian 13, and with its Docker in a guest
	$(IN_DEBIAN13) make BUILD=$(DEBIAN13_BUILD) test
	$(DEBIAN13_GUEST) tests/vm/docker/engine_test.sh $(DEBIAN13_DEB)

test-podman: debian13-package ## test with Debian 13's Podman, as root and rootless, in a guest
	$(DEBIAN13_GUEST) tests/vm/docker/podman_test.sh $(DEBIAN13_DEB)

ARM64_BUILD := build/arm64
# The arm64 guest has a shell and Python, but none of the servers that other tests run.
ARM64_FILTER ?= Basics.*:Intent.*:Order.*:Pins.*:Policy.*:Recovery.*:Rules.*:Scope.*:Threads.*:Use.*

test-arm64: ## cross-build for arm64, and run the core end-to-end tests in a guest
	tools/deps.sh build unit guest arm64
	tools/ports/for-arm64 $(MAKE) $(IN_PARALLEL) QUICK=1 BUILD=$(ARM64_BUILD) \
	  $(addprefix $(ARM64_BUILD)/,$(PROGRAMS) tests/e2e $(C_PROGS:$(TEST_BUILD)/%=tests/%))
	tools/guest/run --arch arm64 --memory 3072 -- env ORPHAND_BUILD=$(abspath $(ARM64_BUILD)) \
	  $(ARM64_BUILD)/tests/e2e --gtest_filter='$(ARM64_FILTER)'

CONDA_BUILD := build/conda-forge

test-conda-forge: ## build with conda-forge's newest compiler and libraries, and test the result
	tools/deps.sh $(TEST_PACKAGES)
	tools/ports/with-conda-forge $(CONDA_BUILD)/env $(MAKE) $(IN_PARALLEL) BUILD=$(CONDA_BUILD) all
	$(MAKE) $(IN_PARALLEL) e2e-programs
	$(SUDO) env ORPHAND_BUILD=$(abspath $(CONDA_BUILD)) $(E2E_TESTS) --gtest_filter='$(FILTER)'

test-old-kernel: all ## check that the daemon and doctor refuse Linux 5.10 clearly, in a guest
	tools/deps.sh guest
	tools/guest/run --kernel 5.10 -- tests/vm/old_kernel_test.sh $(BUILD)

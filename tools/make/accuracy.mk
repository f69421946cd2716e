# The table of docs/accuracy.md.

TOOLS ?= standard thorough clean user

.PHONY: accuracy accuracy-programs
accuracy-programs: all $$(TEST_PROGS)

accuracy: ## play every scenario with default times; takes ONLY=regex and TOOLS='none standard'
	$(Q)tools/deps.sh build e2e scenarios accuracy
	$(Q)$(MAKE) $(IN_PARALLEL) accuracy-programs $(if $(filter release,$(TOOLS)),release-programs)
	$(Q)$(SUDO) env PYTHONPATH=tools ORPHAND_BUILD=$(abspath $(BUILD)) /usr/bin/python3 -B -m bench.accuracy \
	  --only='$(value ONLY)' --tools $(TOOLS) --release=$(RELEASE)/build

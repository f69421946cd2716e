# The benchmarks. See docs/performance.md.

BENCH_PROGS := $(patsubst tools/bench/progs/%.c,$(BUILD)/bench/%,$(wildcard tools/bench/progs/*.c))

# Static, so that thousands of them start quickly and take little memory.
$(BENCH_PROGS): $(BUILD)/bench/%: tools/bench/progs/%.c tools/bench/progs/common.h
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) -O2 -D_GNU_SOURCE $(WARNINGS) -static $< -o $@

.PHONY: bench bench-programs
bench-programs: all static $(BENCH_PROGS) $$(TEST_PROGS)

bench: ## measure cost, speed and accuracy; takes ONLY=regex, REPEATS=n, SCALE=0.1
	$(Q)tools/deps.sh build e2e scenarios guest bench
	$(Q)$(MAKE) $(IN_PARALLEL) bench-programs
	$(Q)$(SUDO) env PYTHONPATH=tools ORPHAND_BUILD=$(abspath $(BUILD)) /usr/bin/python3 -B -m bench \
	  --only='$(value ONLY)' $(REPEATS:%=--repeats=%) $(SCALE:%=--scale=%)

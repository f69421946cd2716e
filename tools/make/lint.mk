# clang-tidy with the flags that build each file, for tools/lint.sh, which sets LINT_FILES.

TIDY_FOLDERS = $(sort $(dir $(filter %.cpp,$(LINT_FILES))))

.PHONY: tidy check-layers lint
tidy: $(TIDY_FOLDERS:%=tidy/%cpp) $(addprefix tidy/,$(filter %.c,$(LINT_FILES)))

tidy/%/cpp: $$(GENERATED)
	$(call say,TIDY,$*)
	$(Q)tools/tidy.sh $(filter $(wildcard $*/*.cpp),$(LINT_FILES)) -- -std=c++20 $(INCLUDES)

tidy/%.c: SHELL := bash
tidy/%.c: %.c
	$(call say,TIDY,$<)
	$(Q)clang-tidy --quiet $< -- $(if $(filter %.bpf.c,$<),$(BPF_FLAGS),-D_GNU_SOURCE=) \
	  2> >(grep -v ' generated\.$$' >&2)

check-layers: $(PRODUCT_OBJECTS) ## check the direction of includes, and that only the gate signals
	$(Q)tests/tools/check_layers_test.sh
	$(Q)tools/check-layers . $^

lint: ## run clang-format, clang-tidy, shellcheck, mypy and check-layers
	tools/deps.sh build unit lint
	JOBS=$(JOBS) tools/lint.sh

# `make tidy/FILE` runs clang-tidy on one file with the flags that build it.

TIDY = clang-tidy --quiet $< -- $(1) 2> >(grep -v ' generated\.$$' >&2)

tidy/%: SHELL := bash
tidy/%.cpp: %.cpp $$(GENERATED)
	$(Q)$(call TIDY,-std=c++20 $(INCLUDES))
tidy/%.bpf.c: %.bpf.c
	$(Q)$(call TIDY,$(BPF_FLAGS))

.PHONY: lint
lint: ## run clang-format, clang-tidy, shellcheck and mypy
	tools/deps.sh build unit lint
	tools/lint.sh

# clang-tidy with the flags that build each file. Nearly all of its time goes to library headers, so
# it is given the merged units, unless tools/lint.sh names some sources in TIDY_FILES.

source_of = $(patsubst $(BUILD)/obj/%.o,%.cpp,$(1:$(BUILD)/obj/units/%.o=$(BUILD)/units/%.cpp))
TIDY_FILES ?= $(call source_of,$(PRODUCT_OBJECTS) $(call test_objects,tests/unit tests/e2e)) \
  $(wildcard tests/e2e/fixture/*.cpp tests/fuzz/*.cpp tests/soak/*.cpp tools/*/*.cpp) \
  $(shell find bpf tests tools -name '*.c')
TIDY_FLAGS = $(if $(filter %.cpp,$<),-std=c++20 -iquote . $(INCLUDES), \
  $(if $(filter %.bpf.c,$<),$(BPF_FLAGS),-D_GNU_SOURCE=))

.PHONY: tidy check-layers lint
tidy: $(addprefix tidy/,$(TIDY_FILES))

$(addprefix tidy/,$(TIDY_FILES)): private SHELL := bash
$(addprefix tidy/,$(TIDY_FILES)): tidy/%: % $(GENERATED)
	$(call say,TIDY,$<)
	$(Q)clang-tidy --quiet --config-file=.clang-tidy $< -- $(TIDY_FLAGS) \
	  2> >(grep -v ' generated\.$$' >&2)

check-layers: $(PRODUCT_OBJECTS) ## check the direction of includes, and that only the gate signals
	$(Q)tests/tools/check_layers_test.sh
	$(Q)tools/check-layers . $^

lint: ## run clang-format, clang-tidy, shellcheck, mypy and check-layers
	tools/deps.sh build unit lint
	JOBS=$(JOBS) tools/lint.sh

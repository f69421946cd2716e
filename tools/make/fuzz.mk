# Fuzz targets. tests/fuzz/NAME_fuzz.cpp names the sources that it needs on "// Sources:" lines,
# and any libraries beyond fmt on "// Libraries:" lines. Its seeds are in tests/fuzz/seeds/NAME/.
# `make fuzz-NAME FUZZ_RUNS=-1 FUZZ_SEED=0` runs one until it finds something.

FUZZ_NAMES := $(patsubst tests/fuzz/%_fuzz.cpp,%,$(wildcard tests/fuzz/*_fuzz.cpp))
FUZZ_CXX ?= clang++
FUZZ_RUNS ?= 100000
FUZZ_SEED ?= 1
FUZZ_DIR := $(BUILD)/fuzz
FUZZ_FLAGS := -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all

fuzz_needs = $(shell sed -n 's|^// $(2): *||p' tests/fuzz/$(1)_fuzz.cpp)
fuzz_objects = $(patsubst %.cpp,$(BUILD)/obj/fuzzed/%.o,tests/fuzz/$(1)_fuzz.cpp \
  $(call fuzz_needs,$(1),Sources))

$(BUILD)/obj/fuzzed/%.o: %.cpp
	$(call say,FUZZ,$<)
	@mkdir -p $(@D)
	$(Q)$(FUZZ_CXX) -std=c++20 $(WARNINGS) $(INCLUDES) -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS \
	  $(FUZZ_FLAGS) -MMD -MP -c $< -o $@

$(FUZZ_NAMES:%=$(FUZZ_DIR)/%): $(FUZZ_DIR)/%: $$(call fuzz_objects,$$*)
	$(call say,LINK,$@)
	@mkdir -p $(@D)
	$(Q)$(FUZZ_CXX) $(FUZZ_FLAGS) $^ -lfmt $(call fuzz_needs,$*,Libraries) -o $@

.PHONY: fuzz $(FUZZ_NAMES:%=fuzz-%)
fuzz: $(FUZZ_NAMES:%=fuzz-%) ## run each fuzz target briefly (needs tools/deps.sh sanitize)

# Each run starts from the seeds alone.
$(FUZZ_NAMES:%=fuzz-%): fuzz-%: $(FUZZ_DIR)/%
	$(call say,RUN,$<)
	$(Q)rm -rf $<.corpus && mkdir $<.corpus
	$(Q)$(NO_RANDOMISATION) $< -seed=$(FUZZ_SEED) -runs=$(FUZZ_RUNS) \
	  -timeout=10 -artifact_prefix=$<- $<.corpus $(wildcard tests/fuzz/seeds/$*) 2> $<.log \
	  || { tail -n 60 $<.log; exit 1; }
	@tail -n 1 $<.log

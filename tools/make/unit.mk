# Unit tests: one GoogleTest binary that needs no privilege.

UNIT_TESTS := $(BUILD)/tests/unit
# Debian 12's RapidCheck has no pkg-config file.
UNIT_LIBS = $(shell pkg-config --libs cpp-httplib openssl gmock gtest_main) -lrapidcheck

# Each program's own code, except its main(), can be tested too.
$(UNIT_TESTS): $(call objects,$(wildcard tests/unit/*.cpp) \
    $(filter-out %/main.cpp,$(wildcard src/programs/*/*.cpp))) $(LIBRARY)
	$(call say,LINK,$@)
	@mkdir -p $(@D)
	$(Q)$(LINK) $^ $(LIBS) $(UNIT_LIBS) -o $@

.PHONY: test-unit
test-unit: $(UNIT_TESTS) ## run the unit tests alone
	$(FIXED_ADDRESSES) $(UNIT_TESTS) --gtest_brief=1

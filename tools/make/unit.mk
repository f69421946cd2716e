# Unit tests: one GoogleTest binary that needs no privilege.

UNIT_TESTS := $(BUILD)/tests/unit

# Each program's own code, except its main(), can be tested too.
$(UNIT_TESTS): $(call objects,$(wildcard tests/unit/*.cpp) \
    $(filter-out %/main.cpp,$(wildcard src/programs/*/*.cpp))) $(LIBRARY)
	$(call say,LINK,$@)
	@mkdir -p $(@D)
	$(Q)$(LINK) $^ $(LIBS) -lcpp-httplib -lssl -lcrypto -lrapidcheck -lgmock -lgtest_main -lgtest -o $@

.PHONY: test-unit
test-unit: $(UNIT_TESTS) ## run the unit tests alone
	$(FIXED_ADDRESSES) $(UNIT_TESTS) --gtest_brief=1

# Unit tests: one GoogleTest binary that needs no privilege.

UNIT_TESTS := $(BUILD)/tests/unit
# Debian 12's RapidCheck has no pkg-config file.
UNIT_LIBS = $(shell pkg-config --libs cpp-httplib openssl gmock gtest_main) -lrapidcheck

# Each program's own code, except its main(), can be tested too.
$(UNIT_TESTS): $(call test_objects,tests/unit) \
    $(filter-out %/main.o $(LIBRARY_OBJECTS),$(PRODUCT_OBJECTS)) $(LIBRARY)
	$(call say,LINK,$@)
	@mkdir -p $(@D)
	$(Q)$(LINK) $^ $(LIBS) $(UNIT_LIBS) -o $@

# The property tests have no threads to speak of, and take minutes under ThreadSanitizer.
RUN_UNIT_TESTS = UNIT_FILTER='$(if $(filter thread,$(SANITIZE)),-*Properties.*,*)' \
  $(FIXED_ADDRESSES) tests/e2e/with-unit-tests.sh $(UNIT_TESTS)

.PHONY: test-unit
test-unit: $(UNIT_TESTS) ## run the unit tests alone
	$(Q)$(RUN_UNIT_TESTS)

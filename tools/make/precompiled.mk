# Unoptimised code spends most of its build time on library headers, so it gets them precompiled.

PRECOMPILED := $(BUILD)/precompiled
TEST_OBJECTS := $(call test_objects,tests/unit tests/e2e) \
  $(call objects,$(wildcard tests/soak/*.cpp tests/e2e/fixture/*.cpp))

# Tests are not optimised in any build: it would triple their build time.
$(TEST_OBJECTS) $(PRECOMPILED)/tests.h.gch: private CXX := $(QUICK_CXX)
$(TEST_OBJECTS) $(PRECOMPILED)/tests.h.gch: private CXXFLAGS := -O0 $(if $(UNOPTIMISED),-g1)
$(TEST_OBJECTS): private PRELUDE := -include $(PRECOMPILED)/tests.h
$(TEST_OBJECTS): $(PRECOMPILED)/tests.h.gch
$(BUILD)/tests/%: private LINKER := $(QUICK_LINKER)

ifdef UNOPTIMISED
$(PRODUCT_OBJECTS): private PRELUDE := -include $(PRECOMPILED)/common.h
$(PRODUCT_OBJECTS): $(PRECOMPILED)/common.h.gch
endif

$(PRECOMPILED)/%.h: tools/precompiled/%.h
	@mkdir -p $(@D)
	$(Q)cp $< $@

$(PRECOMPILED)/tests.h.gch: $(PRECOMPILED)/common.h
$(PRECOMPILED)/%.h.gch: $(PRECOMPILED)/%.h
	$(call say,PCH,$<)
	$(Q)$(COMPILE) $(if $(findstring clang,$(CXX)),-fpch-instantiate-templates) -x c++-header $< -o $@

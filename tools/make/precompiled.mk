# Tests and sanitized code are not optimised, so parsing the standard headers is a fifth of their
# build time. The programs are built without this, which shows any header that they fail to include.

PRECOMPILED := $(BUILD)/precompiled/common.h
UNOPTIMISED := $(call objects,$(wildcard tests/*/*.cpp $(if $(SANITIZE),src/*/*.cpp src/programs/*/*.cpp)))

$(UNOPTIMISED): $(PRECOMPILED).gch
$(UNOPTIMISED): private PRELUDE := -include $(PRECOMPILED)

# The compiler falls back on the copy if its flags do not suit the precompiled form.
$(PRECOMPILED).gch: CXXFLAGS := -O0 $(if $(SANITIZE),-g1)
$(PRECOMPILED).gch: tests/precompiled.h
	$(call say,PCH,$<)
	@mkdir -p $(@D)
	$(Q)cp $< $(PRECOMPILED)
	$(Q)$(COMPILE) -x c++-header $(PRECOMPILED) -o $@

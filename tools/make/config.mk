# The assembler includes the built-in rules, which -MMD does not see. Link-time optimisation would
# put that off until the link, and hide the symbol from the archive's index.

$(call objects,src/config/builtin_rules.cpp): src/config/builtin_rules.toml
$(call objects,src/config/builtin_rules.cpp): override CXXFLAGS += -fno-lto
# Nor does ccache see it.
$(call objects,src/config/builtin_rules.cpp): export CCACHE_DISABLE := 1

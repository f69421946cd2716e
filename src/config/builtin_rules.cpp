// Defines orphan_builtin_rules, the text of builtin_rules.toml.
// The path is relative to where make runs; tools/make/config.mk has the dependency.
asm(R"(
  .pushsection .rodata
  .globl orphan_builtin_rules
  .hidden orphan_builtin_rules
orphan_builtin_rules:
  .incbin "src/config/builtin_rules.toml"
  .byte 0
  .popsection
)");

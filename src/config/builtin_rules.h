// The rules that are compiled in.
#pragma once

#include <string_view>

namespace orphan {

// The text of builtin_rules.toml.
std::string_view builtin_rules_text();

}  // namespace orphan

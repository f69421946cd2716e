// Builds a configuration from TOML documents.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "orphan/rules/config.h"
#include "orphan/sys/result.h"

namespace orphan {

// The configuration so far, with the "file:line" of what can be checked only at the end.
struct Draft {
  Config config;
  std::map<std::string, std::string> rule_origins;
  std::map<std::string, std::string> disable_origins;
};

// A single value replaces the earlier one. Lists and rules are added to the earlier ones.
Result<> read_document(Draft& draft, std::string_view text, const std::string& path);

}  // namespace orphan

// What an operator should know of a configuration that has loaded: its mode, and its likely slips.
#pragma once

#include <string>
#include <vector>

namespace orphan {

class JsonFields;

// Something that is valid, but is unlikely to do what its author meant. All of it is printable.
struct ConfigWarning {
  std::string where;  // "FILE:LINE", or a path alone if no line is at fault.
  std::string problem;
  std::string cure;

  std::string text() const;  // "FILE:LINE: problem; cure".
  bool operator==(const ConfigWarning&) const = default;
};

// Whether leaks are reaped, a pause aside.
struct ConfiguredMode {
  bool dry_run = false;
  std::vector<std::string> except_rules;  // Those whose own `dry_run` says the opposite.

  bool reaps_some() const { return !dry_run || !except_rules.empty(); }
  // "enforce (leaks are reaped)", or `dry-run, but the rule "ci" enforces`.
  std::string text() const;
  bool operator==(const ConfiguredMode&) const = default;
};

// One line that stands out. Empty if the two are the same.
std::string describe_change(const ConfiguredMode& before, const ConfiguredMode& after);

void json_fields(JsonFields& field, ConfigWarning& warning);
void json_fields(JsonFields& field, ConfiguredMode& mode);

}  // namespace orphan

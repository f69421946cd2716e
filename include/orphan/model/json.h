// The orphan object of docs/protocol.md. Writing builds no tree, because it delays a signal.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "orphan/model/finding.h"

namespace orphan {

// Always valid JSON in valid UTF-8, on one line. Secrets are not masked here.
void append_json(std::string& out, const Finding& finding);

// Quoted. An invalid byte becomes U+FFFD; whatever could disturb a terminal (C0 and C1 controls,
// DEL, line separators, direction overrides) becomes an escape.
void append_json_string(std::string& out, std::string_view text);
void append_json_command(std::string& out, const Command& command);
// Quoted, in the form of format_time().
void append_json_time(std::string& out, WallTime time);

// Empty unless it is an orphan object. Unknown fields are ignored and absent ones take defaults.
std::optional<Finding> finding_from_json(const nlohmann::json& object);
std::optional<Finding> parse_finding(std::string_view text);

// Takes exactly what format_time() gives.
std::optional<WallTime> parse_time(std::string_view text);

}  // namespace orphan

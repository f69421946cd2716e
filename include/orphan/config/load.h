// Reads the configuration from its files and flags, and writes it out again.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "orphan/config/user_rules.h"
#include "orphan/rules/config.h"
#include "orphan/sys/result.h"

namespace orphan {

constexpr size_t kMaxConfigBytes = size_t{1} << 20;  // For each file.

// A top-level key given as a flag. A list is separated by commas.
struct Override {
  std::string key;  // As in the file: "wind_down".
  std::string value;
};

struct ConfigSource {
  std::string path = "/etc/orphand/orphand.toml";
  bool path_given = false;  // Then the file must exist.
  std::vector<Override> overrides = {};
};

// The main file, then conf.d/*.toml beside it in byte order, then the flags. An error is one line
// that begins with the file and line, or with the flag. A slip that can end in a reap is an error,
// and any other is in the result's `warnings`.
Result<Config> load_config(const ConfigSource& source);

// The same for the text of a single file, which messages call `name`.
Result<Config> parse_config(std::string_view text, const std::string& name = "orphand.toml",
                            const std::vector<Override>& overrides = {});

ConfiguredMode configured_mode(const Config& config);

// Loads back to the same configuration. The built-in rules are there as comments, and so are the
// viewer's own rules (for root, everybody's), but for those that keep or report.
std::string render_toml(const Config& config, uid_t viewer = 0);
std::string render_rule(const Rule& rule);

// {"schema": 1, "files": [...], each top-level key, "rules": [...]}, values as in the file.
std::string render_json(const Config& config, uid_t viewer = 0);

// What a flag parser needs to know of a top-level key.
struct Setting {
  std::string key;
  std::string flag;  // "--wind-down".
  std::string type;  // "DURATION", "BOOL", "LIST"...
  std::string help;  // With the default, if there is one.
};
std::vector<Setting> settings();

}  // namespace orphan

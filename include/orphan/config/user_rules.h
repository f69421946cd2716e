// A user's own configuration, ~/.config/orphand/orphand.toml. To the system daemon it is untrusted.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "orphan/rules/config.h"
#include "orphan/sys/result.h"

namespace orphan {

struct Override;

constexpr size_t kMaxUserRulesBytes = size_t{16} << 10;

// The text of the caller's file, or "" if there is none. It may be longer than the limit.
Result<std::string> read_own_rules();

// As parse_config(), within the limits of a user's file. It looks up no name, so it never blocks.
Result<Config> parse_user_config(std::string_view text, const std::string& name, uid_t uid,
                                 const std::vector<Override>& overrides);

// Whether its rules, with any that succeed() has added, are few and cheap enough.
bool within_user_limits(const Config& own);

// The part of such a configuration that can apply within the operator's.
UserRules to_user_rules(const Config& own);

// The caller's file as a whole configuration. It need not exist.
Result<Config> load_own_config(const std::vector<Override>& overrides);

// Adds the caller's file to the operator's configuration.
Result<> add_own_rules(Config& config);

}  // namespace orphan

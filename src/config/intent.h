// What people mean by words that the configuration does not have.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "orphan/rules/config.h"

namespace orphan {

// The action for which this is another word: keep for "spare", "ignore" or "do-not-kill".
std::optional<Action> action_meant(std::string_view word);

// Whether a rule's name reads as a wish to leave something alone.
bool name_says_keep(const Rule& rule);
// The same for its `reason`, which is a sentence and so must be plainer about it.
bool reason_says_keep(const Rule& rule);

// For an unknown key such as `keep` or `enforce`, whose nearest spelling would mislead. Else empty.
std::string cure_for_key(std::string_view key, bool in_rule);

}  // namespace orphan

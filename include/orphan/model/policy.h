// How much orphand takes for a leak.
#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace orphan {

// From the one that reaps least to the one that reaps most.
enum class Policy { kCareful, kStandard, kThorough, kEverything };
constexpr std::array<std::string_view, 4> kPolicyNames = {"careful", "standard", "thorough",
                                                          "everything"};

std::string_view policy_name(Policy policy);
// Ignores case and surrounding spaces.
std::optional<Policy> parse_policy(std::string_view name);

}  // namespace orphan

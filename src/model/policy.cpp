#include "orphan/model/policy.h"

#include <algorithm>

#include "orphan/sys/spelling.h"

namespace orphan {

std::string_view policy_name(Policy policy) {
  return kPolicyNames.at(static_cast<size_t>(policy));
}

std::optional<Policy> parse_policy(std::string_view name) {
  const auto* found = std::find(kPolicyNames.begin(), kPolicyNames.end(), lower_case(trim(name)));
  if (found == kPolicyNames.end()) return std::nullopt;
  return static_cast<Policy>(found - kPolicyNames.begin());
}

}  // namespace orphan

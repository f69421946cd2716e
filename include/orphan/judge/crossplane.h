// Limits the built-in rule crossplane-render to what crossplane itself would have removed. Pure.
#pragma once

#include <optional>

#include "orphan/judge/object_judge.h"

namespace orphan {

// A verdict that only lists the object, if nothing but that rule asks for its removal at the end of
// `origin.lineage[index]`, and there is a sign that crossplane would have left it.
std::optional<ObjectVerdict> left_by_crossplane(const Config& config, const ObjectOrigin& origin,
                                                size_t index, const ObjectDetails& details);

}  // namespace orphan

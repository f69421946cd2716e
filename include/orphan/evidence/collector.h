// Collects the evidence about one session.
#pragma once

#include <optional>

#include "orphan/evidence/evidence_source.h"
#include "orphan/judge/session.h"

namespace orphan {

// Empty if nothing is left of it. The configuration only says how far to look.
std::optional<Evidence> collect(EvidenceSource& source, const Config& config, ProcessId root);
std::optional<Evidence> collect(EvidenceSource& source, const Config& config, const Order& order);

}  // namespace orphan

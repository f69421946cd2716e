// Collects evidence off the event loop, for sessions that are too large or too slow to read there.
#pragma once

#include <memory>

#include "orphan/evidence/evidence_source.h"
#include "orphan/sys/worker_pool.h"

namespace orphan {

using BackgroundCollector = Workers<EvidenceSource>;

class Inspector;

// A source that has its own inspector and its own reader of /proc, for a worker.
std::shared_ptr<EvidenceSource> new_kernel_source(const ProcessTable& table, Inspector inspector,
                                                  const Locator& locator);

}  // namespace orphan

#include "orphan/evidence/background_collector.h"

#include "orphan/evidence/kernel_source.h"

namespace orphan {

std::shared_ptr<EvidenceSource> new_kernel_source(const ProcessTable& table, Inspector inspector,
                                                  const Locator& locator) {
  struct Parts {
    Parts(const ProcessTable& table, Inspector own, const Locator& locator)
        : inspector(own), reader(inspector, locator), source(table, inspector, reader) {}

    Inspector inspector;
    FactReader reader;
    KernelSource source;
  };
  const auto parts = std::make_shared<Parts>(table, inspector, locator);
  return {parts, &parts->source};
}

}  // namespace orphan

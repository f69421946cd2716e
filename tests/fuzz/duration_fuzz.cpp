// A duration is refused in one printable line, or is in range and survives being written out.
// Sources: src/sys/duration.cpp src/sys/spelling.cpp src/sys/text.cpp
#include <cstdlib>

#include "orphan/sys/duration.h"
#include "orphan/sys/text.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace orphan;
  const auto parsed = parse_duration({reinterpret_cast<const char*>(data), size});
  if (!parsed) {
    if (printable(parsed.error().message) != parsed.error().message) std::abort();
    return 0;
  }
  if (*parsed < Duration(0) || *parsed > kMaxDuration) std::abort();
  const auto again = parse_duration(exact_duration(*parsed));
  if (!again || *again != *parsed) std::abort();
  return 0;
}

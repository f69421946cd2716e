// A request is refused in one printable line, or is complete and survives being written out.
// Sources: src/protocol/request.cpp src/protocol/reply_text.cpp src/model/json.cpp
// Sources: src/sys/clock.cpp src/sys/files.cpp src/sys/result.cpp src/sys/text.cpp
#include <cstdlib>

#include "orphan/protocol/reply_text.h"
#include "orphan/protocol/request.h"
#include "orphan/sys/text.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace orphan;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const auto request = parse_request(text);
  if (!request) {
    const std::string& message = request.error().message;
    const std::string reply = error_reply({message + std::string(text)});
    if (printable(message) != message || printable(reply) != reply) std::abort();
    return 0;
  }
  if (request->pid.value_or(1) < 1 || request->port.value_or(1) < 1) std::abort();
  if (request->verb == Verb::kReap && !request->pid && request->object.empty()) std::abort();
  const auto again = parse_request(format_request(*request));
  if (!again || *again != *request) std::abort();
  return 0;
}

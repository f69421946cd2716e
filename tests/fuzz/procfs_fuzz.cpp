// Sources: src/sys/procfs.cpp src/sys/files.cpp src/sys/result.cpp
// Sources: src/sys/proc_stat.cpp src/sys/clock.cpp
// Sources: src/sys/text.cpp src/sys/spelling.cpp src/kernel/opt_out.cpp

#include <cstdint>
#include <cstdlib>

#include "orphan/kernel/opt_out.h"
#include "orphan/sys/proc_stat.h"
#include "orphan/sys/procfs.h"
#include "orphan/sys/text.h"

namespace {

void require(bool condition) {
  if (!condition) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace orphan;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };

  for (const std::string& path : parse_cgroup_paths(text)) require(path[0] == '/' && has(path));
  require(!in_systemd_service(text) || has(".service"));
  require(!parse_stat(text) || has(") "));
  require(!parse_status(text) || has("Uid:"));
  require(!has_one_pid(text) || has("NSpid:"));
  require(!opts_out(text) || has("ORPHAND_KEEP=") || has("=dontKillMe") ||
          has("RUNNER_TRACKING_ID="));

  const std::string shown = printable(join_command(split_command(text)));
  for (const unsigned char c : shown) require(c >= ' ' && c != 0x7f);
  require(printable(shown) == shown && valid_utf8(shown) == shown);
  return 0;
}

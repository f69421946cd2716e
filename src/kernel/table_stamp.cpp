#include "orphan/kernel/table_stamp.h"

#include <fmt/format.h>

#include "orphan/sys/files.h"

namespace orphan {
namespace {

std::string path_in(const std::string& state_dir) {
  return state_dir + "/table";
}

// The file is one line: this, and then the map's id.
std::string scope_of(const TableStamp& stamp) {
  const auto boot = read_file("/proc/sys/kernel/random/boot_id", 36);
  return fmt::format("orphand-table-1 {} {} {} ", boot ? *boot : "unknown", stamp.pid_namespace,
                     stamp.init_start_ns);
}

std::string line_of(const TableStamp& stamp) {
  return fmt::format("{}{}\n", scope_of(stamp), stamp.map_id);
}

}  // namespace

Result<> TableStamp::save(const std::string& state_dir) const {
  const auto saved = read_file(path_in(state_dir), 256);
  if (saved && *saved == line_of(*this)) return {};
  return replace_file(path_in(state_dir), line_of(*this));
}

bool TableStamp::is_superseded(const std::string& state_dir) const {
  const auto saved = read_file(path_in(state_dir), 256);
  return saved && saved->starts_with(scope_of(*this)) && *saved != line_of(*this);
}

}  // namespace orphan

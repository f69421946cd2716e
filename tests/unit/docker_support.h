// Process records and configurations for the Docker tests.
#pragma once

#include <algorithm>
#include <stdexcept>

#include "orphan/config/load.h"
#include "orphan/model/process.h"

namespace orphan::docker {

constexpr int kExit1 = 1 << 8;
constexpr uid_t kUser = 1000;

inline Process running(ProcessId id, std::string line) {
  Process process{};
  process.id = id;
  process.pid = id;
  process.flags = ORPHAN_EXECED;
  process.uid = process.parent_uid = kUser;
  std::replace(line.begin(), line.end(), ' ', '\0');
  process.command_length = line.copy(process.command, sizeof(process.command));
  return process;
}

inline Process ended(Process process, int status, BootTime at = BootClock::now()) {
  process.status = status;
  process.end_ns = at.time_since_epoch().count();
  return process;
}

inline Process declared(Process process) {
  process.run = 1;
  process.run_uid = process.uid;
  return process;
}

inline Config configured(const std::string& text) {
  auto config = parse_config(text);
  if (!config) throw std::runtime_error(config.error().message);
  return *config;
}

constexpr const char* kRemoveRule = R"(
[[rule]]
name = "tests"
root = "tests*"
containers = "remove"
)";

}  // namespace orphan::docker

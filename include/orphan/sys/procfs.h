// Parsers for the /proc files that orphand reads. Their input is untrusted.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

namespace orphan {

// The distinct paths in /proc/PID/cgroup.
std::vector<std::string> parse_cgroup_paths(std::string_view cgroups);

// Whether the innermost systemd unit in /proc/PID/cgroup is a service.
bool in_systemd_service(std::string_view cgroups);

// Whether /proc/PID/status gives the process just one pid, as it does in that /proc's own
// namespace.
bool has_one_pid(std::string_view status);

// Whether the process exists and is in this process's own PID namespace.
bool shares_pid_namespace(pid_t pid);

}  // namespace orphan

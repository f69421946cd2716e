#include "diagnosis.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <linux/capability.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>

#include "orphan/config/load.h"
#include "orphan/view/mode.h"

namespace orphan::ctl {
namespace {

constexpr Level kOk = Level::kOk;
constexpr Level kWarning = Level::kWarning;
constexpr Level kFailure = Level::kFailure;

Check check_kernel(const Machine& machine, bool daemon_runs) {
  char* rest = nullptr;
  const int64_t major = std::strtol(machine.release.c_str(), &rest, 10);
  const int64_t minor = *rest == '.' ? std::strtol(rest + 1, nullptr, 10) : 0;
  const std::string name = "Linux " + machine.release;
  if (major * 1000 + minor >= 6001) return {"kernel", kOk, name};
  return {"kernel", daemon_runs ? kWarning : kFailure, name + " is older than 6.1",
          "Boot Linux 6.1 or later, or run orphand --user."};
}

Check check_btf(const Machine& machine) {
  if (machine.has_btf) return {"btf", kOk, "the kernel describes its types"};
  return {"btf", kFailure, "/sys/kernel/btf/vmlinux is missing",
          "Boot a kernel built with CONFIG_DEBUG_INFO_BTF=y. In a container, mount /sys."};
}

Check check_lockdown(const Machine& machine) {
  if (machine.lockdown != "confidentiality") {
    return {"lockdown", kOk, machine.lockdown.empty() ? "not reported" : machine.lockdown};
  }
  return {"lockdown", kFailure, "confidentiality mode stops BPF from reading kernel memory",
          "Boot with lockdown=integrity."};
}

Check check_bpffs(const Machine& machine, const Result<Status>& status) {
  const Folder& pins = machine.pins;
  if (status && status->pinned) return {"bpffs", kOk, "the maps are pinned"};
  if (!status && pins.on_bpffs && !pins.read_only)
    return {"bpffs", kOk, pins.path + " is on bpffs"};
  return {
      "bpffs", kWarning,
      (status ? "the maps are not pinned" : pins.path + " is not on a writable bpffs") +
          ", so a restart of orphand forgets who launched what",
      "Run `mount -t bpf bpf /sys/fs/bpf`, or point --pin-dir at a bpffs, and restart orphand."};
}

Check check_privileges(const Machine& machine, bool daemon_runs) {
  if (daemon_runs) return {"privileges", kOk, "orphand has loaded its programs"};
  if (machine.in_user_namespace) {
    return {"privileges", kFailure, "this is a user namespace, where BPF cannot be loaded",
            "Run orphand on the host, or `orphand --user` here."};
  }
  const auto has = [&](int capability) { return (machine.capabilities >> capability & 1) != 0; };
  std::vector<std::string_view> missing;
  if (!has(CAP_BPF) && !has(CAP_SYS_ADMIN)) missing.emplace_back("CAP_BPF");
  if (!has(CAP_PERFMON) && !has(CAP_SYS_ADMIN)) missing.emplace_back("CAP_PERFMON");
  if (!has(CAP_KILL)) missing.emplace_back("CAP_KILL");
  if (!has(CAP_SYS_PTRACE)) missing.emplace_back("CAP_SYS_PTRACE");
  if (missing.empty()) return {"privileges", kOk, "orphand could be started from here"};
  const std::string detail = fmt::format("this process lacks {}", fmt::join(missing, ", "));
  if (machine.uid != 0) {
    return {"privileges", kWarning, detail, "Start orphand as root, or run `orphand --user`."};
  }
  return {"privileges", kFailure, detail,
          "Add those capabilities to the container or the service."};
}

Check check_config(const Result<Config>& config, const Machine& machine) {
  if (!config && config.error().code == EACCES && machine.uid != 0) {
    return {"config", kWarning, config.error().message, "Run `orphanctl doctor` as root."};
  }
  if (!config) {
    return {"config", kFailure, config.error().message,
            "Correct the file: orphand will neither start nor reload with it."};
  }
  if (config->files.empty()) return {"config", kOk, "there is no file, so the defaults apply"};
  const auto own = std::count_if(config->rules.begin(), config->rules.end(),
                                 [](const Rule& rule) { return !rule.builtin; });
  return {"config", kOk,
          fmt::format("{}: valid, with {}; mode {}", fmt::join(config->files, ", "),
                      cli::count_of(own, "rule", "rules"), configured_mode(*config).text())};
}

// The daemon may have read other files than these, or these before they were edited.
void check_slips(const Result<Config>& config, const Result<Status>& status,
                 std::vector<Check>& checks) {
  const auto add = [&](const ConfigWarning& warning, std::string_view whose) {
    std::string cure = warning.cure + '.';
    cure[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(cure[0])));
    checks.push_back(
        {"slip", kWarning, fmt::format("{}{}: {}", warning.where, whose, warning.problem), cure});
  };
  const std::vector<ConfigWarning> none;
  const std::vector<ConfigWarning>& in_files = config ? config->warnings : none;
  for (const ConfigWarning& warning : in_files) add(warning, "");
  for (const ConfigWarning& warning : status ? status->config_warnings : none) {
    const auto same = [&](const ConfigWarning& other) {
      return other.problem == warning.problem && warning.where.ends_with(other.where);
    };
    if (std::ranges::none_of(in_files, same)) add(warning, ", as orphand last read it");
  }
}

Check check_state(const Folder& state, const Result<Config>& config) {
  const auto found = [&](Level level, std::string_view what, std::string cure = "") {
    return Check{"state", level, fmt::format("{} {}", state.path, what), std::move(cure)};
  };
  const std::string elsewhere = "or give orphand another --state-dir.";
  if (state.error == EACCES) {
    return found(kWarning, "cannot be examined by this user", "Run `orphanctl doctor` as root.");
  }
  if (state.error != ENOENT && !S_ISDIR(state.mode)) {
    return found(kFailure, "is not a folder", "Remove what is in the way, " + elsewhere);
  }
  if (state.read_only) {
    return found(kFailure, "is on a read-only file system", "Remount it, " + elsewhere);
  }
  if (state.free_bytes < (config ? *config : Config{}).history_max_bytes) {
    return found(kWarning, fmt::format("has only {} free", format_bytes(state.free_bytes)),
                 "Free some space, or lower history_max_bytes.");
  }
  if (state.error == ENOENT) return found(kOk, "does not exist; orphand creates its own");
  if ((state.mode & 077) != 0) {
    return found(kWarning, "is open to other users, and holds everybody's command lines",
                 fmt::format("Run `chmod 700 {}`.", state.path));
  }
  return found(kOk, fmt::format("has {} free", format_bytes(state.free_bytes)));
}

Check check_daemon(const Result<Status>& status) {
  if (status) {
    const std::string& version = status->version;
    if (version == ORPHAND_VERSION) return {"daemon", kOk, "orphand " + version + " is tracking"};
    return {"daemon", kWarning,
            fmt::format("orphand is {} and orphanctl is {}", version, ORPHAND_VERSION),
            "Run `systemctl restart orphand` to finish the upgrade."};
  }
  // The client's message has a cure of its own, in brackets.
  const Error& error = status.error();
  const std::string cause = error.message.substr(0, error.message.rfind(" ("));
  if (error.code == ENOENT || error.code == ECONNREFUSED) {
    return {"daemon", kWarning, cause,
            "Run `systemctl start orphand`, or name its socket with --socket."};
  }
  return {"daemon", kFailure, cause, "See `systemctl status orphand` and `journalctl -u orphand`."};
}

Check check_mode(const Status& status, WallTime now) {
  const std::string& mode = status.mode;
  if (mode == "dry-run" && status.configured.reaps_some()) {
    return {"mode", kWarning, cli::describe_mode(status, now),
            "To reap nothing, take dry_run = false out of each such rule. To reap all leaks, set "
            "it above the first [[rule]]. Then run `orphanctl reload`."};
  }
  if (mode == "dry-run") {
    return {"mode", kWarning, "this is a dry run, so nothing is reaped",
            "Review `orphanctl top`, then set dry_run = false and run `orphanctl reload`. If "
            "orphand was given --dry-run, restart it with --no-dry-run instead."};
  }
  if (mode == "paused") {
    return {"mode", kWarning, cli::describe_mode(status, now), "Run `orphanctl resume`."};
  }
  return {"mode", kOk, cli::describe_mode(status, now)};
}

// A full ring is left out: the daemon then scans the maps, and nothing is lost.
Check check_events(const Status& status) {
  const uint64_t no_room = status.losses.map_full + status.losses.over_quota;
  const uint64_t lost = no_room + status.losses.missed_events;
  if (lost == 0) return {"events", kOk, "none lost"};
  return {"events", kWarning,
          fmt::format("{} lost; the processes concerned are spared as unknown", lost),
          no_room > 0 ? "Raise max_processes and restart orphand: the map, or one user's share of "
                        "it, was full."
                      : "The kernel skipped them under load, and orphand has caught up. Look for "
                        "leaks with `orphanctl list --reason unknown`."};
}

Check check_map(const Status& status) {
  const uint64_t entries = status.entries;
  const uint64_t capacity = status.capacity;
  const std::string detail = fmt::format("{} of {} entries in use", entries, capacity);
  if (entries * 10 <= capacity * 8) return {"map", kOk, detail};
  return {"map", kWarning, detail, "Raise max_processes and restart orphand."};
}

void check_faults(const Status& status, std::vector<Check>& checks) {
  if (const uint64_t stuck = status.stuck; stuck > 0) {
    checks.push_back({"stuck", kWarning, cli::count_of(stuck, "process", "processes"),
                      fmt::format("Run `orphanctl list --state stuck`. {}", cli::kStuckCure)});
  }
  if (const uint64_t errors = status.history_write_errors; errors > 0) {
    checks.push_back({"history", kWarning, cli::count_of(errors, "write failed", "writes failed"),
                      "Free some space in the state folder. The log still has every reap."});
  }
  if (status.reload_error) {
    checks.push_back({"reload", kFailure, *status.reload_error,
                      "The old configuration is still in force. Correct the file and run "
                      "`orphanctl reload`."});
  }
  for (const auto& [name, feature] : status.features) {
    const std::string& state = feature.state;
    const std::string& detail = feature.detail;
    Check check{name, kOk, detail.empty() ? state : fmt::format("{}: {}", state, detail)};
    if (state == "failed") {
      check.level = kWarning;
      check.cure = name == "docker" ? R"(Remove that cause, or set docker_socket = "".)"
                                    : "Remove that cause; `journalctl -u orphand` has more.";
    }
    checks.push_back(std::move(check));
  }
}

}  // namespace

bool is_users_daemon(const Result<Status>& status) {
  return status && status->features.contains("user");
}

std::vector<Check> diagnose(const Machine& machine, const Result<Config>& config,
                            const Result<Status>& status, WallTime now) {
  const bool runs = static_cast<bool>(status);
  const bool uses_bpf = !is_users_daemon(status);
  std::vector<Check> checks;
  if (uses_bpf) {
    checks = {check_kernel(machine, runs), check_btf(machine), check_lockdown(machine),
              check_bpffs(machine, status), check_privileges(machine, runs)};
  }
  checks.push_back(check_config(config, machine));
  check_slips(config, status, checks);
  if (uses_bpf) checks.push_back(check_state(machine.state, config));
  checks.push_back(check_daemon(status));
  if (!runs) return checks;
  checks.push_back(check_mode(*status, now));
  if (uses_bpf) checks.insert(checks.end(), {check_events(*status), check_map(*status)});
  check_faults(*status, checks);
  return checks;
}

}  // namespace orphan::ctl

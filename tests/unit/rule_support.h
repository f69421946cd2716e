// Helpers for the tests of configuration and rules.
#pragma once

#include <algorithm>
#include <stdexcept>

#include "orphan/config/load.h"
#include "orphan/rules/rules.h"

namespace orphan::test {

inline Config loaded(Result<Config> config) {
  if (!config) throw std::runtime_error(config.error().message);
  return std::move(*config);
}

inline std::string error_of(const Result<Config>& config) {
  return config ? "no error" : config.error().message;
}

// Arguments are separated by spaces. A title, which is one argument, is written "=title".
inline Command command_of(std::string line) {
  if (line.starts_with('=')) return {line.substr(1)};
  std::replace(line.begin(), line.end(), ' ', '\0');
  return split_command(line);
}

// Owns what a Subject points to.
struct RootAndOrphan {
  std::string root = "tool run";
  std::string orphan = "helper serve";
  Ending ending{.exit_code = 1, .signal = {}};
  bool cut = false;
  uid_t uid = 1000;
  std::vector<std::string> cgroups = {"/", "/ci.slice/job-7.scope"};
  const Workload* workload = nullptr;
  std::vector<Enclosing> enclosing = {};
  bool execed = true;
  bool inherited_stdout = false;
  bool under_run = false;
  const Facts* holder = nullptr;

  template <typename Function>
  auto ask(Function function, const Config& config) const {
    const Command root_command = command_of(root);
    const Command command = command_of(orphan);
    return function(config, Subject{root_command, cut, ending, command, uid, cgroups, workload,
                                    [this] { return std::span<const Enclosing>(enclosing); }, false,
                                    execed, inherited_stdout, under_run, holder});
  }
  Ruling under(const Config& config) const { return ask(apply_rules, config); }
  // The name of the rule that decides; empty if there is none.
  std::string rule(const Config& config) const {
    const Rule* found = under(config).rule;
    return found ? found->name : "";
  }
};

inline Ending exited(int code) {
  return {.exit_code = code, .signal = {}};
}
inline Ending killed(int signal) {
  return {.exit_code = {}, .signal = signal};
}

}  // namespace orphan::test

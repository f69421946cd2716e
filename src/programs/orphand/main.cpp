#include <fmt/format.h>
#include <fmt/ranges.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <exception>

#include "daemon.h"
#include "options.h"
#include "orphan/kernel/host.h"
#include "orphan/kube/uninstall.h"
#include "orphan/sys/log.h"
#include "orphan/sys/text.h"
#include "user_daemon.h"

namespace orphan {
namespace {

// Enough to outrun a session that forks without end. It needs CAP_SYS_NICE, and is not essential.
constexpr int kNiceness = -10;
// Blocks of this size go back to the kernel when they are freed. Left to itself, malloc raises the
// limit, and each thread then keeps the memory of the largest session that it has collected.
constexpr int kReturnedBlockBytes = 1 << 20;

Result<> check_config(const Options& options) {
  Result<Config> config = load_config(options);
  // What the daemon would make of it, if its state can be read from here.
  if (config && ::access(options.state_dir.c_str(), R_OK | X_OK) == 0) {
    config = DryRuns(options.state_dir + "/dry-runs").continued(std::move(*config));
  }
  if (!config) return config.error();
  log_warnings(*config);
  const auto own = std::count_if(config->rules.begin(), config->rules.end(),
                                 [](const Rule& rule) { return !rule.builtin; });
  const std::string files = fmt::format("{}", fmt::join(config->files, ", "));
  fmt::print("The configuration is valid: {}; {} of your rules and {} built-in.\n",
             files.empty() ? "no file, so the defaults" : printable(files), own,
             config->rules.size() - own);
  fmt::print("Mode: {}\n", configured_mode(*config).text());
  return {};
}

Result<> unpin(const std::string& pin_dir) {
  const Result<UniqueFd> claim = claim_pid_namespace();
  if (!claim) return claim.error();
  const Result<size_t> removed = Pins::remove_unused(pin_dir);
  if (!removed) return removed.error();
  fmt::print("{} {}.\n", *removed == 0 ? "There were no pins in" : "Removed the pins in",
             printable(pin_dir));
  return {};
}

Result<> serve(const Options& options) {
  Result<Config> config = load_config(options);
  if (!config) return config.error();
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  ::mallopt(M_MMAP_THRESHOLD, kReturnedBlockBytes);
  std::unique_ptr<DaemonBase> daemon;
  if (options.user) {
    daemon = std::make_unique<UserDaemon>(options, std::move(*config));
  } else {
    if (::getpriority(PRIO_PROCESS, 0) == 0) ::setpriority(PRIO_PROCESS, 0, kNiceness);
    daemon = std::make_unique<Daemon>(options, std::move(*config));
  }
  if (auto started = daemon->start(); !started) return started;
  return daemon->run();
}

// An upgrade keeps the pins for the next pod. After an uninstall no pod comes to remove them.
Result<> serve_and_leave(const Options& options) {
  if (auto served = serve(options); !served) return served;
  return !options.user && kube::was_uninstalled() ? unpin(options.pin_dir) : Result<>();
}

int run(int argc, char** argv) {
  const std::variant<Options, int> parsed = parse_options(argc, argv);
  if (const int* status = std::get_if<int>(&parsed)) return *status;
  const auto& options = std::get<Options>(parsed);
  log::use_journal(log::send_to_journal);
  const log::BackgroundWriter log_writer;
  const Result<> result = options.check_config ? check_config(options)
                          : options.unpin      ? unpin(options.pin_dir)
                                               : serve_and_leave(options);
  if (!result) log::error("{}", result.error().message);
  return result ? 0 : 1;
}

}  // namespace
}  // namespace orphan

int main(int argc, char** argv) {
  try {
    return orphan::run(argc, argv);
  } catch (const std::exception& failure) {
    orphan::log::write(orphan::log::Level::kError, failure.what());
    return 1;
  }
}

#include "keys.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <type_traits>

#include "orphan/sys/duration.h"
#include "orphan/sys/signals.h"
#include "orphan/sys/spelling.h"
#include "slips.h"

namespace orphan {
namespace {

using namespace std::string_view_literals;

// In the order of the enumerators.
template <typename Enum>
constexpr auto kNames = nullptr;
template <>
constexpr auto kNames<Policy> = kPolicyNames;
template <>
constexpr auto kNames<Trigger> = std::array{"failure"sv, "signal"sv, "any-exit"sv};
template <>
constexpr auto kNames<Action> = std::array{"reap"sv, "report"sv, "keep"sv};
template <>
constexpr auto kNames<ContainerAction> = std::array{"list"sv, "remove"sv};
template <>
constexpr auto kNames<CountedUse> = std::array{"all"sv, "all-but-files"sv, "clients"sv};
template <>
constexpr auto kNames<Scope> = std::array{"all"sv, "pods"sv};

template <typename Enum>
Result<Enum> read_choice(const Written& value) {
  const auto index = read_one_of(value, kNames<Enum>);
  if (!index) return index.error();
  return static_cast<Enum>(*index);
}

// The nearest spelling of "spare" is "reap", so here the meaning of a word counts, and "reap" is
// offered only for one that plainly asks for it.
Result<Action> read_action(const Written& value) {
  auto action = read_choice<Action>(value);
  if (action) return action;
  const std::string word = lower_case(trim(value.text));
  const auto& names = kNames<Action>;
  const std::optional<Action> meant = action_meant(value.text);
  const std::string_view name =
      meant ? names.at(static_cast<size_t>(*meant)) : nearest(word, names);
  const bool likely = meant || word.starts_with(name.substr(0, name == "keep" ? 1 : 3));
  return Error{fmt::format("{} is not one of {}; {}", in_quotes(value.text), fmt::join(names, ", "),
                           likely ? "did you mean " + in_quotes(name) + "?"
                                  : R"("keep" spares a process, and "report" only lists it)")};
}

Result<Policy> read_policy(const Written& value) {
  auto policy = read_choice<Policy>(value);
  if (policy || action_meant(value.text).value_or(Action::kReap) == Action::kReap) return policy;
  return Error{fmt::format(
      R"({} is not one of {}, which all reap; write dry_run = true, or action = "keep" in a rule)",
      in_quotes(value.text), fmt::join(kPolicyNames, ", "))};
}

template <typename T>
Shown show(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return std::string(kNames<T>.at(static_cast<size_t>(value)));
  } else if constexpr (std::is_same_v<T, Duration>) {
    return exact_duration(value);
  } else if constexpr (std::is_same_v<T, int>) {
    return signal_name(value);
  } else if constexpr (std::is_same_v<T, uint32_t> || std::is_same_v<T, uint64_t>) {
    return static_cast<int64_t>(value);
  } else if constexpr (std::is_same_v<T, std::vector<Reason>>) {
    std::vector<std::string> names;
    names.reserve(value.size());
    for (const Reason mark : value) names.emplace_back(reason_name(mark));
    return names;
  } else if constexpr (std::is_same_v<T, std::vector<uid_t>> ||
                       std::is_same_v<T, std::vector<uint16_t>>) {
    if (value.size() == 1) return static_cast<int64_t>(value[0]);
    return std::vector<int64_t>(value.begin(), value.end());
  } else if constexpr (std::is_same_v<T, Groups>) {
    return value.names;
  } else {
    return value;
  }
}

template <typename T>
Shown show(const std::optional<T>& value) {
  return value ? show(*value) : Shown();
}

// A top-level key lives in the Config itself or in its default Treatment.
template <typename Target, typename Owner, typename T>
auto& field(Target& target, T Owner::*member) {
  if constexpr (std::is_same_v<Owner, Treatment>) {
    return target.defaults.*member;
  } else {
    return target.*member;
  }
}

template <typename Target, typename Member, typename T>
Key<Target> key(std::string_view name, Member member, Result<T> (*read)(const Written&),
                std::string_view type = "", std::string_view help = "") {
  return {name, type, help,
          [member, read](Target& target, const Written& written) -> Result<> {
            auto value = read(written);
            if (!value) return value.error();
            field(target, member) = std::move(*value);
            return {};
          },
          [member](const Target& target) { return show(field(target, member)); }};
}

Result<uint32_t> read_rate(const Written& value) {
  return read_count(value, 0, 1'000'000'000);
}

Result<uint32_t> read_capacity(const Written& value) {
  return read_count(value, 16, 4'194'304);  // The kernel's PID_MAX_LIMIT.
}

Result<Duration> read_age(const Written& value) {
  auto age = read_duration(value);
  if (age && *age == Duration(0)) {
    return Error{"0 would reap a process as it starts; leave the key out for no limit"};
  }
  return age;
}

// An empty list in a rule would look like a key that was never given, and match everything.
Result<Globs> read_patterns(const Written& value) {
  auto patterns = read_globs(value);
  if (patterns && patterns->empty()) return Error{"the list is empty; give a pattern"};
  return patterns;
}

Result<Globs> read_programs(const Written& value) {
  auto patterns = read_patterns(value);
  if (!patterns) return patterns;
  for (const std::string& pattern : *patterns) {
    if (pattern.find('/') == std::string::npos) continue;
    return Error{in_quotes(pattern) +
                 " can never match a name, which has no slash; `process` and `root` match paths"};
  }
  return patterns;
}

Result<Globs> read_cgroups(const Written& value) {
  auto patterns = read_patterns(value);
  if (!patterns) return patterns;
  for (const std::string& pattern : *patterns) {
    if (pattern.find_first_of("/*?[\\") == 0 && !pattern.starts_with("/sys/fs/cgroup")) continue;
    return Error{in_quotes(pattern) + " can never match; write the path as in /proc/PID/cgroup," +
                 R"( such as "/system.slice/ci.service" or "*/ci.service")"};
  }
  return patterns;
}

Result<Globs> read_paths(const Written& value) {
  auto patterns = read_patterns(value);
  if (!patterns) return patterns;
  for (const std::string& pattern : *patterns) {
    // A leading ~ or $ gets a message of its own, as a slip.
    if (pattern.find_first_of("/*?[\\~$") == 0) continue;
    return Error{in_quotes(pattern) + " can never match; write the full path, or begin it with */"};
  }
  return patterns;
}

Result<std::vector<uint16_t>> read_ports(const Written& value) {
  std::vector<uint16_t> ports;
  for (const std::string& item :
       value.form == Written::Form::kList ? value.items : std::vector{value.text}) {
    const Result<uint32_t> port = read_count({Written::Form::kText, item, {}}, 1, UINT16_MAX);
    if (!port) return Error{port.error().message + "; for several, write a list, as in [80, 443]"};
    ports.push_back(*port);
  }
  if (ports.empty()) return Error{"the list is empty; give a port"};
  std::ranges::sort(ports);
  return ports;
}

}  // namespace

std::span<const Key<Config>> config_keys() {
  using C = Config;
  using T = Treatment;
  static const std::vector<Key<C>> keys{
      key<C>("policy", &T::policy, read_policy, "POLICY",
             "careful, standard, thorough or everything"),
      key<C>("dry_run", &T::dry_run, read_bool, "BOOL", "Only report what would be reaped"),
      key<C>("linger", &T::linger, read_duration, "DURATION",
             "Wait after a failure before judging"),
      key<C>("wind_down", &T::wind_down, read_duration, "DURATION",
             "Wait for an orphan that is already finishing"),
      key<C>("patience", &T::patience, read_duration, "DURATION",
             "Wait for an idle orphan that may still be wanted"),
      key<C>("horizon", &T::horizon, read_duration, "DURATION",
             "Wait for an orphan's timer that is due this soon"),
      key<C>("grace", &T::grace, read_duration, "DURATION", "Wait from the signal to SIGKILL"),
      key<C>("signal", &T::signal, read_signal, "SIGNAL", "The first signal to send"),
      key<C>("splay", &T::splay, read_duration, "DURATION", "Longest random extra wait"),
      key<C>("stale_after", &C::stale_after, read_duration, "DURATION",
             "Only list a failure learnt of later than this"),
      key<C>("max_reaps_per_minute", &C::max_reaps_per_minute, read_rate, "N",
             "Sessions for each uid; 0 is no limit"),
      key<C>("max_processes", &C::max_processes, read_capacity, "N",
             "Processes that can be tracked at once"),
      key<C>("disable_rules", &C::disable_rules, read_list, "LIST", "Built-in rules to turn off"),
      key<C>("notify", &C::notify, read_bool, "BOOL", "Tell a reaped process's terminal"),
      key<C>("record_arguments", &C::record_arguments, read_bool, "BOOL",
             "Store and log arguments, not only program names"),
      key<C>("history_max_bytes", &C::history_max_bytes, read_size, "SIZE",
             "Disk space for the history"),
      key<C>("metrics_listen", &C::metrics_listen, read_address, "HOST:PORT",
             "Serve metrics and health checks here"),
      key<C>("docker_socket", &C::docker_socket, read_socket, "PATH",
             "Docker's socket; empty is off"),
      key<C>("kubernetes_node", &C::kubernetes_node, read_line, "NAME",
             "Watch the pods of this Kubernetes node"),
      key<C>("scope", &C::scope, read_choice<Scope>, "SCOPE", "Where to act: all or pods"),
      key<C>("exclude_namespaces", &C::exclude_namespaces, read_globs, "LIST",
             "Kubernetes namespaces to leave alone"),
      key<C>("kubernetes_events", &C::kubernetes_events, read_bool, "BOOL",
             "Post an Event on the pod for each reap"),
  };
  return keys;
}

std::span<const Key<Rule>> rule_keys() {
  using R = Rule;
  static const std::vector<Key<R>> keys{
      key<R>("name", &R::name, read_line),
      key<R>("reason", &R::reason, read_line),
      key<R>("root_program", &R::root_program, read_programs, "LIST"),
      key<R>("root_subcommand", &R::root_subcommand, read_patterns, "LIST"),
      key<R>("root", &R::root, read_patterns, "LIST"),
      key<R>("program", &R::program, read_programs, "LIST"),
      key<R>("subcommand", &R::subcommand, read_patterns, "LIST"),
      key<R>("process", &R::process, read_patterns, "LIST"),
      key<R>("except", &R::except, read_patterns, "LIST"),
      key<R>("execed", &R::execed, read_bool),
      key<R>("inherited_stdout", &R::inherited_stdout, read_bool),
      key<R>("user", &R::user, read_users, "IDS"),
      key<R>("group", &R::group, read_groups, "IDS"),
      key<R>("cgroup", &R::cgroup, read_cgroups, "LIST"),
      key<R>("namespace", &R::pod_namespace, read_patterns, "LIST"),
      key<R>("pod", &R::pod, read_patterns, "LIST"),
      key<R>("container", &R::container, read_patterns, "LIST"),
      key<R>("cwd", &R::cwd, read_paths, "LIST"),
      key<R>("port", &R::port, read_ports, "IDS"),
      key<R>("device", &R::device, read_paths, "LIST"),
      key<R>("on", &R::on, read_choice<Trigger>),
      key<R>("action", &R::action, read_action),
      key<R>("policy", &R::policy, read_policy),
      key<R>("thorough", &R::thorough, read_bool),
      key<R>("shared", &R::shared, read_bool),
      key<R>("ignore_marks", &R::ignore_marks, read_marks, "LIST"),
      key<R>("watch_children", &R::watch_children, read_bool),
      key<R>("counts_as_use", &R::counts_as_use, read_choice<CountedUse>),
      key<R>("dry_run", &R::dry_run, read_bool),
      key<R>("linger", &R::linger, read_duration),
      key<R>("wind_down", &R::wind_down, read_duration),
      key<R>("patience", &R::patience, read_duration),
      key<R>("horizon", &R::horizon, read_duration),
      key<R>("grace", &R::grace, read_duration),
      key<R>("signal", &R::signal, read_signal),
      key<R>("splay", &R::splay, read_duration),
      key<R>("max_age", &R::max_age, read_age),
      key<R>("containers", &R::containers, read_choice<ContainerAction>),
  };
  return keys;
}

}  // namespace orphan

#include "orphan/kube/cgroup.h"

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

namespace orphan::kube {
namespace {

using Kind = Location::Kind;
using Path = std::span<const std::string_view>;

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const size_t end = std::min(text.find(separator), text.size());
    if (end > 0) parts.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

bool drop_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool drop_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

bool is_hex(std::string_view text) {
  return text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

// A UUID, in which systemd's names have underscores, or the hash that stands for a static pod.
std::optional<std::string> parse_uid(std::string_view text, char dash) {
  std::string uid(text);
  if (text.size() == 32) return is_hex(text) ? std::optional(uid) : std::nullopt;
  if (text.size() != 36) return std::nullopt;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool at_dash = i == 8 || i == 13 || i == 18 || i == 23;
    if (at_dash ? text[i] != dash : !is_hex(text.substr(i, 1))) return std::nullopt;
    if (at_dash) uid[i] = '-';
  }
  return uid;
}

// crio-conmon-ID.scope is left out on purpose: it holds the monitor, not the container.
std::optional<std::string_view> parse_container(std::string_view name) {
  drop_suffix(name, ".scope");
  for (const std::string_view runtime : {"cri-containerd-", "crio-", "docker-"}) {
    if (drop_prefix(name, runtime)) break;
  }
  if (name.size() != 64 || !is_hex(name)) return std::nullopt;
  return name;
}

// The part of [PARENT-]kubepods[-REST].slice after "kubepods".
std::optional<std::string_view> parse_slice(std::string_view name) {
  constexpr std::string_view kPods = "kubepods";
  if (!drop_suffix(name, ".slice")) return std::nullopt;
  const size_t at = name.rfind(kPods);
  if (at == std::string_view::npos || (at > 0 && name[at - 1] != '-')) return std::nullopt;
  name.remove_prefix(at + kPods.size());
  if (!name.empty() && name[0] != '-') return std::nullopt;
  return name;
}

std::optional<std::string> systemd_pod(std::string_view name) {
  auto rest = parse_slice(name);
  if (!rest) return std::nullopt;
  if (!drop_prefix(*rest, "-burstable")) drop_prefix(*rest, "-besteffort");
  return drop_prefix(*rest, "-pod") ? parse_uid(*rest, '_') : std::nullopt;
}

// The UID of kubepods/[QOS/]podUID, where a reader in a pod sees ".." for the part that they share.
std::optional<std::string_view> cgroupfs_pod(Path path, size_t at) {
  std::string_view name = path[at];
  if (!drop_prefix(name, "pod")) return std::nullopt;
  if (at > 0 && (path[at - 1] == "burstable" || path[at - 1] == "besteffort")) --at;
  if (at == 0 || (path[at - 1] != "kubepods" && path[at - 1] != "..")) return std::nullopt;
  return name;
}

// Also true of a pod whose uid has no form that we know: a static pod's manifest can choose any.
bool among_pods(Path path) {
  for (size_t at = 0; at < path.size(); ++at) {
    if (path[at] == "kubepods" || parse_slice(path[at].substr(0, path[at].find(':')))) return true;
    if (cgroupfs_pod(path, at) && at + 1 < path.size() && parse_container(path[at + 1]))
      return true;
  }
  return false;
}

Location in_pod(std::string uid, std::string_view child) {
  const auto container = parse_container(child);
  if (!container) return {Kind::kRuntime, std::move(uid), {}};
  return {Kind::kContainer, std::move(uid), std::string(*container)};
}

// The innermost pod counts: a cluster can run inside another's container.
Location parse_path(Path path, std::string_view own_pod_uid) {
  for (size_t at = path.size(); at-- > 0;) {
    // A runtime that was given a slice but does not use systemd makes SLICE:RUNTIME:ID.
    const std::string_view name = path[at].substr(0, path[at].find(':'));
    auto uid = systemd_pod(name);
    if (uid && name != path[at]) {
      return in_pod(std::move(*uid), path[at].substr(path[at].rfind(':') + 1));
    }
    if (const auto text = cgroupfs_pod(path, at)) uid = parse_uid(*text, '-');
    if (uid) return in_pod(std::move(*uid), at + 1 < path.size() ? path[at + 1] : "");
  }
  if (among_pods(path)) return {Kind::kRuntime, {}, {}};
  // Another container of the reader's pod is one level up, or two since crun adds a level.
  size_t up = 0;
  while (up < path.size() && path[up] == "..") ++up;
  if (!own_pod_uid.empty() && (up == 1 || up == 2) && up < path.size() &&
      parse_container(path[up])) {
    return in_pod(std::string(own_pod_uid), path[up]);
  }
  return {Kind::kNode, {}, {}};
}

}  // namespace

Location parse_cgroups(std::string_view cgroups, std::string_view own_pod_uid) {
  Location best;
  bool outside_reader = false;
  for (std::string_view line : split(cgroups, '\n')) {
    // ID:CONTROLLERS:PATH, and the path may hold colons.
    const size_t first = line.find(':');
    const size_t second = first == std::string_view::npos ? first : line.find(':', first + 1);
    if (second == std::string_view::npos || !line.substr(second + 1).starts_with('/')) return {};
    line.remove_prefix(second + 1);
    drop_suffix(line, " (deleted)");
    const auto path = split(line, '/');
    outside_reader |= !path.empty() && path[0] == "..";

    // With cgroup v1 the runtime leaves some hierarchies alone, so the most specific one counts.
    Location found = parse_path(path, own_pod_uid);
    if (found.kind == Kind::kContainer && best.kind == Kind::kContainer && found != best) return {};
    if (found.kind > best.kind) best = std::move(found);
  }
  if (best.kind == Kind::kNode && !own_pod_uid.empty() && !outside_reader) {
    return {Kind::kOwnContainer, std::string(own_pod_uid), {}};
  }
  return best;
}

}  // namespace orphan::kube

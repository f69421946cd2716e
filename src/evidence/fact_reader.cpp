#include "orphan/evidence/fact_reader.h"
#include <fmt/format.h>
#include <unistd.h>
#include <cerrno>

#include "orphan/evidence/proc_waits.h"
#include "orphan/kernel/opt_out.h"
#include "orphan/sys/procfs.h"

namespace orphan {
namespace {

constexpr size_t kMaxEnvironmentBytes = size_t{8} << 20;  // More than exec accepts.
constexpr size_t kMaxMapsBytes = size_t{4} << 20;
constexpr size_t kMaxCgroupBytes = size_t{64} << 10;
// An argument takes some tens of bytes however short it is. Rules match the joined line, so past
// these many, in one command and in one call, the rest of a command is kept as one.
constexpr size_t kArgumentsApart = 2048;
constexpr size_t kArgumentsApartInAll = 262144;
constexpr size_t kArgumentsAlwaysApart = 16;
constexpr size_t kCachedCgroups = 1024;
constexpr Duration kCgroupCacheLife = std::chrono::minutes(1);

ProcReader::Request request(const Process& process, const char* file, size_t limit) {
  return {static_cast<pid_t>(process.pid), process.payer(), file, limit};
}

std::vector<ProcReader::Request> command_requests(std::span<const Process* const> processes) {
  std::vector<ProcReader::Request> requests;
  requests.reserve(processes.size());
  for (const Process* process : processes) {
    requests.push_back(request(*process, "cmdline", FactReader::kMaxCommandBytes));
  }
  return requests;
}

void lack(Facts& facts, const char* what, bool may_clear = true) {
  if (!facts.missing.empty() && !facts.may_clear) return;
  facts.missing = what;
  facts.may_clear = may_clear;
}

void add_command(const Process& process, std::optional<std::string> raw, Facts& facts,
                 size_t& arguments) {
  const bool plenty = arguments < kArgumentsApartInAll;
  if (raw) facts.command = split_command(*raw, plenty ? kArgumentsApart : kArgumentsAlwaysApart);
  arguments += facts.command.size();
  // /proc shows none once the leader has exited, though other threads run on.
  if (facts.command.empty()) facts.command = process.recorded_command();
  if (!raw) {
    lack(facts, "its command line could not be read in time");
  } else if (raw->size() >= FactReader::kMaxCommandBytes) {
    lack(facts, "its command line is too long to match against the rules", false);
  }
}

}  // namespace

std::vector<std::optional<Facts>> FactReader::for_judging(
    std::span<const Process* const> processes) {
  std::vector<std::optional<Facts>> all(processes.size());
  // If a pid is reused under these reads, the check before the signal refuses it.
  auto commands = reader_.read(
      command_requests(processes),
      [&] {
        for (size_t i = 0; i < all.size() && !late(); ++i)
          all[i] = inspector_.facts(*processes[i], deadline_);
      },
      deadline_);
  Places places;
  size_t arguments = 0;
  for (size_t i = 0; i < all.size(); ++i) {
    if (late()) all[i].reset();
    if (!all[i]) continue;
    add_command(*processes[i], std::move(commands[i]), *all[i], arguments);
    add_place(*processes[i], *all[i], places);
    add_environment(*processes[i], *all[i]);
    read_paths(static_cast<pid_t>(processes[i]->pid), *all[i]);
    read_script(*processes[i], reader_, *all[i], deadline_);
  }
  add_mappings(processes, all);
  return all;
}

// Only a second look can make anything of them, so they are read only for what is watched.
void FactReader::add_mappings(std::span<const Process* const> processes,
                              std::vector<std::optional<Facts>>& all) {
  constexpr size_t kAtOnce = 64;  // So that the reader's budget is enough.
  std::vector<size_t> watched;
  for (size_t i = 0; i < all.size(); ++i) {
    if (all[i] && all[i]->watched) watched.push_back(i);
  }
  for (size_t first = 0; first < watched.size() && !late(); first += kAtOnce) {
    const std::span some(&watched[first], std::min(kAtOnce, watched.size() - first));
    std::vector<ProcReader::Request> requests;
    for (const size_t i : some) requests.push_back(request(*processes[i], "maps", kMaxMapsBytes));
    const ProcReader::Contents texts = reader_.read(std::move(requests), {}, deadline_);
    for (size_t i = 0; i < some.size(); ++i) {
      Facts& facts = *all[some[i]];
      if (texts[i]) {
        add_mapped_files(*texts[i], facts);
      } else if (::access(fmt::format("/proc/{}", processes[some[i]]->pid).c_str(), F_OK) == 0 ||
                 errno != ENOENT) {
        // One that has ended since, as a loop's short commands do, maps nothing.
        facts.others.push_back({.kind = ORPHAN_FILE_MAPPED, .name = "what may be a file"});
      }
    }
  }
}

std::vector<std::optional<Inspector::QuickLook>> FactReader::for_showing(
    std::span<const Process* const> processes, Viewpoint from, BootTime deadline) {
  auto commands = reader_.read(command_requests(processes), {}, deadline);
  std::vector<std::optional<Inspector::QuickLook>> all(processes.size());
  Places places;
  size_t arguments = 0;
  for (size_t i = 0; i < all.size(); ++i) {
    all[i] = inspector_.quick_look(*processes[i], from);
    if (!all[i]) continue;
    add_command(*processes[i], std::move(commands[i]), all[i]->facts, arguments);
    add_place(*processes[i], all[i]->facts, places);
  }
  return all;
}

std::optional<Facts> FactReader::for_checking(const Process& process) {
  std::optional<Inspector::QuickLook> quick_look = inspector_.quick_look(process);
  if (!quick_look) return std::nullopt;
  Places places;
  add_place(process, quick_look->facts, places);
  return std::move(quick_look->facts);
}

void FactReader::add_place(const Process& process, Facts& facts, Places& places) {
  if (const auto known = places.find(facts.cgroup); known != places.end()) {
    facts.place = known->second;
    return;
  }
  const BootTime now = BootClock::now();
  if (cgroups_.size() >= kCachedCgroups || now - cgroups_since_ > kCgroupCacheLife) {
    cgroups_.clear();
    cgroups_since_ = now;
  }
  auto cached = cgroups_.find(facts.cgroup);
  if (cached == cgroups_.end()) {
    auto text = std::move(
        reader_.read({request(process, "cgroup", kMaxCgroupBytes)}, {}, deadline_).front());
    // The text stands for the id only if the process neither moved nor began to exit meanwhile.
    const auto after = inspector_.quick_look(process);
    if (!text || !after || after->facts.cgroup != facts.cgroup ||
        inspector_.presence(process) != ORPHAN_RUNNING) {
      return lack(facts, "its cgroup could not be read");
    }
    Cgroups found{*text, parse_cgroup_paths(*text), in_systemd_service(*text)};
    cached = cgroups_.emplace(facts.cgroup, std::move(found)).first;
  }
  const Cgroups& cgroups = cached->second;
  facts.place = std::make_shared<Place>(
      Place{cgroups.paths, cgroups.in_service, locator_.locate(cgroups.text)});
  places.emplace(facts.cgroup, facts.place);
}

void FactReader::add_environment(const Process& process, Facts& facts) {
  const bool too_long = process.has(ORPHAN_ENVIRONMENT_UNREAD);
  const bool unseen = process.has(ORPHAN_UNDESCRIBED) || process.has(ORPHAN_ADOPTED);
  if ((!too_long && !unseen) || process.has(ORPHAN_OPT_OUT)) return;
  const auto text =
      reader_.read({request(process, "environ", kMaxEnvironmentBytes)}, {}, deadline_).front();
  if (!text || (too_long && text->empty())) return lack(facts, "its environment could not be read");
  facts.opt_out = opts_out(*text);
}

}  // namespace orphan

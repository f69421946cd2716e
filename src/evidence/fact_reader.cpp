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

ProcReader::Request command_request(const Process& process) {
  return request(process, "cmdline", FactReader::kMaxCommandBytes);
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

void FactReader::for_judging(std::span<MemberEvidence* const> members) {
  std::vector<ProcReader::Request> requests;
  requests.reserve(members.size());
  for (const MemberEvidence* member : members) requests.push_back(command_request(member->process));
  const auto inspect_all = [&] {
    for (MemberEvidence* member : members) {
      member->facts = late() ? std::nullopt : inspector_.facts(member->process, deadline_);
      if (member->facts) read_paths(static_cast<pid_t>(member->process.pid), *member->facts);
    }
  };
  // If a pid is reused under these reads, the check before the signal refuses it.
  ProcReader::Contents commands = reader_.read(std::move(requests), inspect_all, deadline_);
  Places places;
  size_t arguments = 0;
  for (size_t i = 0; i < members.size(); ++i) {
    const Process& process = members[i]->process;
    std::optional<Facts>& facts = members[i]->facts;
    if (late()) facts.reset();
    if (!facts) continue;
    add_command(process, std::move(commands[i]), *facts, arguments);
    add_place(process, *facts, places);
    add_environment(process, *facts);
    read_script(process, reader_, *facts, deadline_);
  }
  add_mappings(members);
}

// Only a second look can make anything of them, so they are read only for what is watched.
void FactReader::add_mappings(std::span<MemberEvidence* const> members) {
  constexpr size_t kAtOnce = 64;  // So that the reader's budget is enough.
  std::vector<MemberEvidence*> watched;
  for (MemberEvidence* member : members) {
    if (member->facts && member->facts->watched) watched.push_back(member);
  }
  for (size_t first = 0; first < watched.size() && !late(); first += kAtOnce) {
    const std::span some(&watched[first], std::min(kAtOnce, watched.size() - first));
    std::vector<ProcReader::Request> requests;
    for (const MemberEvidence* member : some) {
      requests.push_back(request(member->process, "maps", kMaxMapsBytes));
    }
    const ProcReader::Contents texts = reader_.read(std::move(requests), {}, deadline_);
    for (size_t i = 0; i < some.size(); ++i) {
      Facts& facts = some[i]->facts.value();
      if (texts[i]) {
        add_mapped_files(*texts[i], facts);
      } else if (::access(fmt::format("/proc/{}", some[i]->process.pid).c_str(), F_OK) == 0 ||
                 errno != ENOENT) {
        // One that has ended since, as a loop's short commands do, maps nothing.
        facts.others.push_back({.kind = ORPHAN_FILE_MAPPED, .name = "what may be a file"});
      }
    }
  }
}

std::vector<std::optional<Inspector::QuickLook>> FactReader::for_showing(
    std::span<const Process* const> processes, Viewpoint from, BootTime deadline) {
  std::vector<ProcReader::Request> requests;
  requests.reserve(processes.size());
  for (const Process* process : processes) requests.push_back(command_request(*process));
  ProcReader::Contents commands = reader_.read(std::move(requests), {}, deadline);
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

// Gathers the facts of live processes, from the kernel side and from /proc.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "orphan/kernel/inspector.h"
#include "orphan/model/evidence.h"
#include "orphan/sys/proc_reader.h"

namespace orphan {

// For one thread at a time.
class FactReader {
 public:
  // A longer command line makes its process `unknown`, since a keep rule might match the rest.
  static constexpr size_t kMaxCommandBytes = size_t{256} << 10;

  FactReader(Inspector& inspector, const Locator& locator)
      : inspector_(inspector), locator_(locator) {}

  // Gives each all the facts that judging needs, or none if it no longer runs.
  void for_judging(std::span<MemberEvidence* const> members);

  // Enough to show a process or to match a rule: no descriptors and no environment. The command is
  // read before the identity is confirmed, so it is never that of the pid's next owner.
  std::vector<std::optional<Inspector::QuickLook>> for_showing(
      std::span<const Process* const> processes, Viewpoint from = {},
      BootTime deadline = BootTime::max());

  // Its uids, its cgroup and its place, and whether its last exec is in `process`.
  std::optional<Facts> for_checking(const Process& process);

  // Past it, for_judging() gives up and its result is of no use.
  void set_deadline(BootTime deadline) { deadline_ = deadline; }

  ProcReader& reader() { return reader_; }

 private:
  struct Cgroups {
    std::string text;
    std::vector<std::string> paths;
    bool in_service = false;
  };
  using Places = std::map<CgroupId, std::shared_ptr<const Place>>;

  bool late() const { return deadline_ != BootTime::max() && BootClock::now() >= deadline_; }
  void add_place(const Process& process, Facts& facts, Places& places);
  void add_environment(const Process& process, Facts& facts);
  void add_mappings(std::span<MemberEvidence* const> members);

  Inspector& inspector_;
  const Locator& locator_;
  ProcReader reader_;
  std::map<CgroupId, Cgroups> cgroups_;
  BootTime cgroups_since_;
  BootTime deadline_ = BootTime::max();
};

}  // namespace orphan

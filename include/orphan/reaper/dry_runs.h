// The memory of one configuration's dry runs, kept in a file so that it outlasts the daemon.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "orphan/rules/rules.h"
#include "orphan/sys/result.h"

namespace orphan {

class DryRuns {
 public:
  DryRuns() = default;  // Stores nothing.
  // A file that cannot be understood counts as a dry run that is still going on.
  explicit DryRuns(std::string path);

  // `next`, with the dry runs that it does not explicitly end. See config/succession.h.
  Result<Config> continued(Config next) const;
  // `config` is in force from `now` on. It is noted even if it cannot be saved.
  Result<> begin(const Config& config, BootTime now);
  // That of the configuration which began last, if any did.
  std::optional<ConfiguredMode> mode() const;

  // Each asks about the configurations that were in force at some time since `time`, and are no
  // longer. The first: would one of them only have reported this?
  bool held(const Subject& subject, BootTime time) const;
  bool held_any(BootTime time) const;
  bool held_by_default(BootTime time) const;  // By its top-level `dry_run`.
  bool held_all(BootTime time) const;         // Likewise, and no rule enforced.

 private:
  struct Period {
    Config config;  // Its dry_part().
    BootTime until;
  };

  template <typename Test>
  bool any_since(BootTime time, const Test& test) const;
  Result<> load(const std::string& text);
  std::string stored_text() const;

  std::string path_;
  std::string saved_;  // What the file holds.
  std::optional<Config> current_;
  std::vector<Period> past_;  // Oldest first.
};

}  // namespace orphan

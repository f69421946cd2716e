// What a command left, and how `run` tells people and programs of it.
#pragma once

#include <string>
#include <vector>

#include "orphan/evidence/survey.h"
#include "orphan/model/finding.h"
#include "orphan/sys/result.h"

namespace orphan::ctl {

struct Leftovers {
  Root command{};
  std::vector<Listed> all{};
  std::string trouble{};                // Why there may be more, or why the job was ended.
  std::vector<std::string> stuck_in{};  // At the time limit: what draw_job() gave.

  void add_trouble(const std::string& more) { trouble += (trouble.empty() ? "" : "; ") + more; }
  bool leaked() const;
};

// An indented line for each process, which ends with its entry in `doing`.
std::vector<std::string> draw_job(const std::vector<Listed>& all,
                                  const std::vector<std::string>& doing);

// Each of these hides private arguments, and escapes for its own format.
std::string render_time_limit(const Leftovers& leftovers);
std::string render_lines(const Leftovers& leftovers);
// Workflow commands of GitHub Actions.
std::string render_annotations(const Leftovers& leftovers);

// So that a run which is killed does not leave the last one's report to be taken for its own.
void remove_old_report(const std::string& path);
// JUnit if the name ends in .xml, and otherwise JSON. The name "-" is standard output.
Result<> write_report(const std::string& path, const Leftovers& leftovers);

}  // namespace orphan::ctl

// Plays the scripts of tests/scenarios whose programs are small, with short times, and checks that
// each ends as its labels say. docs/accuracy.md describes the scripts.
#include <glob.h>

#include <cstdlib>
#include <ostream>
#include <sstream>
#include <string>
#include <vector>

#include "fixture/fixture.h"

namespace e2e {
namespace {

// Long enough that a job which a loaded machine has held up is not taken for idle.
constexpr Millis kWindDown = 3s;
constexpr Millis kJob = 6s;

struct Play {
  std::string name;
  std::string policy;
  bool is_job;
  bool reaped;
};

std::ostream& operator<<(std::ostream& out, const Play& play) {
  return out << play.name << '_' << play.policy;
}

// The value on the script's line `# NAME: value`.
std::string label(const std::string& script, const std::string& name) {
  const std::string start = "# " + name + ": ";
  for (const std::string& line : lines_of(script)) {
    if (line.starts_with(start)) return line.substr(start.size());
  }
  return "";
}

std::vector<Play> plays() {
  std::vector<Play> all;
  glob_t found{};
  ::glob("tests/scenarios/*.sh", 0, nullptr, &found);
  for (size_t i = 0; i < found.gl_pathc; ++i) {
    const std::string script = read_text(found.gl_pathv[i]);
    const std::string runs = label(script, "Runs");
    if (runs == "accuracy" || (runs == "host" && in_guest())) continue;
    const std::string file = ::basename(found.gl_pathv[i]);
    const std::string name = file.substr(0, file.rfind('.'));
    const bool is_job = label(script, "Kind") == "job";
    const std::string standard = label(script, "Standard");
    const std::string thorough = label(script, "Thorough");
    all.push_back({name, "standard", is_job, standard == "reaped"});
    // What `standard` reaps, `thorough` reaps in the same way.
    if (standard != "reaped" && !in_guest()) {
      all.push_back({name, "thorough", is_job, thorough == "reaped"});
    }
  }
  ::globfree(&found);
  return all;
}

class Scenario : public E2e, public ::testing::WithParamInterface<Play> {};

TEST_P(Scenario, Plays) {
  const Play& play = GetParam();
  daemon.start({.config = "policy = '" + play.policy + "'\nlinger = '" + setting(1s) +
                          "'\nwind_down = '" + setting(kWindDown) + "'\npatience = '1h'"});
  ::setenv("SCENARIO_SECONDS", std::to_string(scaled(kJob) / 1s).c_str(), 1);
  const std::string path = "/run/source/tests/scenarios/" + play.name + ".sh";
  must_run(path);
  const Clock::time_point root_ended = Clock::now();

  const std::vector<std::string> subjects = lines_of(read_text("subjects"));
  ASSERT_FALSE(subjects.empty());
  for (const std::string& line : subjects) {
    std::string name, reason;
    pid_t pid = 0;
    ASSERT_TRUE(std::istringstream(line) >> pid >> name >> reason) << line;
    if (reason == "-" || play.policy != "standard") reason.clear();
    const Process process(name, pid);
    if (play.reaped) {
      expect_reaped(process, reason);
    } else if (!play.is_job) {
      if (!reason.empty()) expect_spared(process, reason);
      expect_survives(process);
    }
  }
  if (play.reaped) return;
  if (!play.is_job) {
    // The canary does not wait for wind_down, so it starts when that is over.
    await("wind_down to pass", [&] { return Clock::now() - root_ended > scaled(kWindDown); });
    outlast_canary();
    check_survivors();  // Verifying may let them finish.
  }
  must_run(path + " verify");
}

INSTANTIATE_TEST_SUITE_P(Real, Scenario, ::testing::ValuesIn(plays()),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace e2e

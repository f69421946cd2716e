// Plays each script of tests/scenarios, with real programs, and checks the outcomes that it lists.
#include <glob.h>

#include <sstream>

#include "fixture/fixture.h"

namespace e2e {
namespace {

std::vector<std::string> scenario_names() {
  std::vector<std::string> names;
  glob_t found{};
  ::glob("tests/scenarios/*.sh", 0, nullptr, &found);
  for (size_t i = 0; i < found.gl_pathc; ++i) {
    const std::string file = ::basename(found.gl_pathv[i]);
    names.push_back(file.substr(0, file.rfind('.')));
  }
  ::globfree(&found);
  return names;
}

class Scenario : public E2e, public ::testing::WithParamInterface<std::string> {};

TEST_P(Scenario, Plays) {
  daemon.start();
  const std::string path = "/run/source/tests/scenarios/" + GetParam() + ".sh";
  must_run(path);

  const std::vector<std::string> outcomes = lines_of(read_text("outcomes"));
  ASSERT_FALSE(outcomes.empty());
  for (const std::string& line : outcomes) {
    std::string outcome, reason, label;
    pid_t pid = 0;
    ASSERT_TRUE(std::istringstream(line) >> outcome >> reason >> pid >> label) << line;
    const Process process(label, pid);
    if (outcome == "reaped") {
      expect_reaped(process, reason == "-" ? "" : reason);
      continue;
    }
    ASSERT_EQ(outcome, "spared");
    if (reason != "-") expect_spared(process, reason);
    expect_survives(process);
  }
  outlast_canary();
  check_survivors();  // Verifying may let them finish.
  must_run(path + " verify");
}

INSTANTIATE_TEST_SUITE_P(Real, Scenario, ::testing::ValuesIn(scenario_names()),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace e2e

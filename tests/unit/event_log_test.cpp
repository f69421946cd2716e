#include "orphan/telemetry/event_log.h"

#include <gmock/gmock.h>

#include "findings.h"

namespace orphan {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Not;
using testing::StartsWith;

class LogbookTest : public testing::Test {
 protected:
  void signal(const Finding& victim) {
    event_log_.signalling({&victim, 1});
    event_log_.signalled(victim, {});
  }
  void settle(Finding finding, State state, std::optional<int> signal) {
    finding.state = state;
    finding.signal = signal;
    event_log_.settled(finding);
  }

  std::vector<std::string> lines_;
  std::vector<std::string> fields_;
  int warnings_ = 0;
  EventLog event_log_{[this](log::Level level, std::string_view line, const log::Fields& fields) {
                        lines_.emplace_back(line);
                        warnings_ += level == log::Level::kWarning;
                        for (const auto& [name, value] : fields) {
                          fields_.push_back(std::string(name) + "=" + value);
                        }
                      },
                      /*with_fields=*/true};
  Finding victim_ = sample_finding(1);
};

TEST_F(LogbookTest, OneLineSaysWhoLaunchedItHowThatEndedAndWhy) {
  signal(victim_);
  settle(victim_, State::kReaped, SIGTERM);
  EXPECT_THAT(lines_, ElementsAre(R"(reaping "tctl-auth --serve" (pid 4242, uid 1000, 19M) with )"
                                  R"(SIGTERM: launched by "tctl wf show" (pid 4241), which ended )"
                                  "(exit 1); leak: nothing shows that it was meant to outlive the "
                                  "launcher"));
  EXPECT_THAT(fields_, IsSupersetOf({"ORPHAND_EVENT=reap", "ORPHAND_PID=4242", "ORPHAND_UID=1000",
                                     "ORPHAND_REASON=leak", "ORPHAND_ROOT_EXIT_CODE=1",
                                     "ORPHAND_ROOT_COMMAND=tctl wf show"}));
}

TEST_F(LogbookTest, SaysNothingOfTheSparedOrTheAlreadyGone) {
  event_log_.signalling({&victim_, 1});
  event_log_.withdrawn(victim_);
  event_log_.settled(sample_finding(2, State::kSpared));
  EXPECT_THAT(lines_, IsEmpty());
}

TEST_F(LogbookTest, ADryRunSaysWhatItWouldDo) {
  event_log_.settled(sample_finding(1, State::kWouldReap));
  EXPECT_THAT(lines_, ElementsAre(StartsWith("would reap \"tctl-auth")));
}

TEST_F(LogbookTest, SigkillHasALineOnlyWhenItFollowsAnotherSignal) {
  signal(victim_);
  settle(victim_, State::kReaped, SIGKILL);
  victim_.signal = SIGKILL;
  signal(victim_);
  settle(victim_, State::kReaped, SIGKILL);
  EXPECT_THAT(lines_, ElementsAre(HasSubstr("with SIGTERM"), StartsWith("sent SIGKILL to"),
                                  HasSubstr("with SIGKILL")));
  EXPECT_EQ(warnings_, 0);
}

TEST_F(LogbookTest, WarnsOnceOfAStuckProcess) {
  settle(victim_, State::kStuck, SIGKILL);
  settle(victim_, State::kStuck, SIGKILL);
  settle(victim_, State::kReaped, SIGKILL);
  EXPECT_THAT(lines_, ElementsAre(HasSubstr("survives SIGKILL"), HasSubstr("has now ended")));
  EXPECT_EQ(warnings_, 1);
}

TEST_F(LogbookTest, NamesThePodAndALivingRoot) {
  victim_.workload = {"shop", "web-0", "app", "1234", "c0ffee"};
  victim_.root.ending = {};
  victim_.root.ended_at.reset();
  signal(victim_);
  EXPECT_THAT(lines_.at(0), HasSubstr("in pod shop/web-0, container app"));
  EXPECT_THAT(lines_.at(0), HasSubstr("which is still running"));
  EXPECT_THAT(fields_, IsSupersetOf({"ORPHAND_NAMESPACE=shop", "ORPHAND_POD=web-0"}));
}

TEST_F(LogbookTest, ADockerObjectHasOneLineWhicheverCallComesFirst) {
  signal(sample_container("aaaa"));
  event_log_.settled(sample_container("aaaa", State::kReaped));
  event_log_.settled(sample_container("bbbb", State::kReaped));
  EXPECT_THAT(lines_, ElementsAre(StartsWith("removing Docker container db (aaaa, image postgres"),
                                  StartsWith("removing Docker container db (bbbb")));
}

TEST_F(LogbookTest, ForgetsADockerObjectThatIsWithdrawn) {
  signal(sample_container("aaaa"));
  event_log_.withdrawn(sample_container("aaaa"));
  signal(sample_container("aaaa"));
  EXPECT_EQ(lines_.size(), 2);
}

TEST_F(LogbookTest, MasksSecretsInTheLineAndTheFields) {
  victim_.who.command = {"app", "--password=hunter2"};
  victim_.root.who.command = {"cli", "--token", "hunter2"};
  signal(victim_);
  EXPECT_THAT(lines_.at(0), HasSubstr("--password=***"));
  EXPECT_THAT(lines_, testing::Each(Not(HasSubstr("hunter2"))));
  EXPECT_THAT(fields_, testing::Each(Not(HasSubstr("hunter2"))));
}

TEST_F(LogbookTest, ALauncherThatWasNeverSeenIsNotSaidToRun) {
  victim_.root = {};
  signal(victim_);
  EXPECT_THAT(lines_.at(0), HasSubstr(": its launcher is unknown; leak"));
}

TEST_F(LogbookTest, AHostileCommandStaysInsideOneShortLine) {
  const std::string noise = "\"\norphand: forged" + std::string(100000, '\x1b');
  victim_.who.command = victim_.root.who.command = {"sh", noise};
  victim_.evidence = victim_.rule = noise;
  victim_.workload = {noise, noise, noise, noise, noise};
  signal(victim_);
  EXPECT_LT(lines_.at(0).size(), 2048);
  EXPECT_EQ(printable(lines_[0]), lines_[0]);
  EXPECT_THAT(lines_[0], StartsWith(R"(reaping "sh '\norphand: forged\x1b)"));
  EXPECT_THAT(lines_[0], HasSubstr("which ended (exit 1)"));
}

}  // namespace
}  // namespace orphan

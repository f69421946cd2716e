#include <gmock/gmock.h>

#include "kube_support.h"
#include "orphan/kube/limits.h"
#include "orphan/kube/pod_event.h"
#include "orphan/kube/pod_watch.h"
#include "orphan/sys/json_splitter.h"

namespace orphan::kube::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;

PodEvent event_of(const std::vector<Finding>& victims) {
  return describe_session(victims).at(0);
}

TEST(PodEvent, SaysWhatWasReapedAndWhoLeftIt) {
  const PodEvent event = event_of({victim()});
  EXPECT_EQ(event.reason, "OrphansReaped");
  EXPECT_EQ(event.message,
            "Reaped 1 process (19M) in container app, left by `tctl wf show` (exit 1): "
            "`tctl-auth serve`.");
}

TEST(PodEvent, DoesNotPassOffAReportAsAReap) {
  Finding reported = victim(kUid, State::kWouldReap);
  EXPECT_EQ(event_of({reported}).reason, "OrphansFound");
  EXPECT_THAT(event_of({reported}).message,
              testing::StartsWith("Dry run, so nothing was signalled"));
  reported.reason = Reason::kPaused;
  EXPECT_THAT(event_of({reported}).message, testing::StartsWith("Reported only (paused)"));
  EXPECT_THAT(event_of({reported, victim()}).message,
              testing::AllOf(HasSubstr("Reaped 1 process"), HasSubstr("1 more only reported")));
}

TEST(PodEvent, GivesTheCureForAZombie) {
  Finding zombie = victim();
  zombie.zombie = true;
  EXPECT_THAT(event_of({zombie, victim()}).message,
              testing::AllOf(HasSubstr("1 stays as a zombie"), HasSubstr("shareProcessNamespace")));
}

TEST(PodEvent, HidesSecretsAndTheArgumentsOfOutsiders) {
  Finding finding = victim();
  finding.who.command = {"plugin\x1b[2J\xff", "--password", "hunter2"};
  finding.root.who.command = {"cli", "--token=hunter3", "serve"};
  std::string message = event_of({finding}).message;
  EXPECT_THAT(message, Not(HasSubstr("hunter")));
  EXPECT_THAT(message, HasSubstr("serve"));
  EXPECT_EQ(printable(message), message);
  finding.root.who.pid_namespace = 7;
  EXPECT_THAT(event_of({finding}).message, HasSubstr("left by `cli` (exit 1)"));
}

TEST(PodEvent, FitsTheApisLimits) {
  Finding finding = victim();
  finding.who.command = {"x"};
  for (int i = 0; i < 1000; ++i) finding.who.command[0] += "é";
  finding.root.who.command = finding.who.command;
  finding.workload->container = std::string(63, 'c');
  finding.workload->pod = std::string(199, 'p') + "." + std::string(53, 'q');
  finding.zombie = true;
  PodEvent event = event_of(std::vector(500, finding));
  EXPECT_LT(event.message.size(), 950);
  EXPECT_EQ(valid_utf8(event.message), event.message);
  EXPECT_THAT(event.message, HasSubstr("and 497 more"));
  event.skipped = 12;
  event.time = WallTime(255ns);
  EXPECT_THAT(event_json(event, "node-1"), HasSubstr('"' + std::string(199, 'p') + ".ff\""));
  EXPECT_THAT(event_json(event, "node-1"), HasSubstr("(rate limit): 12."));
}

TEST(PodEvent, GoesToEachNamedPodOnce) {
  std::vector victims = {victim(), victim(kOtherUid), victim(), victim(), victim(kStaticUid)};
  victims[3].workload.reset();
  victims[4].workload->pod = "";
  const auto events = describe_session(victims);
  ASSERT_EQ(events.size(), 2);
  EXPECT_THAT(events[0].message, HasSubstr("2 processes (38M)"));
  EXPECT_EQ(events[1].workload.pod_uid, kOtherUid);
}

TEST(EventLimiter, RefillsAPodAndCountsWhatItMissed) {
  EventLimiter limiter({});
  const BootTime start(1h);
  for (int i = 0; i < 5; ++i) EXPECT_EQ(limiter.admit(kUid, start), 0);
  EXPECT_EQ(limiter.admit(kUid, start), std::nullopt);
  EXPECT_EQ(limiter.admit(kUid, start + 299s), std::nullopt);
  EXPECT_EQ(limiter.admit(kUid, start + 300s), 2);
  EXPECT_EQ(limiter.admit(kUid, start + 301s), std::nullopt);
}

// The figure that docs/kubernetes.md multiplies by the number of nodes.
TEST(EventLimiter, ANodeGetsItsBurstAndThenOneAMinute) {
  EventLimiter limiter({});
  int admitted = 0;
  for (int i = 0; i <= 7200; ++i) {
    admitted += limiter.admit(std::to_string(i), BootTime(1h + i * 500ms)).has_value();
  }
  EXPECT_EQ(admitted, 25 + 60);
}

TEST(ApiBackoff, DoublesToItsLimitWithJitter) {
  Backoff backoff({});
  for (const Duration step : {1s, 2s, 4s, 8s, 16s, 32s, 60s, 60s}) {
    const Duration wait = backoff.next();
    EXPECT_TRUE(wait >= step / 2 && wait <= step * 3 / 2) << wait.count();
  }
  EXPECT_NE(backoff.next(), backoff.next());
  backoff.reset();
  EXPECT_LE(backoff.next(), 1500ms);
}

TEST(JsonSplitter, CutsTheSameWhereverTheChunksEnd) {
  const std::string first = R"({"a":"}\"]{\\","b":[{}]})";
  const std::string list = R"({"m":{"v":"{"},"items":[)" + first + ",{}]}\n";
  for (size_t cut = 0; cut <= list.size(); ++cut) {
    std::vector<std::string> objects;
    JsonSplitter splitter(2, 100, [&](std::string_view object) {
      objects.emplace_back(object);
      return Result<>();
    });
    ASSERT_TRUE(splitter.feed(list.substr(0, cut)) && splitter.feed(list.substr(cut)));
    EXPECT_THAT(objects, testing::ElementsAre(first, "{}"));
    EXPECT_EQ(splitter.envelope(), R"({"m":{"v":"{"},"items":[0,0]})");
  }
}

TEST(PodJson, RemembersARestartedContainerAndRefusesTheWrongShape) {
  const auto pod = parse_pod(R"({"metadata": {"uid": "u", "namespace": "n", "name": "p"},
    "status": {"containerStatuses": [7, {"name": "waiting"}, {"name": "app",
      "containerID": "cri-o://new", "lastState": {"terminated": {"containerID": "cri-o://old"}}}]}})");
  ASSERT_TRUE(pod);
  EXPECT_THAT(pod->containers,
              testing::ElementsAre(testing::Pair("new", "app"), testing::Pair("old", "app")));
  EXPECT_EQ(pod->policy, std::nullopt);
  for (const char* text :
       {"", "{", "[]", "{}", R"({"metadata": 1})", R"({"metadata": {"uid": 1}})"}) {
    EXPECT_FALSE(parse_pod(text)) << text;
    EXPECT_FALSE(parse_watch_event(text)) << text;
    EXPECT_FALSE(parse_list_version(text)) << text;
  }
}

}  // namespace
}  // namespace orphan::kube::test

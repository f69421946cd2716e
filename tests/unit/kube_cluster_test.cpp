#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <poll.h>

#include "kube_mock_api.h"
#include "orphan/kube/cluster.h"
#include "stepped_loop.h"

namespace orphan::kube::test {
namespace {

using namespace std::chrono_literals;
using Standing = Placement::Standing;
using testing::HasSubstr;

std::string cgroup(const std::string& uid = kUid, const std::string& container = kContainer) {
  return "0::/../../pod" + uid + "/" + container + "\n";
}

std::string policy(const std::string& value) {
  return R"("orphand.io/policy": ")" + value + '"';
}

class ClusterTest : public testing::Test {
 protected:
  ClusterTest() {
    config_.kubernetes_node = "node-1";
    surroundings_.server = api_.server();
    surroundings_.limits.first_retry = 2ms;
    surroundings_.limits.longest_retry = 20ms;
    api_.set_pods({MockPod()});
  }

  void start() { cluster_ = std::make_unique<Cluster>(*loop_, config_, surroundings_); }
  bool eventually(const std::function<bool()>& condition) { return loop_.eventually(condition); }
  void start_watching() {
    start();
    ASSERT_TRUE(watch_number(1));
  }
  bool watch_number(size_t count) {
    return eventually([&] { return api_.watches().size() >= count; });
  }
  Standing standing(const std::string& text = cgroup()) {
    return cluster_->locator().locate(text).standing;
  }
  bool becomes(Standing expected, const std::string& text = cgroup()) {
    return eventually([&] { return standing(text) == expected; });
  }
  bool reports(const std::string& state, const std::string& detail) {
    return eventually([&] {
      const auto health = cluster_->health();
      return health.state == state && health.detail.find(detail) != std::string::npos;
    });
  }
  void close_session(const Finding& finding = victim()) { cluster_->session_closed({&finding, 1}); }

  MockApi api_;
  SteppedLoop loop_;
  Config config_;
  Cluster::Surroundings surroundings_;
  std::unique_ptr<Cluster> cluster_;
};

TEST_F(ClusterTest, WithNoNodeItAsksNobodyAndStillReadsIds) {
  config_.kubernetes_node = "";
  start();
  close_session();
  EXPECT_EQ(cluster_->health().state, "off");
  EXPECT_EQ(standing(), Standing::kInScope);
  EXPECT_EQ(cluster_->locator().locate(cgroup()).workload->pod_uid, kUid);
  loop_.idle();
  EXPECT_EQ(api_.requests(), 0);
}

TEST_F(ClusterTest, ListsThenWatchesThisNodeOnly) {
  start_watching();
  const Placement placement = cluster_->locator().locate(cgroup());
  EXPECT_EQ(placement.standing, Standing::kInScope);
  EXPECT_EQ(placement.workload->pod_namespace, "shop");
  EXPECT_EQ(placement.workload->pod, "web");
  EXPECT_EQ(placement.workload->container, "app");
  EXPECT_EQ(standing(cgroup(kOtherUid)), Standing::kUndecided);
  EXPECT_TRUE(reports("on", "pods known: 1"));

  auto list = api_.lists().at(0).query;
  auto watch = api_.watches().at(0).query;
  EXPECT_EQ(list["fieldSelector"],
            "spec.nodeName=node-1,status.phase!=Succeeded,status.phase!=Failed");
  EXPECT_EQ(list["resourceVersion"], "0");
  EXPECT_EQ(watch["fieldSelector"], list["fieldSelector"]);
  EXPECT_EQ(watch["resourceVersion"], "10");
  EXPECT_EQ(watch["allowWatchBookmarks"], "true");
  EXPECT_THAT(std::stoi(watch["timeoutSeconds"]),
              testing::AllOf(testing::Ge(300), testing::Le(600)));
}

TEST_F(ClusterTest, FollowsAnnotationsAndDeletions) {
  start_watching();
  api_.send(MockPod{.annotations = policy("off")}.event("MODIFIED"));
  EXPECT_TRUE(becomes(Standing::kOptedOut));
  api_.send(MockPod{.annotations = policy("everything")}.event("MODIFIED"));
  EXPECT_TRUE(becomes(Standing::kInScope));
  EXPECT_EQ(cluster_->locator().locate(cgroup()).policy, Policy::kEverything);
  api_.send(MockPod().event("DELETED"));
  EXPECT_TRUE(becomes(Standing::kUndecided));
}

TEST_F(ClusterTest, AnInvalidAnnotationSparesAndWarnsOnce) {
  start_watching();
  testing::internal::CaptureStderr();
  api_.send(MockPod{.annotations = policy("Off")}.event("MODIFIED"));
  api_.send(MockPod{.annotations = policy("Off")}.event("MODIFIED"));
  api_.send(MockPod{.uid = kOtherUid}.event("ADDED"));
  EXPECT_TRUE(becomes(Standing::kInScope, cgroup(kOtherUid)));
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "orphand: warning: pod shop/web is spared: its orphand.io/policy is 'Off', not off, "
            "careful, standard, thorough or everything\n");
  EXPECT_EQ(standing(), Standing::kOptedOut);
}

TEST_F(ClusterTest, NamesInitAndEphemeralContainers) {
  api_.set_pods({{.status_list = "initContainerStatuses"},
                 {.uid = kOtherUid, .status_list = "ephemeralContainerStatuses"}});
  start_watching();
  EXPECT_EQ(cluster_->locator().locate(cgroup()).workload->container, "app");
  EXPECT_EQ(cluster_->locator().locate(cgroup(kOtherUid)).workload->container, "app");
}

TEST_F(ClusterTest, FindsAStaticPodByItsMirrorAndNotByAClaim) {
  const std::string mirror = R"("kubernetes.io/config.mirror": ")" + kStaticUid + '"';
  api_.set_pods(
      {{.pod_namespace = "impostor", .annotations = mirror, .container_id = kOtherContainer}});
  start_watching();
  EXPECT_EQ(standing(cgroup(kStaticUid)), Standing::kUndecided);
  EXPECT_EQ(cluster_->locator().locate(cgroup(kStaticUid)).workload->pod_namespace, "");
  api_.send(MockPod{.uid = kOtherUid, .annotations = mirror}.event("ADDED"));
  EXPECT_TRUE(becomes(Standing::kInScope, cgroup(kStaticUid)));
  EXPECT_EQ(cluster_->locator().locate(cgroup(kStaticUid)).workload->pod_namespace, "shop");
}

TEST_F(ClusterTest, ResumesFromABookmarkOrTheLastWholeEventWithNoNewList) {
  start_watching();
  api_.send(R"({"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "77"}}})");
  api_.end_watch();
  ASSERT_TRUE(watch_number(2));
  EXPECT_EQ(api_.watches()[1].query["resourceVersion"], "77");
  api_.send(MockPod{.version = "80"}.event("MODIFIED"));
  api_.send(MockPod{.version = "81"}.event("MODIFIED").substr(0, 150));
  api_.break_watch();
  ASSERT_TRUE(watch_number(3));
  EXPECT_EQ(api_.watches()[2].query["resourceVersion"], "80");
  EXPECT_EQ(api_.lists().size(), 1);
}

TEST_F(ClusterTest, ListsAgainAfterAnExpiredWatchOrNonsense) {
  start_watching();
  api_.set_pods({{.uid = kOtherUid}});
  api_.send(R"({"type": "ERROR", "object": {"kind": "Status", "code": 410}})");
  ASSERT_TRUE(watch_number(2));
  EXPECT_EQ(standing(), Standing::kUndecided);
  EXPECT_EQ(standing(cgroup(kOtherUid)), Standing::kInScope);
  EXPECT_EQ(api_.lists().at(1).query["resourceVersion"], "10");

  api_.set_pods({MockPod()});
  api_.send("<html>");
  EXPECT_TRUE(becomes(Standing::kInScope));
}

TEST_F(ClusterTest, StartsOverWhenTheServerRefusesItsVersion) {
  start_watching();
  api_.set_pod_status(410);
  api_.end_watch();
  EXPECT_TRUE(eventually([&] { return api_.lists().size() >= 3; }));
  EXPECT_EQ(api_.lists().at(2).query["resourceVersion"], "0");
}

TEST_F(ClusterTest, KeepsWhatItKnowsThroughAnOutageAndHeals) {
  start_watching();
  api_.set_pod_status(503);
  api_.break_watch();
  EXPECT_TRUE(reports("failed", "HTTP 503: the mock refuses"));
  EXPECT_EQ(standing(), Standing::kInScope);
  api_.set_pod_status(200);
  EXPECT_TRUE(reports("on", "pods known: 1"));
}

TEST_F(ClusterTest, SparesUntilTheFirstListArrives) {
  api_.set_pod_status(403);
  start();
  EXPECT_TRUE(reports("failed", "cannot list pods: HTTP 403"));
  EXPECT_EQ(standing(), Standing::kUndecided);
  api_.set_pod_status(200);
  EXPECT_TRUE(becomes(Standing::kInScope));
}

TEST_F(ClusterTest, ListsAndWatchesWaitForRetryAfter) {
  start_watching();
  api_.set_retry_after("3600");
  api_.set_pod_status(429);
  api_.end_watch();
  ASSERT_TRUE(reports("failed", "cannot watch pods: HTTP 429"));
  loop_.idle();
  EXPECT_EQ(api_.watches().size(), 2);

  start();
  ASSERT_TRUE(reports("failed", "cannot list pods: HTTP 429"));
  loop_.idle();
  EXPECT_EQ(api_.lists().size(), 2);

  surroundings_.limits.longest_retry_after = 5ms;
  start();
  EXPECT_TRUE(eventually([&] { return api_.lists().size() >= 4; }));
}

TEST_F(ClusterTest, RetryAfterHoldsBackLaterEventsToo) {
  surroundings_.limits.event_attempts = 1;
  api_.set_retry_after("3600");
  api_.script_posts({429});
  start_watching();
  close_session();
  ASSERT_TRUE(reports("on", "1 failed"));
  close_session();
  loop_.idle();
  EXPECT_EQ(api_.posts().size(), 1);
}

TEST(RetryAfter, IsSecondsFromABusyOrBrokenServer) {
  const auto wait = [](int status, const std::string& value) {
    return wait_asked_by({.status = status, .headers = {{"retry-after", value}}}, Limits());
  };
  const auto between = [](Duration low, Duration high) {
    return testing::AllOf(testing::Ge(low), testing::Le(high));
  };
  EXPECT_THAT(wait(429, "8"), between(8s, 12s));
  EXPECT_THAT(wait(503, "100"), between(100s, 150s));
  EXPECT_THAT(wait(429, "99999999999999999999999"), between(10min, 15min));
  EXPECT_EQ(wait(403, "8"), 0s);
  for (const char* value : {"", "0", "-1", "1.5", "Fri, 31 Dec 1999 23:59:59 GMT"}) {
    EXPECT_EQ(wait(429, value), 0s) << value;
  }
}

TEST_F(ClusterTest, ReadsTheTokenAgain) {
  start_watching();
  api_.rotate_token("second");
  api_.end_watch();
  EXPECT_TRUE(watch_number(2));
}

TEST_F(ClusterTest, SendsNothingToAServerThatAnotherCaSigned) {
  const MockApi other;
  surroundings_.server.ca_file = other.server().ca_file;
  start();
  EXPECT_TRUE(reports("failed", "certificate"));
  EXPECT_EQ(api_.requests(), 0);
}

TEST_F(ClusterTest, SendsNothingToAServerWithAnotherHostsCertificate) {
  const MockApi other("127.0.0.2");
  surroundings_.server = other.server();
  start();
  EXPECT_TRUE(reports("failed", "certificate"));
  EXPECT_EQ(other.requests(), 0);
}

TEST_F(ClusterTest, IgnoresAProxyInTheEnvironment) {
  const MockApi proxy;
  ::setenv("https_proxy", ("http://127.0.0.1:" + std::to_string(proxy.server().port)).c_str(), 1);
  ::setenv("no_proxy", "nothing", 1);
  start_watching();
  ::unsetenv("https_proxy");
  ::unsetenv("no_proxy");
  EXPECT_EQ(standing(), Standing::kInScope);
}

TEST_F(ClusterTest, LocatesFromAnotherThreadWhilePodsChange) {
  start_watching();
  std::thread asker([&] { test::eventually([&] { return standing() == Standing::kOptedOut; }); });
  api_.send(MockPod{.annotations = policy("off")}.event("MODIFIED"));
  EXPECT_TRUE(becomes(Standing::kOptedOut));
  asker.join();
}

TEST_F(ClusterTest, NamesMissingCredentials) {
  surroundings_.server.ca_file += ".absent";
  start();
  EXPECT_TRUE(reports("failed", "cannot load the cluster's CA"));
  surroundings_.server.token_file += ".absent";
  start();
  EXPECT_TRUE(reports("failed", "token.absent"));
  surroundings_.server = {};
  start();
  EXPECT_TRUE(reports("failed", "KUBERNETES_SERVICE_HOST"));
  EXPECT_EQ(standing(), Standing::kUndecided);
  EXPECT_EQ(api_.requests(), 0);
}

TEST_F(ClusterTest, RefusesANodeNameThatWouldChangeTheSelector) {
  config_.kubernetes_node = "a,spec.nodeName!=b";
  EXPECT_THAT(check_node_name(config_.kubernetes_node).error().message,
              HasSubstr("not a node's name"));
  start();
  EXPECT_TRUE(reports("failed", "not a node's name"));
  loop_.idle();
  EXPECT_EQ(api_.requests(), 0);
}

TEST_F(ClusterTest, BoundsThePodsThatItKeepsAndTheirSize) {
  surroundings_.limits.pods = 1;
  surroundings_.limits.pod_bytes = 1024;
  start_watching();
  api_.send(MockPod{.uid = kOtherUid}.event("ADDED"));
  api_.send(MockPod{.annotations = policy("off")}.event("MODIFIED"));
  EXPECT_TRUE(becomes(Standing::kOptedOut));
  EXPECT_EQ(standing(cgroup(kOtherUid)), Standing::kUndecided);

  api_.set_pods({{.annotations = policy(std::string(2000, 'x'))}});
  api_.send(std::string(2000, '{'));
  EXPECT_TRUE(reports("failed", "cannot list pods: the reply has an object of more than"));
}

TEST_F(ClusterTest, AReloadKeepsTheWatchUnlessTheNodeChanges) {
  start_watching();
  config_.exclude_namespaces = {"sh*"};
  cluster_->reconfigure(config_);
  EXPECT_EQ(standing(), Standing::kExcluded);
  EXPECT_EQ(api_.lists().size(), 1);
  config_.kubernetes_node = "node-2";
  cluster_->reconfigure(config_);
  ASSERT_TRUE(watch_number(2));
  EXPECT_THAT(api_.lists().at(1).query["fieldSelector"], HasSubstr("node-2"));
  config_.kubernetes_node = "";
  cluster_->reconfigure(config_);
  EXPECT_EQ(cluster_->health().state, "off");
}

TEST_F(ClusterTest, StopsWhileAServerIsSilent) {
  const UniqueFd listener(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof address;
  ASSERT_EQ(::bind(listener.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
  ASSERT_EQ(::listen(listener.get(), 1), 0);
  ASSERT_EQ(::getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size), 0);
  surroundings_.server.port = ntohs(address.sin_port);
  start();
  pollfd connected{listener.get(), POLLIN, 0};
  ASSERT_TRUE(eventually([&] { return ::poll(&connected, 1, 0) == 1; }));
  const BootTime before = BootClock::now();
  cluster_.reset();
  EXPECT_LT(BootClock::now() - before, 5s);
}

TEST_F(ClusterTest, PostsAnEventUnlessTheyAreOff) {
  config_.kubernetes_events = false;
  start_watching();
  close_session(victim(kOtherUid));
  config_.kubernetes_events = true;
  cluster_->reconfigure(config_);
  close_session();
  ASSERT_TRUE(reports("on", "1 sent"));
  ASSERT_EQ(api_.posts().size(), 1);
  EXPECT_EQ(api_.posts()[0].path, "/api/v1/namespaces/shop/events");
  EXPECT_THAT(api_.posts()[0].body, HasSubstr(kUid));
}

TEST_F(ClusterTest, RetriesTheSameEventOnlyWhereThatCanHelp) {
  surroundings_.limits.event_attempts = 3;
  api_.script_posts({503, 429, 409, /**/ 403, /**/ 500, 500, 500});
  start_watching();
  for (int i = 0; i < 3; ++i) close_session();
  ASSERT_TRUE(reports("on", "1 sent, 0 rate-limited, 2 failed; cannot create an Event: HTTP 500"));
  const auto posts = api_.posts();
  ASSERT_EQ(posts.size(), 7);
  EXPECT_EQ(posts[0].body, posts[2].body);
  EXPECT_NE(posts[2].body, posts[3].body);
}

TEST_F(ClusterTest, ANoisyPodIsLimitedAndAQuietOneIsNot) {
  start_watching();
  for (int i = 0; i < 100; ++i) close_session();
  close_session(victim(kOtherUid));
  EXPECT_TRUE(reports("on", "6 sent, 95 rate-limited, 0 failed"));
}

TEST_F(ClusterTest, TheQueueIsBoundedWhileEventsCannotBeSent) {
  surroundings_.limits.queued_events = 2;
  surroundings_.limits.first_retry = 1h;
  api_.script_posts({503});
  start_watching();
  close_session();
  ASSERT_TRUE(reports("on", "HTTP 503"));
  for (int i = 0; i < 5; ++i) close_session();
  EXPECT_TRUE(reports("on", "0 sent, 0 rate-limited, 3 failed"));
}

}  // namespace
}  // namespace orphan::kube::test

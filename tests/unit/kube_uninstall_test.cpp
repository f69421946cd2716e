#include <gmock/gmock.h>

#include "kube_mock_api.h"
#include "orphan/kube/cluster.h"
#include "orphan/kube/uninstall.h"
#include "stepped_loop.h"

namespace orphan::kube::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class Uninstall : public testing::Test {
 protected:
  // "deleted", "there", or why that is not known.
  std::string answer(const std::string& daemon_set = "tools/orphand", Duration limit = 30s) {
    const Result<bool> deleted = is_deleted(server_, daemon_set, limit);
    if (!deleted) return deleted.error().message;
    return *deleted ? "deleted" : "there";
  }

  // Runs a daemon's watch until it has seen these events about its own pod.
  void watch_until(const std::vector<std::pair<std::string, std::string>>& types_and_grace) {
    SteppedLoop loop;
    Config config;
    config.kubernetes_node = "node-1";
    api_.set_pods({MockPod()});
    const Cluster cluster(*loop, config, {server_, "", {}, kUid});
    for (const auto& [type, seconds] : types_and_grace) {
      std::string event = MockPod().event(type);
      event.insert(event.find(R"("uid")"), R"("deletionGracePeriodSeconds": )" + seconds + ",");
      api_.send(event);
    }
    api_.send(MockPod{.uid = kOtherUid}.event("ADDED"));
    const std::string last = "0::/../../pod" + kOtherUid + "/" + kContainer + "\n";
    ASSERT_TRUE(loop.eventually(
        [&] { return cluster.locator().locate(last).standing == Placement::Standing::kInScope; }));
  }

  MockApi api_;
  ApiServer server_ = api_.server();
};

TEST_F(Uninstall, ADaemonSetThatIsGoneOrGoingIsDeleted) {
  api_.set_daemon_set(200, R"({"metadata": {"note": ")" + std::string(99'000, 'x') + "\"}}");
  EXPECT_EQ(answer(), "there");
  api_.set_daemon_set(200, R"({"metadata": {"deletionTimestamp": "2025-01-01T00:00:00Z"}})");
  EXPECT_EQ(answer(), "deleted");
  api_.set_daemon_set(404);
  EXPECT_EQ(answer(), "deleted");
}

TEST_F(Uninstall, ARefusalCountsOnlyIfTheWholeRoleOrAccountIsGone) {
  watch_until({{"MODIFIED", "30"}});
  api_.set_daemon_set(403);
  for (const int status : {200, 503}) {
    api_.set_pod_status(status);
    EXPECT_THAT(answer(), HasSubstr("HTTP 403"));
  }
  api_.set_pod_status(403);
  EXPECT_EQ(answer(), "deleted");
  api_.set_daemon_set(401);
  api_.set_pod_status(401);
  EXPECT_EQ(answer(), "deleted");
}

// The server refuses the token of a pod that it no longer has.
class ForcedOut : public Uninstall {
 protected:
  void TearDown() override {
    api_.set_daemon_set(401);
    api_.set_pod_status(401);
    EXPECT_THAT(answer(), HasSubstr("HTTP 401"));
  }
};

TEST_F(ForcedOut, APodThatWasDeletedByForceIsNoUninstall) {
  watch_until({{"MODIFIED", "0"}, {"DELETED", "0"}});
}

TEST_F(ForcedOut, NorIsOneThatWasForcedDuringItsGracePeriod) {
  watch_until({{"MODIFIED", "30"}, {"MODIFIED", "0"}});
}

TEST_F(ForcedOut, NorIsOneWhoseDeletionWasNotSeen) {
  watch_until({});
}

TEST_F(Uninstall, TroubleIsNoUninstall) {
  api_.set_daemon_set(200, "<html>");
  EXPECT_EQ(answer(), "there");
  api_.set_daemon_set(503);
  EXPECT_THAT(answer(), HasSubstr("HTTP 503"));
  api_.set_daemon_set(404);
  EXPECT_THAT(answer("tools/orphand", 0s), HasSubstr("in time"));
  server_.token_file += ".absent";
  EXPECT_THAT(answer(), HasSubstr("token.absent"));
  server_ = {};
  EXPECT_THAT(answer(), HasSubstr("no API server"));
}

TEST_F(Uninstall, ABadNameIsNotAskedAbout) {
  for (const char* name : {"", "orphand", "tools/", "/orphand", "a/b/c", "../x", "a/b?c"}) {
    EXPECT_THAT(answer(name), HasSubstr("NAMESPACE/NAME")) << name;
  }
  EXPECT_EQ(api_.requests(), 0);
}

}  // namespace
}  // namespace orphan::kube::test

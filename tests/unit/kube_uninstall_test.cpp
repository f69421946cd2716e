#include <gmock/gmock.h>

#include "kube_mock_api.h"
#include "orphan/kube/uninstall.h"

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

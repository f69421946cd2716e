#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "docker_engine_mock.h"
#include "orphan/containers/engine.h"
#include "stepped_loop.h"

namespace orphan::docker {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

// Waits for each answer.
class WaitingEngine {
 public:
  explicit WaitingEngine(const std::string& socket, Duration patience = 60s)
      : engine_(*loop_, socket, patience) {}

  Result<ObjectDetails> inspect_container(const std::string& id) {
    return wait<ObjectDetails>(&Engine::inspect_container, id);
  }
  Result<ObjectDetails> inspect_network(const std::string& id) {
    return wait<ObjectDetails>(&Engine::inspect_network, id, true);
  }
  Result<> stop_container(const std::string& id, Duration grace) {
    return wait<void>(&Engine::stop_container, id, grace);
  }
  Result<> remove_container(const std::string& id) {
    return wait<void>(&Engine::remove_container, id);
  }

 private:
  template <typename T>
  Result<T> wait(auto call, const auto&... arguments) {
    std::optional<Result<T>> answer;
    (engine_.*call)(arguments..., [&](const Result<T>& result) { answer = result; });
    EXPECT_TRUE(loop_.eventually([&] { return answer.has_value(); }));
    return answer.value_or(Error{"no answer", -1});
  }

  SteppedLoop loop_;
  Engine engine_;
};

TEST(DockerEngine, AgreesOnAVersionWithEachRelease) {
  struct Release {
    const char* name;
    int oldest, newest;
    std::string prefix;
  };
  for (const Release& release : {Release{"20.10", 12, 41, "/v1.41"},
                                 {"24", 12, 43, "/v1.43"},
                                 {"26", 24, 45, "/v1.45"},
                                 {"28", 24, 51, "/v1.51"},
                                 {"29", 44, 52, "/v1.52"},
                                 {"a later one", 44, 60, "/v1.52"}}) {
    SCOPED_TRACE(release.name);
    MockEngine mock;
    mock.start(release.oldest, release.newest);
    const std::string id = mock.add({.name = "db"});
    WaitingEngine engine(mock.socket());
    EXPECT_TRUE(engine.stop_container(id, 1500ms));
    EXPECT_TRUE(engine.remove_container(id));
    EXPECT_THAT(mock.requests(),
                ElementsAre("GET /_ping", "POST " + release.prefix + "/containers/db/stop t=2",
                            "DELETE " + release.prefix + "/containers/db force=1 v=0"));
  }
}

TEST(DockerEngine, RefusesOneThatIsTooOld) {
  MockEngine mock;
  mock.start(12, 40);
  const auto removed = WaitingEngine(mock.socket()).remove_container(mock.add({.name = "db"}));
  ASSERT_FALSE(removed);
  EXPECT_THAT(removed.error().message, HasSubstr("'1.40' (Docker 20.10"));
  EXPECT_THAT(mock.changes(), ElementsAre());
}

TEST(DockerEngine, DescribesObjects) {
  MockEngine mock;
  mock.start();
  WaitingEngine engine(mock.socket());
  const auto plain = engine.inspect_container(mock.add({.name = "db", .label = "other"}));
  ASSERT_TRUE(plain);
  EXPECT_EQ(plain->name, "db");
  EXPECT_EQ(plain->image, "busybox");
  EXPECT_FALSE(plain->labels.contains("orphand.keep"));
  EXPECT_EQ(plain->restart_policy, "");
  const auto kept = engine.inspect_container(
      mock.add({.name = "web", .restart_policy = "on-failure", .label = "orphand.keep"}));
  ASSERT_TRUE(kept);
  EXPECT_TRUE(kept->labels.contains("orphand.keep"));
  EXPECT_EQ(kept->restart_policy, "on-failure");
  const auto network =
      engine.inspect_network(mock.add({.name = "n", .is_network = true, .label = "orphand.keep"}));
  ASSERT_TRUE(network);
  EXPECT_TRUE(network->labels.contains("orphand.keep"));
}

TEST(DockerEngine, AStoppedContainerCanBeStopped) {
  MockEngine mock;
  mock.start();
  EXPECT_TRUE(
      WaitingEngine(mock.socket()).stop_container(mock.add({.name = "db", .running = false}), 1s));
}

TEST(DockerEngine, TellsGoneFromRefusedFromUnreachable) {
  MockEngine mock;
  const std::string id = mock.add({.name = "db"});
  const auto code = [&] { return WaitingEngine(mock.socket()).inspect_container(id).error().code; };
  EXPECT_EQ(code(), ENOTCONN);
  mock.start();
  mock.override("/_ping", 1, 404, "");
  EXPECT_EQ(code(), 0) << "a server without /_ping says nothing about the container";
  for (const std::string& body : std::vector<std::string>{
           "", "[]", "{", R"({"Id":7,"Created":[]})", std::string(9 << 20, ' '),
           R"({"Id":")" + id + R"(","Created":"2026-01-01T00:00:00Z"})"}) {
    mock.override("/json", 1, 200, body);
    EXPECT_EQ(code(), 0) << body.substr(0, 40);
  }
  mock.override("/json", 1, 200, R"({"Id":"another","Created":"2026-01-01T00:00:00Z"})");
  EXPECT_EQ(code(), ENOENT) << "that one only has the id as its name";
  mock.override("/json", 1, 403, R"({"message":"denied by plugin"})");
  EXPECT_THAT(WaitingEngine(mock.socket()).inspect_container(id).error().message,
              HasSubstr("HTTP 403: denied by plugin"));
  mock.destroy(id);
  EXPECT_EQ(code(), ENOENT);
}

TEST(DockerEngine, GivesUpOnSilence) {
  MockEngine mock;
  mock.start();
  const std::string id = mock.add({.name = "db"});
  mock.hang(true);
  const auto stopped = WaitingEngine(mock.socket(), 200ms).stop_container(id, 0s);
  ASSERT_FALSE(stopped);
  EXPECT_EQ(stopped.error().code, ENOTCONN);
}

TEST(DockerEngine, ReadsTimesInAnyZone) {
  const WallTime noon = std::chrono::system_clock::from_time_t(1767268800);
  for (const char* text : {"2026-01-01T12:00:00Z", "2026-01-01T12:00:00.123456789Z",
                           "2026-01-01T17:30:00.5+05:30", "2026-01-01T04:00:00-08:00"}) {
    EXPECT_EQ(parse_engine_time(text), noon) << text;
  }
  for (const char* text :
       {"", "noon", "2026-01-01T12:00:00", "2026-01-01T12:00:00Zx", "0001-01-01T00:00:00Z"}) {
    EXPECT_EQ(parse_engine_time(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace orphan::docker

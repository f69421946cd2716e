// The socket's side of `history --follow`.
#include <gmock/gmock.h>

#include "orphan/protocol/client.h"
#include "served_socket.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

// A client that reads its first line, and the others only once it is told to.
class Reader {
 public:
  explicit Reader(const std::string& path) {
    std::future<void> answered = answered_.get_future();
    thread_ = std::thread([this, path, go = go_.get_future()] {
      (void)follow_daemon(path, {.verb = Verb::kHistory, .follow = true}, 30s,
                          [&](std::string_view line) -> Result<> {
                            lines_.emplace_back(line);
                            if (lines_.size() == 1) answered_.set_value();
                            go.wait();
                            return line == "last" || leaves_ ? Error{"done"} : Result<>();
                          });
    });
    answered.wait();
  }

  std::vector<std::string> read_all(bool leave_at_once = false) {
    leaves_ = leave_at_once;
    go_.set_value();
    thread_.join();
    return lines_;
  }

 private:
  std::promise<void> answered_;
  std::promise<void> go_;
  std::vector<std::string> lines_;
  bool leaves_ = false;
  std::thread thread_;
};

class Following : public testing::Test {
 protected:
  void SetUp() override {
    SocketLimits limits;
    limits.user_followers = limits.root_followers = 2;
    limits.follower_unread_bytes = limits.root_follower_unread_bytes = 1 << 20;
    const auto handler = [this](const Request& request, const Peer&, const Reply& reply) {
      if (!request.follow) return reply("{}");
      if (reply.stream("welcome\n")) followers.push_back(reply);
    };
    ASSERT_EQ(served.listen(handler, limits), "");
  }

  bool send(size_t follower, const std::string& lines) {
    bool open = false;
    served.on_loop([&] { open = followers.at(follower).stream(lines); });
    return open;
  }

  std::vector<Reply> followers;
  test::ServedSocket served;
  const std::string line = std::string(9999, 'x') + '\n';
};

TEST_F(Following, AReaderThatLagsWithinTheLimitGetsEveryLine) {
  Reader reader(served.path());
  for (int i = 0; i < 90; ++i) EXPECT_TRUE(send(0, line));
  EXPECT_TRUE(send(0, "last\n"));
  EXPECT_EQ(reader.read_all().size(), 92U);
}

TEST_F(Following, OneThatFallsFurtherBehindIsToldSoAndHoldsNobodyUp) {
  Reader slow(served.path());
  Reader other(served.path());
  size_t sent = 0;
  while (sent < 10'000 && send(0, line)) ++sent;
  EXPECT_LT(sent, 10'000U);
  EXPECT_TRUE(ask_daemon(served.path(), {.verb = Verb::kStatus}, 30s));
  EXPECT_TRUE(send(1, "last\n"));
  EXPECT_THAT(other.read_all(), testing::ElementsAre("welcome", "last"));

  const std::vector<std::string> lines = slow.read_all();
  EXPECT_EQ(lines.size(), sent + 2);
  EXPECT_THAT(lines.back(), HasSubstr("fell more than"));
}

TEST_F(Following, OneTooManyIsRefusedUntilAnotherLeaves) {
  Reader first(served.path());
  Reader second(served.path());
  EXPECT_THAT(Reader(served.path()).read_all().at(0), HasSubstr("too many followers"));
  first.read_all(/*leave_at_once=*/true);
  EXPECT_FALSE(send(0, "line\n"));
  EXPECT_EQ(Reader(served.path()).read_all(/*leave_at_once=*/true).at(0), "welcome");
  second.read_all(/*leave_at_once=*/true);
}

}  // namespace
}  // namespace orphan

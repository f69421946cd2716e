#include "orphan/protocol/request.h"

#include <gtest/gtest.h>

#include "orphan/control/limits.h"
#include "orphan/protocol/reply_text.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;

TEST(Request, SurvivesBeingWrittenAndRead) {
  const std::pair<Request, std::string> cases[] = {
      {{.verb = Verb::kList, .all = true}, R"({"command":"list","all":true})"},
      {{.verb = Verb::kHistory, .since = 1500ms, .limit = 0},
       R"({"command":"history","since_seconds":1.500,"limit":0})"},
      {{.verb = Verb::kTop, .since = 2h}, R"({"command":"top","since_seconds":7200})"},
      {{.verb = Verb::kStatus}, R"({"command":"status"})"},
      {{.verb = Verb::kTree}, R"({"command":"tree"})"},
      {{.verb = Verb::kWhy, .port = 65535}, R"({"command":"why","port":65535})"},
      {{.verb = Verb::kWhy, .object = "web_1.a-b"}, R"({"command":"why","object":"web_1.a-b"})"},
      {{.verb = Verb::kKeep, .pid = 1}, R"({"command":"keep","pid":1})"},
      {{.verb = Verb::kReap, .confirm = true, .pid = 7, .id = UINT64_MAX},
       R"({"command":"reap","confirm":true,"pid":7,"id":"ffffffffffffffff"})"},
      {{.verb = Verb::kRun}, R"({"command":"run"})"},
      {{.verb = Verb::kPause, .duration = 1ms}, R"({"command":"pause","seconds":0.001})"},
      {{.verb = Verb::kResume}, R"({"command":"resume"})"},
      {{.verb = Verb::kReload}, R"({"command":"reload"})"},
      {{.verb = Verb::kConfig}, R"({"command":"config"})"},
  };
  for (const auto& [request, text] : cases) {
    EXPECT_EQ(Json::parse(format_request(request)), Json::parse(text));
    const auto parsed = parse_request(text);
    EXPECT_TRUE(parsed && *parsed == request) << text;
  }
}

TEST(Request, TakesNullForAFieldLeftOut) {
  const auto parsed = parse_request(R"( {"schema":1,"command":"history","limit":null} )");
  ASSERT_TRUE(parsed);
  EXPECT_EQ(parsed->limit, 1000U);
}

TEST(Request, ARefusalNamesTheFault) {
  const std::pair<std::string, std::string> cases[] = {
      {"", "one JSON object"},
      {"[]", "one JSON object"},
      {std::string(4000, '['), "one JSON object"},
      {R"({"command":"status"}{})", "one JSON object"},
      {std::string(R"({"command":"status"})") + '\0' + "x", "one JSON object"},
      {"{\"command\":\"\xff\"}", "one JSON object"},
      {R"({"command":7})", "must be a string"},
      {R"({"command":"\u001b[2J"})", R"(no command "\x1b[2J")"},
      {R"({"command":"list","pid":1})", R"(list takes no field "pid")"},
      {R"({"command":"list","schema":2})", R"(no field "schema")"},
      {R"({"command":"list","all":1})", "all must be true or false"},
      {R"({"command":"keep"})", "keep needs pid"},
      {R"({"command":"keep","pid":0})", "pid must be"},
      {R"({"command":"keep","pid":-1})", "pid must be"},
      {R"({"command":"keep","pid":1.5})", "pid must be"},
      {R"({"command":"keep","pid":"1"})", "pid must be"},
      {R"({"command":"keep","pid":4294967297})", "pid must be"},
      {R"({"command":"why","port":65536})", "port must be"},
      {R"({"command":"why","pid":1,"port":2})", "needs one of"},
      {R"({"command":"reap","object":"../images"})", "object must be"},
      {R"({"command":"reap","pid":1,"id":"10000000000000000"})", "id must be"},
      {R"({"command":"reap","pid":1,"id":""})", "id must be"},
      {R"({"command":"pause","seconds":0})", "seconds must be"},
      {R"({"command":"pause","seconds":1e300})", "seconds must be"},
      {R"({"command":"history","filter":{"uids":[1]}})", "filter must be"},
      {R"({"command":"history","filter":{"users":[-1]}})", "filter must be"},
      {R"({"command":"history","filter":{"pods":"x"}})", "filter must be"},
      {R"({"command":"history","filter":[]})", "filter must be"},
      {R"({"command":"history","limit":-1})", "limit must be"},
  };
  for (const auto& [text, fault] : cases) {
    const auto parsed = parse_request(text);
    ASSERT_FALSE(parsed) << text;
    EXPECT_NE(parsed.error().message.find(fault), std::string::npos) << parsed.error().message;
  }
}

TEST(Request, AnErrorReplyIsOneLineOfJson) {
  EXPECT_EQ(error_reply({"a \"b\"\n\xff"}),
            R"({"code":"refused","error":"a \"b\"\\n\\xff","schema":1})");
}

const BootTime kNow(1h);

int admit_all(Quotas& quotas, uid_t uid) {
  int admitted = 0;
  while (quotas.admit(uid, kNow)) ++admitted;
  return admitted;
}

TEST(Quotas, OtherUsersCannotTakeRootsConnections) {
  Quotas quotas({});
  for (uid_t uid = 1; uid <= 6; ++uid) EXPECT_EQ(admit_all(quotas, uid), 32);
  EXPECT_EQ(admit_all(quotas, 7), 0);
  EXPECT_EQ(admit_all(quotas, 0), 64);
  quotas.release(1, 0);
  EXPECT_EQ(admit_all(quotas, 7), 1);
}

TEST(Quotas, LimitEachUsersRateButNotRoots) {
  Quotas quotas({});
  const auto served = [&](uid_t uid, BootTime now) {
    int count = 0;
    for (; count < 1000 && quotas.admit(uid, now); ++count) quotas.release(uid, 0);
    return count;
  };
  EXPECT_EQ(served(1, kNow), 200);
  EXPECT_EQ(served(2, kNow), 200);
  EXPECT_EQ(served(1, kNow + 1s), 50);
  EXPECT_EQ(served(1, kNow + 1h), 200);
  EXPECT_EQ(served(0, kNow), 1000);
}

TEST(Quotas, BoundUnreadReplies) {
  constexpr size_t kLarge = size_t{16} << 20;
  Quotas quotas({});
  for (uid_t uid = 0; uid <= 5; ++uid) admit_all(quotas, uid);
  for (uid_t uid = 1; uid <= 4; ++uid) {
    EXPECT_TRUE(quotas.hold(uid, kLarge));
    EXPECT_FALSE(quotas.hold(uid, kLarge));
  }
  EXPECT_FALSE(quotas.hold(5, kLarge));
  EXPECT_TRUE(quotas.hold(1, 1000));
  EXPECT_TRUE(quotas.hold(0, 4 * kLarge));
  EXPECT_FALSE(quotas.hold(0, kLarge));
  quotas.release(2, kLarge);
  EXPECT_TRUE(quotas.hold(5, kLarge));
}

TEST(Quotas, ForgetIdleUsers) {
  Quotas quotas({});
  for (uid_t uid = 1; uid <= 10000; ++uid) {
    ASSERT_TRUE(quotas.admit(uid, kNow + uid * 10ms));
    quotas.release(uid, 0);
  }
  EXPECT_LT(quotas.known_users(), 100U);
}

}  // namespace
}  // namespace orphan

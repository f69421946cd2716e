#include "orphan/model/json.h"

#include <gtest/gtest.h>

#include <vector>

namespace orphan {
namespace {

using namespace std::chrono_literals;

struct Inner {
  int count = 7;
  std::string label;
};
void json_fields(JsonFields& field, Inner& inner) {
  field("n", inner.count);
  field.or_null("label", inner.label);
}

struct Outer {
  Duration wait = 1s;
  BootTime at;
  std::optional<WallTime> when;
  Reason reason = Reason::kNone;
  std::optional<Policy> policy;
  std::vector<Inner> parts;
};
ORPHAN_JSON_FIELDS(Outer, wait, at, when, reason, policy, parts)

TEST(Json, OneListOfFieldsServesBothDirections) {
  const Outer outer{2ms, BootTime(5ns), WallTime(1500ms), Reason::kNohup, Policy::kCareful, {{}}};
  const std::string text = json_text(outer);
  EXPECT_EQ(json_text(Json::parse(text)),
            R"({"at":5,"parts":[{"label":null,"n":7}],"policy":"careful","reason":"nohup",)"
            R"("wait":2000000,"when":"1970-01-01T00:00:01.500Z"})");
  EXPECT_EQ(json_text(*parse_json<Outer>(text)), text);
}

TEST(Json, AbsentAndNullFieldsKeepTheirDefaults) {
  const Outer outer = *parse_json<Outer>(R"({"new":1,"wait":null,"parts":[{"label":"a"}]})");
  EXPECT_EQ(outer.wait, 1s);
  EXPECT_EQ(outer.policy, std::nullopt);
  EXPECT_EQ(outer.parts.at(0).count, 7);
  EXPECT_EQ(outer.parts.at(0).label, "a");
}

TEST(Json, ABadValueIsAnErrorThatNamesItsField) {
  EXPECT_EQ(parse_json<Outer>(R"({"wait":"long"})").error().message, R"(bad "wait")");
  EXPECT_EQ(parse_json<Outer>(R"({"reason":"whim"})").error().message, R"(bad "reason")");
  EXPECT_EQ(parse_json<Outer>("[]").error().message, "it is not a JSON object");
  EXPECT_EQ(parse_json<Outer>("{").error().message, "it is not JSON");
}

TEST(Json, TextCannotDisturbATerminal) {
  EXPECT_EQ(json_text("\x1b\x7f\xc2\x9b\xe2\x80\xae\\\n"), R"("\u001b\u007f\u009b\u202e\\\n")");
  EXPECT_EQ(json_text("caf\xc3\xa9 \xff"), "\"caf\xc3\xa9 \xef\xbf\xbd\"");
}

}  // namespace
}  // namespace orphan

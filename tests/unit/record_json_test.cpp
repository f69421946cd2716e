#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <random>

#include "findings.h"
#include "orphan/history/top.h"
#include "orphan/model/json.h"

namespace orphan {
namespace {

using nlohmann::json;

json ranking(Top top) {
  return std::move(top).ranking();
}

TEST(RecordJson, HasTheDocumentedFields) {
  EXPECT_EQ(json::parse(json_text(sample_finding(0x1f))), json::parse(R"({
    "kind": "process", "id": "1f", "pid": 4242, "uid": 1000, "command": ["tctl-auth", "--serve"],
    "command_cut": false, "pid_namespace": 4026531836, "inner_pid": 42, "state": "reaping",
    "reason": "leak", "activity": null,
    "evidence": "nothing shows that it was meant to outlive the launcher",
    "rule": null, "rss_bytes": 19922944, "started_at": "2026-01-01T12:00:00.000Z",
    "time": "2026-01-01T12:00:01.250Z", "signal": "SIGTERM", "zombie": false,
    "root": {"id": "abc", "pid": 4241, "uid": 1000, "command": ["tctl", "wf", "show"],
      "command_cut": false, "pid_namespace": 4026531836, "inner_pid": 41, "exit_code": 1,
      "signal": null, "out_of_memory": false, "ended_at": "2026-01-01T12:00:00.250Z",
      "redacted": false}})"));
}

TEST(RecordJson, ARedactedRootShowsOnlyItsEnding) {
  Finding finding = sample_finding(1);
  finding.root.redacted = true;
  const json root = json::parse(json_text(finding))["root"];
  for (const char* field : {"id", "pid", "uid", "inner_pid"}) EXPECT_EQ(root.at(field), nullptr);
  EXPECT_EQ(root["command"], json::array());
  EXPECT_EQ(root["exit_code"], 1);
}

TEST(RecordJson, EveryFieldSurvivesARoundTrip) {
  Finding pod = sample_finding(UINT64_MAX, State::kStuck);
  pod.who.uid = 4294967294;
  pod.who.command_cut = pod.zombie = true;
  pod.rule = "ci";
  pod.activity = Activity::kWorking;
  pod.root.ending = {std::nullopt, SIGRTMIN + 2, true};
  pod.workload = {"shop", "web-0", "", "1234-56", "c0ffee"};
  for (const Finding& finding : {pod, sample_container("c0ffee"), Finding()}) {
    const auto parsed = parse_json<Finding>(json_text(finding));
    ASSERT_TRUE(parsed);
    EXPECT_EQ(json_text(*parsed), json_text(finding));
  }
  EXPECT_EQ(json::parse(json_text(sample_container("c0ffee")))["pid"], nullptr);
  EXPECT_EQ(json::parse(json_text(pod))["namespace"], "shop");
}

TEST(RecordJson, RefusesWhatIsNoOrphan) {
  for (const char* text : {"", "{", "[]", "7", R"({"pid":"x"})", R"({"root":7})", R"({"id":7})"}) {
    EXPECT_FALSE(parse_json<Finding>(text)) << text;
  }
  EXPECT_TRUE(parse_json<Finding>(R"({"state":"reaped","root":{},"new":1})"));
}

TEST(RecordJson, TheTextWrittenDirectlyIsThatOfTheTree) {
  Finding finding = sample_finding(1, State::kWouldReap);
  finding.who.command = {"", "a\"\\[{\x1b\xff", "caf\xc3\xa9"};
  finding.holds = {{80, 443}, {"/dev/kvm"}, "/srv", 7, 0.5};
  finding.root.redacted = true;
  const Answer answer{finding, {Relative{finding.root}, Relative()}};
  EXPECT_EQ(json::parse(json_text(answer)), json::parse(json_text(json(answer))));
  EXPECT_EQ(json_text(answer).size(), json_text(json(answer)).size()) << "no field comes twice";
}

TEST(RecordJson, EscapesWhatCouldReachATerminal) {
  EXPECT_EQ(json_text("a\"b\\c\n\x1b[2J\x7f"), R"("a\"b\\c\n\u001b[2J\u007f")");
  EXPECT_EQ(json_text("\xc2\x9b \xe2\x80\xa8"), R"("\u009b \u2028")");
  EXPECT_EQ(json_text("caf\xc3\xa9 \xff"), "\"caf\xc3\xa9 \xef\xbf\xbd\"");
}

std::string ascii_of(std::string text) {
  std::erase_if(text, [](unsigned char c) { return c >= 0x80; });
  return text;
}

TEST(RecordJson, AnyBytesMakeValidJson) {
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string raw(random() % 12, 0);
    for (char& c : raw) c = static_cast<char>(random());
    const std::string read = json::parse(json_text(raw));
    ASSERT_EQ(read, valid_utf8(read));
    ASSERT_EQ(ascii_of(read), ascii_of(raw));
    ASSERT_EQ(printable(json_text(raw)), json_text(raw));
  }
}

TEST(RecordJson, TimesAgreeWithFormatTimeAndParseBack) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 1000; ++round) {
    const WallTime time(std::chrono::milliseconds(random() % 8'000'000'000'000));
    ASSERT_EQ(json(time), format_time(time));
    ASSERT_EQ(parse_time(format_time(time)), time);
  }
  for (const char* bad : {"", "2026-02-30T00:00:00.000Z", "2026-01-01T25:00:00.000Z",
                          "9999-01-01T00:00:00.000Z", "2026-01-01 00:00:00.000Z"}) {
    EXPECT_FALSE(parse_time(bad)) << bad;
  }
}

TEST(Top, GroupsByProgramWithMostLeaksFirst) {
  Top top;
  EXPECT_EQ(ranking(top), json::array());
  top.add(sample_container("c0ffee", State::kReaped));
  top.add(sample_finding(1, State::kReaped));
  top.add(sample_finding(2, State::kReaped));
  top.add(sample_finding(3, State::kSpared));
  Finding later = sample_finding(4, State::kWouldReap);
  later.who.command = {"/usr/bin/tctl-auth", "-v"};
  later.root.who.id = 7;
  later.time += std::chrono::hours(1);
  top.add(later);

  json programs = ranking(top);
  ASSERT_EQ(programs.size(), 2);
  EXPECT_EQ(programs[0]["example"]["id"], "4");
  programs[0].erase("example");
  EXPECT_EQ(programs[0], json::parse(R"({"root": "tctl", "program": "tctl-auth", "reaped": 2,
    "uid": null, "namespace": null, "processes": 3, "cpu_seconds": 0.0,
    "would_reap": 1, "sessions": 2, "rss_bytes": 59768832,
    "last_time": "2026-01-01T13:00:01.250Z", "outcomes": {"running": 0, "ended": 0, "used": 0},
    "holds": {"ports": [], "devices": [], "cwd": null, "pss_bytes": 0, "cpu_percent": 0.0}})"));
  EXPECT_EQ(programs[1]["program"], "postgres:16");
}

TEST(Top, AddsUpUsersAndNamespacesWithTheirCpuTime) {
  Finding ann = sample_finding(1, State::kReaped);
  ann.time = ann.started_at + std::chrono::seconds(100);
  ann.holds.emplace().cpu_percent = 50;
  ann.workload.emplace().pod_namespace = "shop";
  Finding bob = sample_finding(2, State::kSpared);
  bob.who.uid = 7;
  bob.rss_bytes *= 3;
  const auto lines = [&](Top top) {
    for (const Finding& one : {ann, ann, bob}) top.add(one);
    return ranking(std::move(top));
  };
  const json users = lines(Top(Grouping::kUser));
  ASSERT_EQ(users.size(), 1);
  EXPECT_EQ(users[0]["uid"], 1000);
  EXPECT_EQ(users[0]["cpu_seconds"], 100);
  EXPECT_EQ(lines(Top(Grouping::kNamespace))[0]["namespace"], "shop");
  const json live = lines(Top(Grouping::kUser, ann.started_at + std::chrono::seconds(10)));
  EXPECT_EQ(live[0]["uid"], 7) << "the most memory comes first";
  EXPECT_EQ(live[1]["cpu_seconds"], 10);
}

TEST(Top, CountsTheOverflowTogether) {
  Top top;
  Finding finding = sample_finding(1, State::kReaped);
  for (size_t i = 0; i < Top::kMaxPrograms + 5; ++i) {
    finding.who.command = {"job" + std::to_string(i)};
    top.add(finding);
  }
  const json programs = ranking(top);
  EXPECT_EQ(programs.size(), Top::kMaxPrograms + 1);
  EXPECT_EQ(programs[0]["program"], "(other)");
  EXPECT_EQ(programs[0]["reaped"], 5);
}

}  // namespace
}  // namespace orphan

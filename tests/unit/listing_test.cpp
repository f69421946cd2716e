#include "orphan/view/listing.h"

#include <gtest/gtest.h>

#include <sstream>

#include "orphan/view/selection.h"
#include "replies.h"

namespace orphan::cli {
namespace {

using namespace std::chrono_literals;
using test::decoded;
using test::record_of;

View view_of(Terminal terminal = {}) {
  return {terminal, sample_finding(1).started_at + 252s, false};
}

std::string listed(const std::vector<Record>& records, Terminal terminal = {}) {
  return render_list(select(records), view_of(terminal));
}

TEST(DecodeReply, ReadsWhatTheDaemonWrites) {
  Finding finding = sample_finding(0x1f);
  finding.workload = {"ci", "runner-1", "build", "u", "c"};
  finding.root.ending = {.exit_code = {}, .signal = SIGKILL, .out_of_memory = true};
  const Record record = record_of(finding);
  EXPECT_EQ(record.pid, 4242);
  EXPECT_EQ(record.uid, 1000U);
  EXPECT_EQ(record.command, finding.who.command);
  EXPECT_EQ(describe_state(record), "reaping: leak");
  EXPECT_EQ(record.time, finding.time);
  EXPECT_EQ(record.pod_namespace + record.pod + record.container, "cirunner-1build");
  EXPECT_EQ(describe_ending(record.root.value()), "SIGKILL, out of memory");
  EXPECT_EQ(record.json, test::json_of(finding));
}

TEST(DecodeReply, SkipsWhatItDoesNotKnow) {
  const Decoded reply = decoded(R"({"schema": 1, "new": [{"orphans": [{}]}], "map": {"entries": 7},
    "orphans": [ {"pid": "x", "extra": {"pid": 9, "a": [[]]}, "root": null} , 5, [], {"pid": 3}]})");
  ASSERT_EQ(reply.orphans.size(), 2U);
  EXPECT_FALSE(reply.orphans[0].pid || reply.orphans[0].root);
  EXPECT_EQ(reply.orphans[1].json, R"({"pid": 3})");
  EXPECT_EQ(reply.number("map.entries"), 7U);
}

TEST(DecodeReply, RefusesWhatIsNoReply) {
  for (const char* text : {"", "7", "[]", "{}", "null", R"({"schema":1)", R"({"schema":2})"}) {
    EXPECT_EQ(decode_reply(text).error().code, EPROTO) << text;
  }
  const Error refusal = decode_reply(R"({"schema":1,"error":"no\u001b","busy":true})").error();
  EXPECT_EQ(refusal.message, R"(no\x1b)");
  EXPECT_EQ(refusal.code, EBUSY);
}

TEST(Terminal, MeasuresAndClipsByColumns) {
  EXPECT_EQ(display_width("a日本e\u0301🙂"), 8U);
  const Terminal terminal{.columns = 12, .unicode = true};
  EXPECT_EQ(terminal.clip("日本語", 6), "日本語");
  EXPECT_EQ(terminal.clip("日本語", 4), "日…");
  EXPECT_EQ(Terminal{}.clip("abcdef", 4), "ab..");
  EXPECT_EQ(terminal.wrap("one two three", 4), "one two\n    three");
  EXPECT_EQ(Terminal{}.wrap("one two three", 4), "one two three");
}

TEST(Terminal, JsonStaysJsonAndCannotSteer) {
  EXPECT_EQ(printable_json("[\"\x7f\xc2\x9b\\n\"]\n"), "[\"\\u007f\\u009b\\n\"]\n");
}

TEST(Listing, ShowsProcessesAndDockerObjects) {
  Finding hidden = sample_finding(2, State::kSpared);
  hidden.root.redacted = true;
  hidden.root.ending = {.exit_code = {}, .signal = SIGKILL};
  EXPECT_EQ(listed({record_of(sample_finding(1)), record_of(hidden),
                    record_of(sample_container("abc", State::kWouldReap))}),
            R"(PID   USER  AGE    RSS  COMMAND                     ROOT                   STATE
4242  1000  4m12s  19M  tctl-auth --serve           tctl wf show (exit 1)  reaping: leak
4242  1000  4m12s  19M  tctl-auth --serve           [hidden] (SIGKILL)     spared: nohup
-     0     4m12s    -  container db (postgres:16)  tctl wf show (exit 1)  would-reap: dry-run
)");
}

TEST(Listing, HasNodeAndPodColumnsOnlyIfNeeded) {
  Record record = record_of(sample_finding(1));
  EXPECT_TRUE(listed({record}).starts_with("PID "));
  record.pod = "web-1";
  EXPECT_TRUE(listed({record}).starts_with("NAMESPACE  POD    CONTAINER  PID "));
  record.node = "n1";
  EXPECT_TRUE(listed({record}).starts_with("NODE  NAMESPACE "));
  Leaker leaker;
  leaker.node = "n1";
  EXPECT_TRUE(render_top({&leaker, 1}, view_of()).starts_with("NODE  PROGRAM "));
}

TEST(Listing, FitsEveryWidthAndKeepsTheEnding) {
  Record record = record_of(sample_finding(1, State::kSpared));
  record.command = {"/opt/bin/サーバー", std::string(300, 'x'), "🙂"};
  record.root.value().command = {"デプロイ.sh", "--対象", "本番環境のすべてのサーバー"};
  Record in_pod = record;
  in_pod.pod = in_pod.pod_namespace = in_pod.container = std::string(60, 'p');
  for (size_t columns = 1; columns <= 200; ++columns) {
    const Terminal terminal{.columns = columns, .unicode = columns % 2 == 0};
    const std::string table = listed({record}, terminal);
    std::istringstream lines(table + listed({in_pod}, terminal));
    for (std::string line; std::getline(lines, line);) {
      ASSERT_LE(display_width(line), columns) << line;
      ASSERT_EQ(valid_utf8(line), line);
    }
    if (columns < 50) continue;
    EXPECT_NE(table.find("(exit 1)"), std::string::npos) << table;
    EXPECT_NE(table.find("spared: nohup"), std::string::npos) << table;
  }
}

TEST(Listing, OnATerminalAScriptGoesByItsOwnName) {
  Record record = record_of(sample_finding(1));
  record.root.value().command = {"/bin/sh", "./ci/deploy.sh", "prod"};
  EXPECT_NE(listed({record}, {.columns = 200}).find("  deploy.sh prod (exit"), std::string::npos);
  EXPECT_NE(listed({record}).find("  /bin/sh ./ci/deploy.sh prod (exit"), std::string::npos);
}

TEST(Listing, InAPipeNothingIsClippedAndOneLongLinePadsNoOther) {
  const Record plain = record_of(sample_finding(1));
  Record lengthy = plain;
  lengthy.command = {"/opt/bin/server", std::string(5000, 'x')};
  const std::string table = listed({plain, lengthy});
  EXPECT_NE(table.find(join_command(lengthy.command)), std::string::npos);
  EXPECT_LT(table.size(), 5500U);
}

TEST(Listing, EscapesEveryField) {
  const std::string hostile = "\x1b[2J\n\xc2\x9b\xff";
  Record r = record_of(sample_finding(1));
  r.command = r.root.value().command = {hostile};
  r.state = r.reason = r.node = r.pod = r.pod_namespace = r.container = hostile;
  r.root.value().signal = hostile;
  const std::string table = listed({r}) + render_history(select({&r, 1}), view_of());
  EXPECT_EQ(printable_lines(table), table);
  EXPECT_EQ(std::count(table.begin(), table.end(), '\n'), 4);
  EXPECT_NE(listed({r}, {.columns = 500, .colour = true}).find("\x1b[1mPID"), std::string::npos);
}

TEST(Listing, AZombieComesWithItsCure) {
  Record record = record_of(sample_finding(1, State::kReaped));
  EXPECT_EQ(render_cures(select({&record, 1}), view_of()), "");
  record.zombie = true;
  EXPECT_NE(listed({record}).find("reaped (zombie)"), std::string::npos);
  EXPECT_NE(render_cures(select({&record, 1}), view_of()).find("tini"), std::string::npos);
}

TEST(Selection, FiltersAndSorts) {
  std::vector<Record> records(3, record_of(sample_finding(1)));
  for (int i = 0; i < 3; ++i) records[i].pid = i;
  records[0].command = {"node", "[a].js"};
  records[1].uid = 7;
  records[1].state = "spared";
  records[1].rss_bytes *= 2;
  records[2].pod = "web-1";
  records[2].pod_namespace = "prod";
  records[2].reason = "coprocess";
  records[2].root.value().command = {"make", "test"};
  records[2].started_at = WallTime(1s);
  const auto pids = [&](void (*set)(Selection&)) {
    Selection selection;
    set(selection);
    std::string text;
    for (const Record* r : select(records, selection)) text += std::to_string(r->pid.value());
    return text;
  };
  using S = Selection&;
  EXPECT_EQ(pids([](S s) { s.users = {7}; }), "1");
  EXPECT_EQ(pids([](S s) { s.states = {"spared", "reaping"}, s.reasons = {"leak"}; }), "01");
  EXPECT_EQ(pids([](S s) { s.commands = {"[a].js"}; }), "0");
  EXPECT_EQ(pids([](S s) { s.roots = {"ma*st"}; }), "2");
  EXPECT_EQ(pids([](S s) { s.pods = {"*"}, s.namespaces = {"prod"}; }), "2");
  EXPECT_EQ(pids([](S s) { s.pods = {"web"}; }), "");
  EXPECT_EQ(pids([](S s) { s.sort = "rss"; }), "102");
  EXPECT_EQ(pids([](S s) { s.sort = "age"; }), "201");
  EXPECT_EQ(pids([](S s) { s.sort = "state", s.reverse = true; }), "102");
}

}  // namespace
}  // namespace orphan::cli

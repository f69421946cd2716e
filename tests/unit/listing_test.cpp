#include "orphan/view/listing.h"

#include <gtest/gtest.h>

#include <sstream>

#include "orphan/view/selection.h"
#include "replies.h"

namespace orphan::cli {
namespace {

using namespace std::chrono_literals;
using test::record_of;

View view_of(Terminal terminal = {}) {
  return {terminal, sample_finding(1).started_at + 252s, false};
}

std::string listed(const std::vector<Record>& records, Terminal terminal = {}) {
  return render_list(select(records), view_of(terminal));
}

TEST(ParseReply, ReadsWhatTheDaemonWrites) {
  Finding finding = sample_finding(0x1f);
  finding.workload = {"ci", "runner-1", "build", "u", "c"};
  finding.root.ending = {.exit_code = {}, .signal = SIGKILL, .out_of_memory = true};
  const Record record = record_of(finding);
  EXPECT_EQ(describe_state(record), "reaping: leak");
  EXPECT_EQ(describe_ending(record.root), "SIGKILL, out of memory");
  EXPECT_EQ(json_text(record), json_text(finding));
}

TEST(ParseReply, SkipsWhatItDoesNotKnow) {
  const auto reply = parse_reply<HistoryReply>(R"({"schema": 1, "new": [{"orphans": [{}]}],
    "orphans": [{"extra": {"pid": 9, "a": [[]]}, "root": null}, 5, [], {"pid": 3, "x": 1}],
    "total": 7})");
  ASSERT_EQ(reply->items.size(), 2U);
  EXPECT_EQ(reply->items[0].who.pid, 0);
  EXPECT_FALSE(reply->items[0].root.known());
  EXPECT_EQ(reply->items[1].who.pid, 3);
  EXPECT_EQ(reply->total, 7U);
}

TEST(ParseReply, RefusesWhatIsNoReply) {
  for (const char* text : {"", "7", "[]", "{}", "null", R"({"schema":1)", R"({"schema":2})",
                           R"({"schema":1,"orphans":[{"pid":"x"}]})"}) {
    EXPECT_EQ(parse_reply<OrphansReply>(text).error().code, EPROTO) << text;
  }
  const Error refusal = open_reply(R"({"schema":1,"error":"no\u001b","code":"busy"})").error();
  EXPECT_EQ(refusal.message, R"(no\x1b)");
  EXPECT_EQ(refusal.code, EBUSY);
}

TEST(ParseReply, ARefusalKeepsItsCodeAndAMismatchAsksForARestart) {
  for (const int code : {0, ESRCH, EPERM, ECANCELED, EBUSY}) {
    const Error refusal = open_reply(error_reply({"no", code})).error();
    EXPECT_EQ(refusal.code, code);
    EXPECT_EQ(refusal.message, "no");
  }
  for (const std::string& text : {error_reply(parse_request(R"({"command":"new"})").error()),
                                  std::string(R"({"schema":1,"error":"no such field"})"),
                                  std::string(R"({"schema":1,"orphans":[{"state":"new"}]})")}) {
    const Error error = parse_reply<OrphansReply>(text).error();
    EXPECT_EQ(error.code, EPROTO) << text;
    EXPECT_NE(error.message.find("restart the daemon"), std::string::npos) << text;
  }
}

TEST(Listing, ATreeIsOneRowWithItsTotalsUnlessFatesDiffer) {
  std::vector<Record> records;
  for (const uint64_t id : {1, 2, 3, 4, 5}) {
    Record& record = records.emplace_back(record_of(sample_finding(id, State::kWouldReap)));
    record.parent = id == 5 ? 0 : id - 1;
    record.holds.emplace().ports = {static_cast<uint16_t>(id)};
  }
  records[3].state = State::kSpared;
  const std::vector<Record> rows = one_for_each_tree(select(records));
  ASSERT_EQ(rows.size(), 3U);
  EXPECT_EQ(rows[0].processes, 3U);
  EXPECT_EQ(rows[1].who.id, 4U);
  EXPECT_NE(listed(rows).find("3  57M"), std::string::npos);
  EXPECT_NE(listed(rows).find(":1,:2,:3"), std::string::npos);
}

TEST(Listing, ShowsTheActivityOfAPendingOrphan) {
  Finding finding = sample_finding(1, State::kPending);
  finding.reason = Reason::kNone;
  EXPECT_TRUE(listed({record_of(finding)}).ends_with("  pending\n"));
  finding.activity = Activity::kWorking;
  EXPECT_TRUE(listed({record_of(finding)}).ends_with("  pending: working\n"));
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
  record.workload.emplace().pod = "web-1";
  EXPECT_TRUE(listed({record}).starts_with("NAMESPACE  POD    CONTAINER  PID "));
  record.node = "n1";
  EXPECT_TRUE(listed({record}).starts_with("NODE  NAMESPACE "));
  OnNode<Leaker> leaker;
  leaker.node = "n1";
  EXPECT_TRUE(render_top({&leaker, 1}, view_of()).starts_with("NODE  PROGRAM "));
}

TEST(Listing, FitsEveryWidthAndKeepsTheEnding) {
  Record record = record_of(sample_finding(1, State::kSpared));
  record.who.command = {"/opt/bin/サーバー", std::string(300, 'x'), "🙂"};
  record.root.who.command = {"デプロイ.sh", "--対象", "本番環境のすべてのサーバー"};
  Record in_pod = record;
  const std::string name(60, 'p');
  in_pod.workload = {name, name, name, "", ""};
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

TEST(Listing, AtEightyColumnsTheCommandHasTheRoom) {
  Record record = record_of(sample_finding(1, State::kWouldReap));
  record.who.pid = 1'234'567;
  record.who.command = {"/usr/bin/node", "server.js", "--port", "3000", "--inspect", "--watch"};
  record.root.who.command = {"npm", "run", "integration-tests", "--", "--verbose"};
  const std::vector<Record> records{record};
  View view = view_of({.columns = 80, .unicode = true});
  for (const std::string& table :
       {render_list(select(records), view), render_history(select(records), view)}) {
    for (const char* part : {"node server.js --port", "npm", "(exit 1)", "would-reap", "1234567"}) {
      EXPECT_NE(table.find(part), std::string::npos) << part << '\n' << table;
    }
  }
  view.now += 48h;
  const std::string day = describe_time(record.time, "%b %d");
  EXPECT_NE(render_history(select(records), view).find(day + "  1234567"), std::string::npos);
}

TEST(Listing, OnATerminalAScriptGoesByItsOwnName) {
  Record record = record_of(sample_finding(1));
  record.root.who.command = {"/bin/sh", "./ci/deploy.sh", "prod"};
  EXPECT_NE(listed({record}, {.columns = 200}).find("  deploy.sh prod (exit"), std::string::npos);
  EXPECT_NE(listed({record}).find("  /bin/sh ./ci/deploy.sh prod (exit"), std::string::npos);
}

TEST(Listing, InAPipeNothingIsClippedAndOneLongLinePadsNoOther) {
  const Record plain = record_of(sample_finding(1));
  Record lengthy = plain;
  lengthy.who.command = {"/opt/bin/server", std::string(5000, 'x')};
  const std::string table = listed({plain, lengthy});
  EXPECT_NE(table.find(join_command(lengthy.who.command)), std::string::npos);
  EXPECT_LT(table.size(), 5500U);
}

TEST(Listing, EscapesEveryField) {
  const std::string hostile = "\x1b[2J\n\xc2\x9b\xff";
  Record r = record_of(sample_finding(1));
  r.who.command = r.root.who.command = {hostile};
  r.reason = Reason::kNone;
  r.node = hostile;
  r.workload = {hostile, hostile, hostile, "", ""};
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
  for (int i = 0; i < 3; ++i) records[i].who.pid = i;
  records[0].who.command = {"node", "[a].js"};
  records[1].who.uid = 7;
  records[1].state = State::kSpared;
  records[1].rss_bytes *= 2;
  records[2].workload = {"prod", "web-1", "", "", ""};
  records[2].reason = Reason::kCoprocess;
  records[2].root.who.command = {"make", "test"};
  records[2].started_at = WallTime(1s);
  const auto pids = [&](void (*set)(Selection&)) {
    Selection selection;
    set(selection);
    std::string text;
    for (const Record* r : select(records, selection)) text += std::to_string(r->who.pid);
    return text;
  };
  using S = Selection&;
  EXPECT_EQ(pids([](S s) { s.filter.users = {7}; }), "1");
  EXPECT_EQ(pids([](S s) {
              s.filter.states = {"spared", "reaping"}, s.filter.reasons = {"leak"};
            }),
            "01");
  EXPECT_EQ(pids([](S s) { s.filter.commands = {"[a].js"}; }), "0");
  EXPECT_EQ(pids([](S s) { s.filter.roots = {"ma*st"}; }), "2");
  EXPECT_EQ(pids([](S s) { s.filter.pods = {"*"}, s.filter.namespaces = {"prod"}; }), "2");
  EXPECT_EQ(pids([](S s) { s.filter.pods = {"web"}; }), "");
  EXPECT_EQ(pids([](S s) { s.sort = "rss"; }), "102");
  EXPECT_EQ(pids([](S s) { s.sort = "age"; }), "201");
  EXPECT_EQ(pids([](S s) { s.sort = "state", s.reverse = true; }), "102");
}

}  // namespace
}  // namespace orphan::cli

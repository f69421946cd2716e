// orphanctl from its arguments to its output, against a Server that gives prepared replies.
#include "../../src/programs/orphanctl/parser.h"
#include "../../src/programs/orphanctl/screen.h"
#include "replies.h"
#include "rule_support.h"
#include "served_socket.h"

namespace orphan::ctl {
namespace {

using test::reply_of;

#define EXPECT_HAS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

class Orphanctl : public testing::Test {
 protected:
  // The last reply is repeated.
  void serve(const std::vector<std::string>& replies) {
    served_.close();
    requests.clear();
    ASSERT_EQ(
        served_.listen([this, replies](const Request& request, const Peer&, const Reply& reply) {
          requests.push_back(Json::parse(format_request(request)));
          reply(replies[std::min(requests.size(), replies.size()) - 1]);
        }),
        "");
  }

  int run(const std::string& line) {
    testing::internal::CaptureStdout();
    testing::internal::CaptureStderr();
    const int status = orphanctl(test::command_of("--socket=" + served_.path() + ' ' + line));
    out = testing::internal::GetCapturedStdout();
    err = testing::internal::GetCapturedStderr();
    served_.on_loop([] {});
    return status;
  }

  std::string out;
  std::string err;
  Json requests = Json::array();

 private:
  test::ServedSocket served_;
};

TEST_F(Orphanctl, BadUsageIsOneLineAndStatus2) {
  for (const char* line : {"",
                           "lsit",
                           "list extra",
                           "list --state dead",
                           "list --user no-such-user",
                           "list --sort x",
                           "list --all=no",
                           "why",
                           "why 0",
                           "why :0",
                           "why :65536",
                           "why 1 2",
                           "why a/b",
                           "keep web",
                           "keep 99999999999",
                           "reap :0",
                           "reap -y -n 5",
                           "pause 5",
                           "pause 0s",
                           "history -n -1",
                           "top --since x",
                           "top --rules --json",
                           "run",
                           "run --",
                           "run --json true",
                           "completion",
                           "completion csh",
                           "status --timeout",
                           "\x1b[2J"}) {
    EXPECT_EQ(run(line), 2) << line;
    EXPECT_EQ(out, "");
    EXPECT_EQ(err, printable(err.substr(0, err.size() - 1)) + '\n');
    EXPECT_HAS(err, "--help");
  }
}

TEST_F(Orphanctl, EveryCommandHasHelpWithExamplesThatParse) {
  ASSERT_EQ(run("--help"), 0);
  const std::string overview = out;
  for (const Subcommand& command : subcommands()) {
    EXPECT_HAS(overview, "\n  " + command.name + ' ');
    EXPECT_EQ(run(command.name + " --help"), 0);
    EXPECT_HAS(out, "Examples:\n  orphanctl " + command.name);
    for (size_t start = 0; start < out.size(); start = out.find('\n', start) + 1) {
      EXPECT_LE(out.find('\n', start) - start, 80U) << out;
    }
    for (const Example& example : command.examples) {
      const std::string line(example.line.substr(0, example.line.find_first_of("|>")));
      EXPECT_TRUE(parse_arguments(test::command_of(line))) << line;
    }
    // The completions put these between quotes and brackets as they are.
    std::string texts = command.summary;
    for (const Argument& argument : command.arguments)
      texts += argument.positional() ? "" : argument.help;
    EXPECT_EQ(texts.find_first_of("'[]:\\"), std::string::npos) << texts;
  }
  EXPECT_EQ(run("--version"), 0);
  EXPECT_EQ(out, "orphanctl " ORPHAND_VERSION "\n");
}

TEST_F(Orphanctl, RunPassesTheCommandOnUntouched) {
  const Command command = {"list", "--help", "[a,b]", "", "--", "--socket", "x"};
  for (Command words :
       {Command{"run"}, {"run", "--"}, {"--timeout", "1s", "run", "--socket", "run"}}) {
    words.insert(words.end(), command.begin(), command.end());
    EXPECT_EQ(test::must(parse_arguments(words)).options.command, command);
  }
}

TEST_F(Orphanctl, APatternIsTakenAsItIs) {
  const auto invocation = test::must(parse_arguments({"list", "--root", "[a,b]", "--root", "x,y"}));
  EXPECT_EQ(invocation.options.selection.filter.roots, (Command{"[a,b]", "x,y"}));
}

TEST_F(Orphanctl, WithNoDaemonItGivesTheCure) {
  for (const char* line : {"list", "list -w", "status --json", "reap -y 5", "keep 5"}) {
    EXPECT_EQ(run(line), 1) << line;
    EXPECT_EQ(out, "");
    EXPECT_HAS(err, "systemctl start orphand");
    EXPECT_EQ(err.find('\n'), err.size() - 1);
  }
}

TEST_F(Orphanctl, SendsTheRequestAndPassesJsonThrough) {
  const std::string reply = R"({ "schema": 1, "orphans": [{}], "new": 1.50 })";
  const std::pair<const char*, const char*> cases[] = {
      {"list -a", R"({"command":"list","all":true})"},
      {"history -n 5 --since 1h", R"({"command":"history","since_seconds":3600,"limit":5})"},
      {"why :3000", R"({"command":"why","port":3000})"},
      {"why 123456789012", R"({"command":"why","object":"123456789012"})"},
      {"tree 7", R"({"command":"tree","pid":7})"},
      {"pause 1m", R"({"command":"pause","seconds":60})"},
  };
  for (const auto& [line, request] : cases) {
    serve({reply});
    EXPECT_EQ(run(std::string(line) + " --json"), 0) << err;
    EXPECT_EQ(out, reply + '\n');
    EXPECT_EQ(requests, Json::array({Json::parse(request)}));
  }
}

TEST_F(Orphanctl, ReapConfirmsTheVeryProcessThatItWasShown) {
  serve({R"({"schema":1,"orphans":[{}],"id":"a1"})"});
  EXPECT_EQ(run("reap -n db"), 0) << err;
  EXPECT_EQ(requests, Json::parse(R"([{"command":"reap","object":"db"}])"));
  serve({R"({"schema":1,"orphans":[{}],"id":"a1"})"});
  EXPECT_EQ(run("reap 7 --yes"), 0) << err;
  EXPECT_EQ(requests, Json::parse(R"([{"command":"reap","pid":7},
                                      {"command":"reap","pid":7,"confirm":true,"id":"a1"}])"));
}

TEST_F(Orphanctl, ARefusalIsAFailureEvenAsJson) {
  serve({R"({"schema":1,"error":"only root\u001b may","code":"not-permitted"})"});
  EXPECT_EQ(run("pause --json"), 1);
  EXPECT_EQ(out, "");
  EXPECT_EQ(err, "orphanctl: only root\\x1b may\n");
}

TEST_F(Orphanctl, SaysWhenThereIsNothing) {
  serve({reply_of({})});
  for (const char* line : {"list", "list --all", "history --since 1h", "top"}) {
    EXPECT_EQ(run(line), 0);
    EXPECT_TRUE(out.starts_with("No")) << out;
  }
  serve({reply_of({sample_finding(1)})});
  EXPECT_EQ(run("list --state stuck,spared"), 0);
  EXPECT_EQ(out, "No orphans match, of 1.\n");
}

TEST_F(Orphanctl, HistoryHasTheDaemonFilterAndSortsWhatComes) {
  const Finding a = sample_finding(1, State::kReaped);
  const Finding b = sample_finding(2, State::kReaped);
  serve({reply_of({a, b}, {{"total", 3}})});
  EXPECT_EQ(run("history --json --state reaped -n 2 -r"), 0);
  EXPECT_EQ(out, reply_of({b, a}, {{"total", 3}}) + '\n');
  EXPECT_EQ(requests.at(0)["limit"], 2);
  EXPECT_EQ(requests.at(0)["filter"]["states"], Json::array({"reaped"}));
}

TEST_F(Orphanctl, WhyTellsWhatAWatchedOrphanIsDoing) {
  Answer answer{sample_finding(1, State::kPending), {Relative{sample_finding(1).root}}};
  answer.process.reason = Reason::kNone;
  answer.process.activity = Activity::kWorking;
  answer.process.evidence = "wrote 48M to out.mp4";
  serve({reply_text({{"answers", Json::array({answer})}})});
  EXPECT_EQ(run("why 4242"), 0);
  EXPECT_HAS(out, "     State: pending\n  Activity: working\n   Because: wrote 48M to out.mp4\n");
  EXPECT_HAS(out, "   Lineage: 4241 tctl wf show (exit 1)\n");
  EXPECT_HAS(out, "orphanctl reap 4242\nTo spare this one: orphanctl keep 4242\n");
}

TEST_F(Orphanctl, ReapDoesNotGoAheadWithNobodyToAsk) {
  serve({reply_of({sample_finding(1)}, {{"spared", Json::array()}, {"id", "1"}})});
  EXPECT_EQ(run("reap 4242"), 1);
  EXPECT_HAS(err, "--yes");
  EXPECT_EQ(requests, Json::parse(R"([{"command":"reap","pid":4242}])"));
}

TEST_F(Orphanctl, RunWaitsOutABusyDaemonAndFailsAsAShellDoes) {
  serve({error_reply({"busy", EBUSY}), error_reply({"busy", EBUSY}), R"({"schema":1})"});
  EXPECT_EQ(run("run -- /no/such/program"), 127);
  EXPECT_EQ(requests, Json::parse(R"([{"command":"run"}, {"command":"run"}, {"command":"run"},
                                      {"command":"status"}])"));
  EXPECT_EQ(run("run -- /dev/null"), 126);
}

TEST_F(Orphanctl, TreeDrawsChildrenUnderTheirParents) {
  ::setenv("LC_ALL", "C", 1);
  serve({R"({"schema":1,"processes":[{"id":"a","redacted":true},
    {"id":"b","parent":"a","pid":2,"command":["make"],"ended":true,"exit_code":2},
    {"id":"c","parent":"a","pid":3,"command":["vi"]},
    {"id":"d","parent":"b","pid":4,"command":["x\n"],"state":"spared","reason":"nohup"}]})"});
  EXPECT_EQ(run("tree"), 0);
  ::unsetenv("LC_ALL");
  EXPECT_EQ(out, "[hidden]\n|-2 make (exit 2)\n| `-4 x\\n [spared: nohup]\n`-3 vi\n");
}

TEST_F(Orphanctl, ADeepTreeTakesRoomInProportion) {
  std::string reply = R"({"schema":1,"processes":[{"id":"0"})";
  for (int i = 1; i < 3000; ++i) {
    reply += R"(,{"id":")" + std::to_string(i) + R"(","parent":")" + std::to_string(i - 1) + "\"}";
  }
  serve({reply + "]}"});
  EXPECT_EQ(run("tree"), 0);
  EXPECT_HAS(out, "<2999> ");
  EXPECT_LT(out.size(), 3000U * 120);
}

TEST_F(Orphanctl, NoTextOfAReplyIsPrintedRaw) {
  const std::string who = R"("pid":1,"command":["@"],"ended":true)";
  const std::string record = '{' + who + R"(,"reason":"rule","evidence":"@","rule":"@","pod":"@",
    "namespace":"@","container":"@","docker":{"id":"@"},"root":{)" +
                             who + "}}";
  std::string reply = R"({"schema":1,"version":"@","mode":"@","policy":"@","kernel":"@","toml":"@",
    "reload_error":"@","lost":{"@":1},"features":{"@":{"state":"@","detail":"@"}},"orphans":[)" +
                      record + R"(],"spared":[)" + record + R"(],"processes":[{"state":"@",)" +
                      who + R"(}],"programs":[{"root":"@","program":"@","example":)" + record +
                      R"(}],"answers":[{"process":)" + record + R"(,"ancestors":[{)" + who +
                      "}]}]}";
  for (size_t at = 0; (at = reply.find('@')) != std::string::npos;) {
    reply.replace(at, 1, R"(\u001b[2J\u009b\r\u202e)");
  }
  serve({reply});
  for (const char* line : {"list", "history", "top", "status", "tree", "why 1", "keep 1",
                           "reap -y 1", "config", "doctor"}) {
    run(line);
    EXPECT_HAS(out, R"(\x1b[2J\u009b)") << line << err;
    EXPECT_EQ(cli::printable_lines(out), out) << line;
  }
}

TEST(Screen, AFrameNeverScrolls) {
  const cli::Terminal terminal{.columns = 80, .rows = 2};
  EXPECT_EQ(frame("a\n", terminal), "\x1b[1;1H\x1b[Ka\x1b[2;1H\x1b[K");
  EXPECT_EQ(frame("a\nb\nc\n", terminal), "\x1b[1;1H\x1b[Ka\x1b[2;1H\x1b[K(2 more lines)");
}

}  // namespace
}  // namespace orphan::ctl

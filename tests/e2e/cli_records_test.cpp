// What leaves the daemon: hostile command lines, secrets and metrics.
#include "cli_support.h"
#include "orphan/view/terminal.h"

namespace e2e {
namespace {

class CliRecords : public E2e {
 protected:
  // A failed root and its orphan, with these arguments in both command lines. `act` stops at
  // `idle` and at `exit`, and so never reads them.
  static Process leak_with(const std::string& name, bool detached,
                           const std::vector<std::string>& arguments) {
    std::vector<std::string> command = {"act", "child", "[",   detached ? "setsid" : "setpgid",
                                        "as",  name,    "idle"};
    command.insert(command.end(), arguments.begin(), arguments.end());
    command.insert(command.end(), {"]", "await", name, "exit", "1"});
    spawn(command).wait_status();
    return find(name);
  }

  static std::string get(const std::string& path) {
    const Output output = run("bash -c 'exec 3<>/dev/tcp/127.0.0.1/9753 && printf \"GET " + path +
                              " HTTP/1.0\\r\\n\\r\\n\" >&3 && cat <&3'");
    return output.out;
  }
};

TEST_F(CliRecords, AHostileCommandLineStaysTextEverywhere) {
  const std::vector<std::string> hostile = {"\x1b]0;title\a", "\nforged line\r", "\xff\xc2\x9b\x7f",
                                            "\"}\\", "\xe2\x80\xae"};
  daemon.start();
  const Process spared = leak_with("spared", true, hostile);
  const Process reaped = leak_with("reaped\x1b\r\xff\xc2\x9b\"", false, hostile);
  expect_spared(spared, "own-session");
  const Orphan record = expect_reaped(reaped, "leak");
  EXPECT_HAS(record.command, "reaped\x1b\r\xef\xbf\xbd\xc2\x9b\" idle *** ***");
  EXPECT_HAS(ctl("list"), "\\nforged line");

  daemon.await_log("reaping");
  std::vector<std::string> outputs = {daemon.log()};
  for (const std::string& command :
       {std::string("list"), std::string("history"), std::string("tree"), "why " + pid_of(spared),
        "why " + pid_of(reaped), "reap -n " + pid_of(spared), "keep " + pid_of(spared)}) {
    outputs.push_back(ctl(command));
    outputs.push_back(ctl(command + " --json"));
    EXPECT_EQ(Json::parse(outputs.back())["schema"].number(), 1);
  }
  for (const std::string& output : outputs) {
    EXPECT_HAS(output, "\\u009b");
    EXPECT_LACKS(output, "\nforged");
    EXPECT_EQ(orphan::cli::printable_lines(output), output);
  }
}

TEST_F(CliRecords, SecretsAreNeitherLoggedNorStored) {
  ::setenv("SOME_VARIABLE", "hunter2-environment", 1);
  daemon.start();
  const Process worker =
      leak_with("worker", false, {"--password=hunter2", "--token", "hunter2", "--port", "8080"});
  const Orphan record = expect_reaped(worker, "leak");
  EXPECT_EQ(record.command, "worker idle --password=*** --token *** --port 8080");
  EXPECT_HAS(record.root_command, "--password=***");
  for (const std::string& command :
       {std::string("history"), std::string("top"), "why " + pid_of(worker)}) {
    EXPECT_LACKS(ctl(command + " --json"), "hunter2") << command;
  }
  daemon.stop();
  EXPECT_HAS(daemon.log(), "--password=***");
  must_run("grep -rq -e --port orphand.state");
  EXPECT_EQ(run("grep -r hunter2 orphand.log orphand.state").out, "");
}

TEST_F(CliRecords, MetricsAreOffUntilAskedFor) {
  daemon.start();
  EXPECT_EQ(must_run("tail -q -n +2 /proc/net/tcp"), "");
  daemon.stop();

  daemon.start({.config = "metrics_listen = \"127.0.0.1:9753\""});
  EXPECT_HAS(get("/healthz"), " 200 ");
  EXPECT_HAS(get("/readyz"), " 200 ");
  EXPECT_HAS(get("/other"), " 404 ");
  expect_reaped(leak("worker"), "leak");
  expect_spared(leak("agent", "ignore HUP"), "nohup");
  expect_total_reaped(1);
  ctl("pause");
  const std::string page = get("/metrics");
  for (const char* line :
       {"orphand_reaped_total{reason=\"leak\"} 1\n", "orphand_spared_total{reason=\"nohup\"} 1\n",
        "orphand_reap_latency_seconds_count 1\n", "orphand_mode{mode=\"paused\"} 1\n",
        "orphand_lost_events_total{cause=\"map_full\"} 0\n", "orphand_map_capacity "}) {
    EXPECT_HAS(page, line);
  }
  EXPECT_LACKS(page, "orphand_recovered_bytes_total 0\n");
  EXPECT_LACKS(page, "worker");
}

}  // namespace
}  // namespace e2e

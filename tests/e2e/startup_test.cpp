// What stops a start is said in one line, with exit status 1.
#include "fixture/fixture.h"

namespace e2e {
namespace {

class Startup : public E2e {
 protected:
  void SetUp() override {
    E2e::SetUp();
    daemon.configure("");
  }

  static void expect_refusal(const std::string& command, const std::string& cause) {
    const Output output = run(command);
    EXPECT_EQ(output.status, 1) << command;
    EXPECT_EQ(output.out, "");
    EXPECT_EQ(lines_of(output.err).size(), 1U) << output.err;
    EXPECT_TRUE(contains(output.err, cause)) << output.err;
  }
};

TEST_F(Startup, WithoutPrivilege) {
  expect_refusal(as_user(1000) + daemon.command(), "CAP_BPF");
  expect_refusal("setpriv --bounding-set -all " + daemon.command(), "CAP_BPF");
}

TEST_F(Startup, WithoutBtf) {
  must_run("mount -t tmpfs none /sys/kernel/btf");
  expect_refusal(daemon.command(), "BTF");
}

TEST_F(Startup, WithABadConfiguration) {
  write_text("orphand.toml", "policy = \"careful\"\nlingre = \"1s\"\n");
  expect_refusal(daemon.command(), "orphand.toml:2");
  EXPECT_FALSE(exists(daemon.socket()));
}

TEST_F(Startup, WithNoDaemonToTalkTo) {
  expect_refusal("orphanctl status", "orphand");
  daemon.start();
  EXPECT_EQ(run("orphanctl status").status, 0);
  daemon.crash();  // This leaves the socket file behind.
  expect_refusal("orphanctl status", "orphand");
}

TEST_F(Startup, AnEmptyConfigurationGivesTheDefaults) {
  daemon.allow_warning("the file is empty");
  write_text("empty.toml");
  daemon.start({.flags = "--config empty.toml"});
  const auto before = Clock::now();
  expect_reaped(leak("plugin"), "leak");
  EXPECT_GE(Clock::now() - before, 1s);
  EXPECT_EQ(daemon.status()["policy"].text(), "standard");
  EXPECT_EQ(daemon.status()["mode"].text(), "enforce");
}

}  // namespace
}  // namespace e2e

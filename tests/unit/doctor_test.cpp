#include <gtest/gtest.h>
#include <linux/capability.h>
#include <sys/stat.h>

#include "../../src/programs/orphanctl/diagnosis.h"
#include "replies.h"

namespace orphan::ctl {
namespace {

// A healthy machine with a healthy daemon, for each case to spoil.
struct Patient {
  Machine machine{.release = "6.1.0-18-amd64",
                  .has_btf = true,
                  .lockdown = "integrity",
                  .capabilities = ~uint64_t{0},
                  .state = {.path = "/state", .mode = S_IFDIR | 0700, .free_bytes = 1U << 30},
                  .pins = {.path = "/pins", .on_bpffs = true}};
  Result<Config> config = Config{};
  Result<Status> status = parse_reply<Status>(R"({"schema":1,"version":")" ORPHAND_VERSION
                                              R"(","mode":"enforce","pinned":true,
      "map":{"entries":80,"capacity":100},"lost":{"ring_full":3},"reload_error":null,
      "features":{"docker":{"state":"off","detail":"no socket"}}})");

  void stop() { status = Error{"orphand is not running", ENOENT}; }

  // The checks that are not well: "name!" for a failure and "name?" for a warning.
  std::string complaints() const {
    std::string text;
    for (const Check& check : diagnose(machine, config, status, {})) {
      EXPECT_EQ(check.cure.empty(), check.level == Level::kOk) << check.name;
      if (check.level != Level::kOk)
        text += check.name + (check.level == Level::kFailure ? '!' : '?');
    }
    return text;
  }
};

TEST(Doctor, FindsEachFaultAndHasACureForIt) {
  using P = Patient&;
  const std::pair<const char*, void (*)(P)> cases[] = {
      {"", [](P) {}},
      {"", [](P p) { p.machine.release = "6.1.0"; }},
      {"kernel?", [](P p) { p.machine.release = "6.0.0"; }},
      {"kernel!daemon?", [](P p) { p.stop(), p.machine.release = "4.19.0"; }},
      {"btf!", [](P p) { p.machine.has_btf = false; }},
      {"lockdown!", [](P p) { p.machine.lockdown = "confidentiality"; }},
      {"bpffs?", [](P p) { p.status->pinned = false; }},
      {"bpffs?daemon?", [](P p) { p.stop(), p.machine.pins.on_bpffs = false; }},
      {"", [](P p) { p.machine.uid = 1000, p.machine.capabilities = 0; }},
      {"privileges?daemon?",
       [](P p) { p.stop(), p.machine.uid = 1000, p.machine.capabilities = 0; }},
      {"privileges!daemon?", [](P p) { p.stop(), p.machine.capabilities ^= 1U << CAP_KILL; }},
      {"privileges!daemon?", [](P p) { p.stop(), p.machine.in_user_namespace = true; }},
      {"config!", [](P p) { p.config = Error{"orphand.toml:3: unknown key"}; }},
      {"config?",
       [](P p) {
         p.machine.uid = 1000, p.config = Error{"cannot open", EACCES};
       }},
      {"", [](P p) { p.machine.state.error = ENOENT, p.machine.state.mode = 0; }},
      {"state!", [](P p) { p.machine.state.mode = S_IFREG; }},
      {"state!", [](P p) { p.machine.state.read_only = true; }},
      {"state?", [](P p) { p.machine.state.mode |= 05; }},
      {"state?", [](P p) { p.machine.state.free_bytes = 0; }},
      {"daemon!",
       [](P p) {
         p.status = Error{"no answer", ETIMEDOUT};
       }},
      {"daemon?", [](P p) { p.status->version = "0.0.1"; }},
      {"mode?", [](P p) { p.status->mode = "dry-run"; }},
      {"mode?", [](P p) { p.status->mode = "paused"; }},
      {"events?", [](P p) { p.status->losses.missed_events = 1; }},
      {"events?", [](P p) { p.status->losses.over_quota = 1; }},
      {"map?", [](P p) { p.status->entries = 81; }},
      {"stuck?", [](P p) { p.status->stuck = 1; }},
      {"history?", [](P p) { p.status->history_write_errors = 1; }},
      {"reload!", [](P p) { p.status->reload_error = "bad"; }},
      {"docker?", [](P p) { p.status->features["docker"].state = "failed"; }},
  };
  for (const auto& [expected, spoil] : cases) {
    Patient patient;
    spoil(patient);
    EXPECT_EQ(patient.complaints(), expected);
  }
}

TEST(Doctor, LooksAtTheNearestFolderThatExists) {
  const Machine machine = inspect_machine(testing::TempDir() + "no/such/folder", "/dev/null/x");
  EXPECT_EQ(machine.state.error, ENOENT);
  EXPECT_GT(machine.state.free_bytes, 0U);
  EXPECT_EQ(machine.pins.error, ENOTDIR);
  EXPECT_FALSE(machine.pins.on_bpffs);
}

}  // namespace
}  // namespace orphan::ctl

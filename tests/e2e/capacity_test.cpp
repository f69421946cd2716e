// The map of processes fills up: it fails toward sparing, says so, and heals.
#include <fmt/format.h>

#include <algorithm>

#include "fixture/fixture.h"

namespace e2e {
namespace {

class Capacity : public E2e {
 protected:
  static constexpr int kEntries = 64;

  void SetUp() override {
    E2e::SetUp();
    daemon.start({.flags = "--max-processes " + std::to_string(kEntries)});
  }

  // Starts a process group of more processes than the map holds.
  static Process crowd(const std::string& steps) {
    act(steps + " setpgid name crowd repeat 80 [ child [ sleep 800000 ] ] idle");
    return find("crowd");
  }

  bool is_tracked(const Process& process) const {
    const Json tree = daemon.ask(R"({"command": "tree"})");
    return std::ranges::any_of(tree["processes"].items(), [&](const Json& entry) {
      return entry["pid"].number() == process.pid();
    });
  }
};

TEST_F(Capacity, AFullMapSparesWhatItMissedAndHeals) {
  daemon.allow_warning("max_processes");
  const int64_t entries = map_entries();
  const Process root =
      act("name root ready until full child [ as missed idle ] await missed "
          "until room exit 1");
  find("root");
  const Process filler = crowd("");
  write_text("full");
  const Process missed = find("missed");
  const Process untracked = leak("untracked");
  act("name latecomer ready until room child [ as plugin idle ] await plugin exit 1");
  const Process latecomer = find("latecomer");
  EXPECT_GT(lost("map_full"), 0);
  EXPECT_EQ(daemon.status()["map"]["capacity"].number(), kEntries);
  daemon.await_log("max_processes");

  ::kill(-filler.pid(), SIGKILL);
  // By name, because the count is also right for a moment while the crowd is still dying.
  for (const Process& left : {root, missed, untracked, latecomer}) {
    await(left.name() + " to be tracked", [&] { return is_tracked(left); });
  }
  await("only those four to be tracked", [&] { return map_entries() == entries + 4; });
  write_text("room");
  expect_reaped("plugin", "leak");
  expect_spared(missed, "unknown");
  outlast_canary();
  expect_survives(untracked);
}

TEST_F(Capacity, OneUserCannotFillTheMapForEveryone) {
  daemon.allow_warning("max_processes");
  const int64_t entries = map_entries();
  const Process filler = crowd("uid 1000");
  EXPECT_GT(lost("over_quota"), 0);
  EXPECT_LE(map_entries(), entries + 1 + kEntries / 2);

  play("uid 1000 child [ as over-quota idle ] await over-quota exit 1");
  play("uid 1001 child [ as other-user idle ] await other-user exit 1");
  expect_reaped("other-user", "leak");
  outlast_canary();
  expect_survives("over-quota");
  EXPECT_EQ(lost("map_full"), 0);

  ::kill(-filler.pid(), SIGKILL);
  await_map_entries(entries + 2);
  play("uid 1000 child [ as within-quota idle ] await within-quota exit 1");
  expect_reaped("within-quota", "leak");
}

TEST_F(Capacity, NoTwoUidsShareAQuota) {
  daemon.allow_warning("max_processes");
  crowd("uid 1000");
  EXPECT_GT(lost("over_quota"), 0);
  // There are 4,095 accounts for users, and each of these uids would come to the same one.
  for (const std::string uid : {"5095", "9190", "4096000"}) {
    play(fmt::format("uid {0} child [ as of-{0} idle ] await of-{0} exit 1", uid));
    expect_reaped("of-" + uid, "leak");
  }
  play("uid 1000 child [ as over-quota idle ] await over-quota exit 1");
  outlast_canary();
  expect_survives("over-quota");
}

TEST_F(Capacity, AProcessThatForksAndExitsForEverUsesFewEntries) {
  const int64_t entries = map_entries();
  play(std::string("child [ hop ") + (in_guest() ? "500" : "5000") + " 0 as last idle ] exit 0");
  const Process last = find("last");
  expect_spared(last, "root-succeeded");
  await_map_entries(entries + 24);
  EXPECT_EQ(lost("map_full"), 0);
  outlast_canary();
}

}  // namespace
}  // namespace e2e

// How records are stored and linked, as the pinned maps show it, and the move from layout 1.
#include <bpf/bpf.h>

#include "fixture/fixture.h"
#include "orphan/abi.h"

namespace e2e {
namespace {

using orphan::UniqueFd;

class Table : public E2e {
 protected:
  void SetUp() override {
    E2e::SetUp();
    daemon.start();
  }

  static std::string folder() { return lines_of(must_run("ls -d /sys/fs/bpf/orphand/*")).at(0); }
  static void in_folder(const std::string& command) { must_run("cd " + folder() + ";" + command); }
  static UniqueFd map(const std::string& name) {
    return UniqueFd(bpf_obj_get((folder() + "/v2/" + name).c_str()));
  }

  static size_t links() {
    const UniqueFd trie = map("children");
    orphan_link link{};
    size_t count = 0;
    while (bpf_map_get_next_key(trie.get(), count == 0 ? nullptr : &link, &link) == 0) ++count;
    return count;
  }

  // As the last release left it while its programs used cells.
  static void note_cells_in_use() {
    const UniqueFd state = map("state");
    const __u32 zero = 0;
    orphan_state shared{};
    ASSERT_EQ(bpf_map_lookup_elem(state.get(), &zero, &shared), 0);
    shared.capacity = 1;
    ASSERT_EQ(bpf_map_update_elem(state.get(), &zero, &shared, BPF_ANY), 0);
  }

  // Its two children come after those that its record has room to name.
  static Process start_wide_root() {
    act("repeat 30 [ child [ sleep 800000 ] ] child [ as plugin idle ] "
        "child [ setsid as job idle ] await plugin await job name root ready until go exit 1");
    return find("root");
  }

  void expect_judged_after(const std::string& change_of_pins) {
    start_wide_root();
    daemon.stop();
    in_folder(change_of_pins);
    daemon.start_again();
    EXPECT_EQ(must_run("ls " + folder()), "v2\n");
    EXPECT_TRUE(map("cells"));
    write_text("go");
    expect_reaped("plugin", "leak");
    expect_spared("job", "own-session");
    expect_total_reaped(31);
  }
};

TEST_F(Table, EveryChildIsLinkedUntilItsRecordGoes) {
  start_wide_root();
  EXPECT_EQ(links(), 32U - ORPHAN_CHILD_HINTS);
  write_text("go");
  expect_reaped("plugin", "leak");
  expect_spared("job", "own-session");
  await("only the job to be linked", [] { return links() == 1; });
}

TEST_F(Table, AChildThatHasEndedStaysLinkedForItsOwnChild) {
  act("repeat 4 [ child [ sleep 800000 ] ] child [ child [ as grandchild idle ] name middle ready "
      "] "
      "idle");
  find("grandchild");
  const Process middle = find("middle");
  await("its parent to end", [&] { return !middle.alive(); });
  EXPECT_EQ(links(), 1U);
  find("grandchild").signal(SIGKILL);
  await("the link to go", [] { return links() == 0; });
}

TEST_F(Table, RecordsGoWhenParentsAndChildrenEndTogether) {
  start_wide_root();
  const int64_t entries = map_entries();
  play("repeat 2 [ child [ repeat 500 [ child [ child [ ] child [ ] ] wait ] ] ] wait");
  await_map_entries(entries);
  EXPECT_EQ(lost("map_full"), 0);
}

TEST_F(Table, TheEndOfAVictimThatOutlivedItsSignalRings) {
  daemon.stop();
  daemon.start({.flags = "--grace 1h"});
  const Process slow = leak("slow", "trap TERM");
  const Process slower = leak("slower", "trap TERM");
  await_event("slow SIGTERM");
  await_event("slower SIGTERM");
  expect_reaped(leak("plugin"), "leak");
  slow.signal(SIGKILL);
  expect_reaped(slow, "leak");
  await_state(slower, "reaping");
}

TEST_F(Table, Layout1IsTakenOverWithItsLineage) {
  expect_judged_after("rm v2/cells v2/children v2/watches v2/account_owners; mv v2 v1");
}

TEST_F(Table, AMigrationThatWasCutShortIsFinished) {
  expect_judged_after("rm v2/cells v2/children");
}

TEST_F(Table, WithoutItsCellsATableIsNotTrusted) {
  start_wide_root();
  daemon.stop();
  note_cells_in_use();
  in_folder("rm v2/cells");
  daemon.start_again();
  daemon.await_log("starting afresh");
  write_text("go");
  outlast_canary();
  expect_survives("plugin");
}

}  // namespace
}  // namespace e2e

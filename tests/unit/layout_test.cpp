// Pinned maps outlive the program, so a released layout must not move. If this fails, do not edit
// the numbers: give the new layout a new version, and migrate the old one.

#include <gtest/gtest.h>

#include <cstddef>
#include <vector>

#include "orphan/abi.h"
#include "orphan/model/reason.h"

namespace orphan {
namespace {

using Numbers = std::vector<size_t>;

TEST(LayoutVersion1, ProcessRecord) {
#define AT(field) offsetof(orphan_process, field)
  EXPECT_EQ((Numbers{AT(id), AT(parent), AT(start_ns), AT(end_ns), AT(handle), AT(told_ns),
                     AT(signalled_ns), AT(run_ns), AT(child_hints)}),
            (Numbers{0, 8, 16, 24, 32, 40, 48, 56, 64}));
  EXPECT_EQ(
      (Numbers{AT(refs), AT(holds), AT(flags), AT(pid), AT(inner_pid), AT(pid_namespace), AT(uid),
               AT(parent_uid), AT(parent_pgid), AT(parent_stdout), AT(sid), AT(cgroups),
               AT(sent_to_parent), AT(told_by), AT(run_uid), AT(stdin_at_end), AT(last_child)}),
      (Numbers{96, 100, 104, 108, 112, 116, 120, 124, 128, 132, 136, 140, 144, 148, 152, 156,
               160}));
  EXPECT_EQ((Numbers{AT(status), AT(told_signal), AT(hung_up), AT(incomplete), AT(delivered),
                     AT(verdict), AT(run), AT(settled), AT(stopped), AT(keep), AT(exec_count),
                     AT(account), AT(command_length), AT(stdout_at_exec), AT(command)}),
            (Numbers{164, 166, 167, 168, 169, 170, 171, 172, 173, 174, 175, 176, 178, 180, 184}));
#undef AT
}

TEST(LayoutVersion1, SharedState) {
#define AT(field) offsetof(orphan_state, field)
  EXPECT_EQ((Numbers{AT(init_start_ns), AT(map_full), AT(over_quota), AT(missed_events),
                     AT(ring_full), AT(dry_run_until_ns), AT(level), AT(quota), AT(alarm),
                     AT(wake_on_success), AT(dry_run)}),
            (Numbers{0, 8, 16, 24, 32, 40, 48, 52, 56, 57, 58}));
#undef AT
}

// It adds two maps, and leaves those of layout 1 as they are.
TEST(LayoutVersion2, CellsAndLinks) {
  ASSERT_EQ(ORPHAN_LAYOUT_VERSION, 2);
  EXPECT_EQ((Numbers{offsetof(orphan_cell, claims), offsetof(orphan_cell, turned_away),
                     offsetof(orphan_cell, process), offsetof(orphan_link, parent),
                     offsetof(orphan_link, child), offsetof(orphan_state, capacity)}),
            (Numbers{0, 4, 8, 4, 12, 60}));
  EXPECT_EQ(orphan_cell_of(0x123456789), 0x789U);
}

TEST(LayoutVersion1, StoredVerdicts) {
  const std::vector<std::pair<int, std::vector<std::string_view>>> runs = {
      {1, {"protected", "unknown", "not-permitted", "opt-out", "rule"}},
      {16,
       {"handed-off", "nohup", "own-session", "shell-job", "background-job", "ended-root",
        "other-cgroup", "supervised", "desktop", "attached"}},
      {48, {"root-succeeded"}},
      {64, {"dry-run", "report", "paused", "stale", "rate-limit"}},
      {96, {"leak", "coprocess", "forgotten-server", "everything", "max-age", "by-hand"}}};
  for (auto [number, names] : runs) {
    for (const std::string_view name : names) {
      EXPECT_EQ(reason_name(static_cast<Reason>(number++)), name);
    }
  }
}

}  // namespace
}  // namespace orphan

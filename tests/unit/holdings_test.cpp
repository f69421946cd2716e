#include "orphan/view/holdings.h"

#include <gtest/gtest.h>

namespace orphan::cli {
namespace {

const Holds kTrainer{{80, 6006}, {"/dev/dri/card0", "/dev/nvidia0"}, "/srv/job", 3 << 20, 12.4};

TEST(Holdings, AreDescribed) {
  EXPECT_EQ(brief_holds(kTrainer), ":80,:6006,dri/card0,nvidia0");
  EXPECT_EQ(describe_ports_and_devices(kTrainer), "ports 80, 6006, /dev/dri/card0, /dev/nvidia0");
  EXPECT_TRUE(describe_holds(kTrainer).ends_with("of memory, 12% CPU, cwd /srv/job"));
  EXPECT_EQ(describe_holds({}), "");
}

TEST(Holdings, MatchWholeNamesFoldersAndGlobs) {
  for (const char* what :
       {":80", "/dev/nvidia0", "/dev/nvidia*", "/dev/dri", "/dev/dri/", "/srv"}) {
    EXPECT_TRUE(is_holding(kTrainer, what)) << what;
  }
  for (const char* what : {":8", "/dev/nvidia", "/dev/nvidia1", "/srv/jo", "/srv/job/a"}) {
    EXPECT_FALSE(is_holding(kTrainer, what)) << what;
  }
  EXPECT_FALSE(is_holding({}, "/"));
}

TEST(Holdings, AddUpWithoutRepeats) {
  Holds total{{443, 6006}, {"/dev/nvidia0"}, "", 1};
  add_holds(total, kTrainer);
  EXPECT_EQ(brief_holds(total), ":80,:443,:6006,dri/card0,nvidia0");
  EXPECT_EQ(total.pss_bytes, kTrainer.pss_bytes + 1);
}

}  // namespace
}  // namespace orphan::cli

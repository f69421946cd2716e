#include "orphan/sys/procfs.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "orphan/kernel/opt_out.h"
#include "orphan/sys/pidfd.h"
#include "orphan/sys/proc_reader.h"
#include "orphan/sys/proc_stat.h"

namespace orphan {
namespace {

using namespace std::string_view_literals;

TEST(Procfs, ReadsCgroupPathsOfEveryHierarchyOnce) {
  EXPECT_EQ(parse_cgroup_paths("3:cpu,cpuacct:/a\n1:name=systemd:/a\n0::/b.slice:crio:c\nnoise\n"),
            (std::vector<std::string>{"/a", "/b.slice:crio:c"}));
}

TEST(Procfs, OnlyTheInnermostUnitMakesAService) {
  EXPECT_TRUE(in_systemd_service("0::/system.slice/sshd.service\n"));
  EXPECT_TRUE(in_systemd_service("4:memory:/\n1:name=systemd:/system.slice/a.service/payload\n"));
  EXPECT_FALSE(in_systemd_service("0::/user.slice/user@1000.service/app.slice/term.scope\n"));
  EXPECT_FALSE(in_systemd_service("4:memory:/user@1000.service\n0::/session-1.scope\n"));
}

TEST(Procfs, ANameCannotForgeTheState) {
  std::string rest;
  for (int field = 4; field <= 52; ++field) rest += " 1";
  EXPECT_EQ(parse_stat("7 (a) S 1) D" + rest).value().state, 'D');
  EXPECT_FALSE(parse_stat("7 (a) "));
}

TEST(Procfs, ASecondPidMeansAnotherNamespace) {
  EXPECT_TRUE(has_one_pid("Name:\ta\nNSpid:\t12\nNSpgid:\t12\t1\n"));
  EXPECT_FALSE(has_one_pid("Name:\tNSpid:\t1\nNSpid:\t12\t1\n"));
  EXPECT_FALSE(has_one_pid(""));
}

TEST(OptOut, TakesWholeEntriesOnly) {
  EXPECT_TRUE(opts_out("ORPHAND_KEEP=1\0A=b\0"sv));
  EXPECT_TRUE(opts_out("A=b\0JENKINS_NODE_COOKIE=dontKillMe\0"sv));
  EXPECT_TRUE(opts_out("BUILD_ID=dontKillMe"));
  EXPECT_FALSE(opts_out("ORPHAND_KEEPS=1\0NOT_ORPHAND_KEEP=1\0ORPHAND_KEEP=0\0BUILD_ID=7\0"sv));
}

TEST(OptOut, AnyValueButARefusalCounts) {
  for (const std::string value : {"1", "true", "YES", "On", "2", "00", "nope", "falsey", " "}) {
    EXPECT_TRUE(opts_out("ORPHAND_KEEP=" + value)) << value;
  }
  for (const std::string value : {"", "0", "false", "FALSE", "No", "oFF"}) {
    EXPECT_FALSE(opts_out("ORPHAND_KEEP=" + value)) << value;
  }
  EXPECT_TRUE(opts_out("ORPHAND_KEEP=\0ORPHAND_KEEP=y\0"sv));
}

TEST(OptOut, TheNeedleTableHasAWordForEachAlignment) {
  const NeedleTable table = make_needle_table();
  const auto in_table = [&](std::string_view text) {
    uint64_t word = 0;
    std::memcpy(&word, text.data(), sizeof(word));
    return table.words.at(word * table.multiplier >> (64 - ORPHAN_NEEDLE_BITS)) << 8 == word << 8;
  };
  for (size_t shift = 0; shift < 8; ++shift) {
    EXPECT_TRUE(in_table("\0ORPHAND_KEEP=1\0"sv.substr(shift)));
    EXPECT_TRUE(in_table("\0ORPHAND_KEEP=yes"sv.substr(shift)));
    EXPECT_TRUE(in_table("_ID=dontKillMe\0"sv.substr(shift)));
  }
  EXPECT_FALSE(in_table("\0\0\0\0\0\0\0\0"sv));
}

TEST(ProcReader, GivesEachFileOrNothing) {
  ProcReader reader;
  bool ran = false;
  const auto contents =
      reader.read({{::getpid(), 0, "stat", 3}, {::getpid(), 0, "absent", 9}}, [&] { ran = true; });
  EXPECT_TRUE(ran);
  EXPECT_EQ(contents,
            (ProcReader::Contents{(std::to_string(::getpid()) + " (").substr(0, 3), std::nullopt}));
}

TEST(PidFd, OpensOnlyIfTheIdentityIsConfirmed) {
  const auto confirmed = PidFd::open(::getpid(), [] { return true; });
  ASSERT_TRUE(confirmed);
  EXPECT_TRUE(confirmed->send(SIGCONT));
  const auto recycled = PidFd::open(::getpid(), [] { return false; });
  ASSERT_FALSE(recycled);
  EXPECT_EQ(recycled.error().code, ESRCH);
}

}  // namespace
}  // namespace orphan

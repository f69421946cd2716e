// Who may signal whom across user namespaces, as in a pod with `hostUsers: false`.
#include "fixture/fixture.h"

namespace e2e {
namespace {

class UserNamespace : public E2e {
 protected:
  // Steps that enter a new user namespace, and wait there for map().
  static std::string enter(const std::string& name) {
    return "userns name " + name + " ready until " + name + ".mapped ";
  }
  static void map(const std::string& name, const std::string& uids) {
    write_text("/proc/" + std::to_string(find(name).pid()) + "/uid_map", uids);
    write_text(name + ".mapped");
  }
  void start() { daemon.start({.flags = "--policy everything"}); }
};

const std::string kPod =
    "uid 0 pidns child [ "
    "child [ child [ as same idle ] await same exit 1 ] "
    "child [ child [ uid 33 as dropped idle ] await dropped exit 1 ] "
    "child [ child [ uid 34 as other idle ] await other uid 33 exit 1 ] "
    "name init collect ] wait";

TEST_F(UserNamespace, APodsRootHasPowerOverItsUsersAndTheyHaveNone) {
  start();
  act(enter("pod") + kPod);
  map("pod", "1 200001 999\n0 200000 1\n");
  EXPECT_EQ(expect_reaped("same", "everything").json["uid"].number(), 200000);
  EXPECT_EQ(expect_reaped("dropped", "everything").json["uid"].number(), 200033);
  expect_spared("other", "not-permitted");
}

TEST_F(UserNamespace, ALongMapIsReadToo) {
  start();
  act(enter("pod") + kPod);
  map("pod", "9 9009 1\n8 9008 1\n7 9007 1\n6 9006 1\n33 9033 2\n0 9000 1\n");
  expect_reaped("dropped", "everything");
  expect_spared("other", "not-permitted");
}

TEST_F(UserNamespace, ItsOwnerHasPowerOverItButNotItsRootsUidOutside) {
  start();
  act("child [ uid 1000 " + enter("users") + "uid 33 as owned idle ] await owned uid 1000 exit 1");
  // Root makes this one, as sudo would.
  act("child [ " + enter("roots") + "uid 33 as foreign idle ] await foreign uid 1000 exit 1");
  for (const char* name : {"users", "roots"}) map(name, "0 1000 1\n1 200001 999\n");
  expect_reaped("owned", "everything");
  expect_spared("foreign", "not-permitted");
}

}  // namespace
}  // namespace e2e

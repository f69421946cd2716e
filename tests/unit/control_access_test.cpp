// Who may see and do what through the control socket.
#include <gmock/gmock.h>

#include "control_fixture.h"
#include "findings.h"
#include "orphan/history/history.h"

namespace orphan::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr uid_t kAnn = 1000;
constexpr uid_t kBob = 2000;
// The pids of the clients.
constexpr pid_t kRootShell = 10;
constexpr pid_t kAnnShell = 11;
constexpr pid_t kBobShell = 12;
constexpr pid_t kContainerShell = 50;

// 20, root's, failed and left Ann's 21, whose children are her 22, Bob's 23 and her setuid 24.
// 30, Bob's, failed and left his 31. In the container, 51 failed and left 52.
class Access : public ControlFixture {
 protected:
  Access() {
    world.add(kRootShell, 0);
    world.add(kAnnShell, kAnn);
    world.add(kBobShell, kBob);
    world.add(20, 0);
    world.add(21, kAnn, 20);
    world.add(22, kAnn, 21);
    world.add(23, kBob, 21);
    world.add(24, kAnn, 21).euid = 0;
    world.add(30, kBob);
    world.add(31, kBob, 30).port = 8080;
    world.add_in_container(kContainerShell, 0, 1);
    world.add_in_container(51, 0, 2, kContainerShell);
    world.add_in_container(52, 0, 3, 51);
    for (const pid_t root : {20, 30, 51}) world.fail(root);
  }

  static std::vector<int> pids(const Json& list) {
    std::vector<int> all;
    for (const Json& one : list) all.push_back(one["pid"].is_null() ? 0 : one["pid"].get<int>());
    return all;
  }
  std::vector<int> listed(pid_t client, const Request& request = {.verb = Verb::kList}) {
    return pids(ask(client, request).at("orphans"));
  }
  template <typename Client>
  std::string refusal(const Client& client, const Request& request) {
    return ask(client, request).value("error", "");
  }
  void record(uint64_t id, uid_t uid, const Command& command = {"job"}) {
    Finding finding = sample_finding(id, State::kReaped);
    finding.who = {id, static_cast<pid_t>(id), uid, command};
    (*History::open(state_dir, 1 << 20))->settled(finding);
  }
};

TEST_F(Access, EachSeesTheirOwnOrphansAndRootSeesAll) {
  EXPECT_THAT(listed(kAnnShell), ElementsAre(21, 22, 24));
  EXPECT_THAT(world.read, ElementsAre(21, 22, 24));
  EXPECT_THAT(listed(kBobShell), ElementsAre(23, 31));
  EXPECT_THAT(listed(kRootShell), ElementsAre(21, 22, 23, 24, 31, 52));
  EXPECT_THAT(listed(kContainerShell), ElementsAre(3));
}

TEST_F(Access, AnotherUsersRootShowsOnlyItsEnding) {
  const Json hidden = ask(kAnnShell, {.verb = Verb::kList})["orphans"][0]["root"];
  EXPECT_EQ(hidden["redacted"], true);
  EXPECT_EQ(hidden["exit_code"], 1);
  for (const char* field : {"id", "pid", "uid", "inner_pid"}) EXPECT_EQ(hidden.at(field), nullptr);
  EXPECT_EQ(ask(kBobShell, {.verb = Verb::kList})["orphans"][1]["root"]["pid"], 30);
}

TEST_F(Access, ATreeShowsAStrangerOnlyOnTheWayToOnesOwn) {
  const Json tree = ask(kBobShell, {.verb = Verb::kTree})["processes"];
  EXPECT_THAT(pids(tree), ElementsAre(12, 0, 0, 23, 30, 31));
  EXPECT_NE(tree[2]["id"], "15") << "an id gives the pid away";
  EXPECT_EQ(tree[2]["command"], Json::array());
  EXPECT_EQ(tree[3]["parent"], tree[2]["id"]);
  EXPECT_THAT(refusal(kAnnShell, {.verb = Verb::kTree, .pid = 30}),
              HasSubstr("no tracked process"));
  EXPECT_THAT(pids(ask(kBobShell, {.verb = Verb::kTree, .pid = 30})["processes"]),
              ElementsAre(30, 31));
}

TEST_F(Access, WhyAnswersOnlyForOnesOwn) {
  EXPECT_THAT(refusal(kAnnShell, {.verb = Verb::kWhy, .pid = 31}), HasSubstr("only root sees"));
  EXPECT_THAT(refusal(kAnnShell, {.verb = Verb::kWhy, .port = 8080}), HasSubstr("only root sees"));
  EXPECT_THAT(world.read, IsEmpty());
  EXPECT_EQ(ask(kBobShell, {.verb = Verb::kWhy, .port = 8080})["answers"][0]["process"]["pid"], 31);
}

TEST_F(Access, EvidenceNamesNoStrangerAndUsesTheViewersPids) {
  const std::string text = "pid 20, pid 22, pid 51, uid 2000, uid 1000, id 7";
  for (const pid_t pid : {21, 52})
    world.processes.at(pid).note = {0, State::kSpared, Reason::kNohup, text};
  const auto evidence = [&](pid_t client) {
    return ask(client, {.verb = Verb::kList})["orphans"][0]["evidence"];
  };
  EXPECT_EQ(evidence(kRootShell), text);
  EXPECT_EQ(evidence(kAnnShell),
            "pid (hidden), pid 22, pid (hidden), uid (hidden), uid 1000, id 7");
  EXPECT_EQ(evidence(kContainerShell),
            "pid (hidden), pid (hidden), pid 2, uid (hidden), uid (hidden), id 7");
}

TEST_F(Access, TheFilesOfAnotherUsersAncestorAreNotShown) {
  world.processes.at(21).note = {20, State::kPending, Reason::kNone, "wrote 1M to payroll.db"};
  const auto evidence = [&](pid_t client, pid_t pid) {
    return ask(client, {.verb = Verb::kWhy, .pid = pid})["answers"][0]["process"].dump();
  };
  EXPECT_THAT(evidence(kAnnShell, 22), HasSubstr("payroll"));
  EXPECT_THAT(evidence(kRootShell, 23), HasSubstr("payroll"));
  EXPECT_THAT(evidence(kBobShell, 23), testing::Not(HasSubstr("payroll")));
}

TEST_F(Access, WhatASetuidProcessHoldsIsOnlyForRoot) {
  world.processes.at(24).port = 99;
  world.processes.at(24).note = {20, State::kPending, Reason::kNone, "wrote 1M to shadow"};
  const Json own = ask(kAnnShell, {.verb = Verb::kWhy, .pid = 24})["answers"][0]["process"];
  EXPECT_FALSE(own.contains("holds"));
  EXPECT_THAT(own.dump(), testing::Not(HasSubstr("shadow")));
  EXPECT_NE(refusal(kAnnShell, {.verb = Verb::kWhy, .port = 99}), "");
  EXPECT_EQ(refusal(kRootShell, {.verb = Verb::kWhy, .port = 99}), "");

  Finding past = sample_finding(200, State::kReaped);
  past.privileged = true;
  past.holds.emplace().cwd = "/root";
  (*History::open(state_dir, 1 << 20))->settled(past);
  EXPECT_FALSE(ask(kAnnShell, {.verb = Verb::kHistory})["orphans"].at(0).contains("holds"));
  EXPECT_TRUE(ask(kRootShell, {.verb = Verb::kHistory})["orphans"].at(0).contains("holds"));
}

TEST_F(Access, KeepTakesAChildThatIsForkedMeanwhile) {
  world.before_keep = [this](ProcessId id) {
    if (id == 22) world.add(25, kAnn, 22);
  };
  EXPECT_THAT(listed(kAnnShell, {.verb = Verb::kKeep, .pid = 22}), ElementsAre(22, 25));
  EXPECT_EQ(world.done, "keep 22;keep 25;review;");
}

TEST_F(Access, ARequestAboutOnePidOrThePastScansNoTable) {
  for (const Verb verb : {Verb::kWhy, Verb::kTree, Verb::kKeep, Verb::kUnkeep, Verb::kReap,
                          Verb::kRun, Verb::kHistory, Verb::kTop}) {
    EXPECT_EQ(refusal(kAnnShell, {.verb = verb, .pid = 21}), "");
  }
  EXPECT_EQ(world.scans, 0);
}

TEST_F(Access, WhyFindsAPastKillByPortByIdAndUnderAReusedPid) {
  Finding past = sample_finding(0xabcdef012345, State::kReaped);
  past.who.pid = kAnnShell;
  past.holds.emplace().ports = {3000};
  (*History::open(state_dir, 1 << 20))->settled(past);
  for (const Request& request : {Request{.verb = Verb::kWhy, .port = 3000},
                                 Request{.verb = Verb::kWhy, .object = "abcdef012345"},
                                 Request{.verb = Verb::kWhy, .pid = kAnnShell}}) {
    const Json answers = ask(kAnnShell, request).at("answers");
    EXPECT_EQ(answers.size(), request.pid ? 2U : 1U);
    EXPECT_EQ(answers.back()["process"]["id"], "abcdef012345");
    EXPECT_EQ(ask(kBobShell, request)["code"], "not-found");
  }
}

TEST_F(Access, AListCountsThePeersOwnLeftoversOfSuccesses) {
  world.processes.at(30).record.status = 0;
  EXPECT_EQ(ask(kBobShell, {.verb = Verb::kList})["left_out"], 1);
  EXPECT_EQ(ask(kBobShell, {.verb = Verb::kList, .all = true})["left_out"], 0);
  EXPECT_EQ(ask(kAnnShell, {.verb = Verb::kList})["left_out"], 0);
}

TEST_F(Access, AUserMayHandOverRulesButNotFromAContainer) {
  const Request reload{.verb = Verb::kReload, .rules = "rules"};
  world.add_in_container(53, kAnn, 4, kContainerShell);
  EXPECT_EQ(ask(53, reload)["code"], "not-permitted");
  EXPECT_EQ(ask(kAnnShell, reload)["own_rules"], 2);
  EXPECT_EQ(world.done, "rules for 1000;");
}

TEST_F(Access, NoReplyShowsASecret) {
  world.processes.at(31).command = {"app", "--password=hunter2"};
  Process& root = world.processes.at(30).record;
  root.command_length =
      std::string_view("cli --token hunter2").copy(root.command, sizeof root.command);
  for (const Request& request :
       {Request{.verb = Verb::kList}, Request{.verb = Verb::kTree},
        Request{.verb = Verb::kWhy, .pid = 31}, Request{.verb = Verb::kKeep, .pid = 31},
        Request{.verb = Verb::kReap, .pid = 31}}) {
    const std::string text = ask(kRootShell, request).dump();
    EXPECT_THAT(text, testing::Not(HasSubstr("hunter2")));
    EXPECT_THAT(text, testing::AllOf(HasSubstr("--password=***"), HasSubstr("--token ***")));
  }
}

TEST_F(Access, KeepTakesOnlyWhatThePeerCouldSignal) {
  EXPECT_THAT(refusal(kBobShell, {.verb = Verb::kKeep, .pid = 21}),
              HasSubstr("no tracked process"));
  EXPECT_THAT(refusal(kAnnShell, {.verb = Verb::kKeep, .pid = 24}), HasSubstr("privileges"));
  EXPECT_EQ(world.done, "");
  EXPECT_THAT(listed(kAnnShell, {.verb = Verb::kKeep, .pid = 21}), ElementsAre(21, 22));
  EXPECT_EQ(std::exchange(world.done, ""), "keep 21;keep 22;review;");
  ask(kRootShell, {.verb = Verb::kKeep, .pid = 21});
  EXPECT_EQ(world.done, "keep 21;keep 22;keep 23;keep 24;review;");
}

TEST_F(Access, ReapNeedsTheRightAConfirmationAndTheSameProcess) {
  const auto reap = [](pid_t pid, std::optional<uint64_t> id = {}) {
    return Request{.verb = Verb::kReap, .confirm = true, .pid = pid, .id = id};
  };
  EXPECT_THAT(refusal(kBobShell, reap(22)), HasSubstr("no tracked process"));
  EXPECT_THAT(refusal(kAnnShell, reap(24)), HasSubstr("privileges"));
  EXPECT_THAT(refusal(kAnnShell, reap(22, 99)), HasSubstr("another process"));
  EXPECT_THAT(refusal(kRootShell, reap(kContainerShell)), HasSubstr("never signals"));
  EXPECT_THAT(refusal(kContainerShell, reap(22)), HasSubstr("no tracked process"));
  EXPECT_THAT(refusal(Peer{0, 0, {}}, reap(22)), HasSubstr("your pids are not orphand's"));
  EXPECT_EQ(ask(kAnnShell, {.verb = Verb::kReap, .pid = 22})["orphans"][0]["state"], "would-reap");
  EXPECT_EQ(world.done, "");

  EXPECT_EQ(ask(kAnnShell, reap(22, 22))["orphans"][0]["state"], "reaping");
  ask(kContainerShell, reap(3));
  EXPECT_EQ(world.done, "reap 22 for 1000;reap 52 for 0;");
}

TEST_F(Access, AnObjectIsItsOwnersAndAnOptOutHolds) {
  Finding& object = world.objects.emplace_back(sample_container("c0ffee", State::kSpared));
  object.who.uid = kAnn;
  Request reap{.verb = Verb::kReap, .confirm = true, .object = "db"};
  EXPECT_THAT(listed(kBobShell), ElementsAre(23, 31));
  EXPECT_NE(refusal(kBobShell, reap), "");
  EXPECT_NE(refusal(kContainerShell, reap), "");
  object.reason = Reason::kOptOut;
  EXPECT_THAT(refusal(kAnnShell, reap), HasSubstr("will not remove"));
  object.reason = Reason::kNohup;
  reap.confirm = false;
  EXPECT_EQ(refusal(kAnnShell, reap), "");
  EXPECT_EQ(world.done, "");
  reap.confirm = true;
  ask(kAnnShell, reap);
  EXPECT_EQ(world.done, "remove c0ffee for 1000;");
}

TEST_F(Access, RunDeclaresOnlyTheProcessThatConnected) {
  const Request run{.verb = Verb::kRun};
  EXPECT_THAT(refusal(Peer{0, 0, {}}, run), HasSubstr("not tracking"));
  EXPECT_THAT(refusal(Peer{kAnnShell, kAnn, BootTime(1ns)}, run), HasSubstr("not tracking"));
  EXPECT_THAT(refusal(Peer{kAnnShell, kBob, BootClock::now()}, run), HasSubstr("has ended"));
  EXPECT_EQ(world.done, "");
  EXPECT_EQ(refusal(kAnnShell, run), "");
  EXPECT_EQ(world.done, "run 11 for 1000;");
}

TEST_F(Access, APeerWhoseNamespaceIsUnknownSeesNothing) {
  EXPECT_THAT(refusal(Peer{999, 0, BootClock::now()}, {.verb = Verb::kList}),
              HasSubstr("cannot tell"));
}

TEST_F(Access, OnlyRootOutsideContainersAdministers) {
  for (const Verb verb : {Verb::kPause, Verb::kResume, Verb::kReload}) {
    EXPECT_THAT(refusal(kAnnShell, {.verb = verb}), HasSubstr("only root"));
    EXPECT_THAT(refusal(kContainerShell, {.verb = verb}), HasSubstr("in a container"));
  }
  EXPECT_EQ(world.done, "");
  EXPECT_FALSE(pause.active());
  ask(kRootShell, {.verb = Verb::kPause});
  EXPECT_TRUE(pause.active());
  ask(Peer{0, 0, {}}, {.verb = Verb::kResume});
  EXPECT_FALSE(pause.active());
  ask(kRootShell, {.verb = Verb::kReload});
  EXPECT_EQ(world.done, "review;review;reload;");
}

TEST_F(Access, StatusCountsOnlyWhatThePeerMaySee) {
  const auto counts = [&](pid_t client) {
    const Status status = ask(client, {.verb = Verb::kStatus});
    return std::vector{status.tracked, status.totals.reaped};
  };
  EXPECT_THAT(counts(kRootShell), ElementsAre(10, 100));
  EXPECT_THAT(counts(kAnnShell), ElementsAre(4, 1));
  EXPECT_THAT(counts(kContainerShell), ElementsAre(2, 0));
}

TEST_F(Access, HistoryIsEachUsersOwnAndItsLimitIsOnWhatMatches) {
  record(101, kAnn, {"needle"});
  record(102, kBob, {"needle"});
  record(103, kAnn);
  EXPECT_THAT(listed(kAnnShell, {.verb = Verb::kHistory}), ElementsAre(101, 103));
  EXPECT_THAT(listed(kContainerShell, {.verb = Verb::kHistory}), IsEmpty());
  EXPECT_EQ(ask(kBobShell, {.verb = Verb::kTop})["programs"].size(), 1U);
  EXPECT_NE(refusal(kBobShell, {.verb = Verb::kWhy, .pid = 101}), "");
  EXPECT_EQ(ask(kAnnShell, {.verb = Verb::kWhy, .pid = 101})["answers"][0]["from_history"], true);
  const Json found =
      ask(kRootShell, {.verb = Verb::kHistory, .limit = 1, .filter = {.commands = {"nee*"}}});
  EXPECT_THAT(pids(found["orphans"]), ElementsAre(102));
  EXPECT_EQ(found["total"], 2);
}

TEST_F(Access, EveryCommandHasARoute) {
  for (const CommandSyntax& command : kCommands) {
    EXPECT_EQ(refusal(kRootShell, {.verb = command.verb, .pid = 21}), "") << command.name;
  }
}

TEST_F(Access, ActivityReachesTheListAndTheMetrics) {
  world.processes.at(31).note = VerdictNotes::Entry{.activity = Activity::kWorking};
  EXPECT_EQ(ask(kBobShell, {.verb = Verb::kList})["orphans"][1]["activity"], "working");
  std::promise<Status> counted;
  loop->post([&] { handler->count([&](auto status) { counted.set_value(status.value()); }); });
  const auto orphans = counted.get_future().get().orphans;
  EXPECT_EQ(orphans.size(), 2U);
  EXPECT_EQ(orphans.at({State::kPending, Reason::kNone, Activity::kWorking}), 1U);
  EXPECT_EQ(orphans.at({State::kPending, Reason::kNone, std::nullopt}), 5U);
}

TEST_F(Access, KeepAndPauseOvertakeSlowQuestions) {
  std::promise<void> go;
  world.before_port_use = [released = go.get_future().share()] { released.wait(); };
  const Request slow{.verb = Verb::kWhy, .port = 1};
  auto by_user = send(peer(kBobShell), slow);
  auto by_root = send(peer(kRootShell), slow);
  EXPECT_EQ(send(peer(kAnnShell), {.verb = Verb::kKeep, .pid = 22}).wait_for(30s),
            std::future_status::ready);
  EXPECT_EQ(send(peer(kRootShell), {.verb = Verb::kPause}).wait_for(30s),
            std::future_status::ready);
  go.set_value();
  by_user.wait();
  by_root.wait();
}

TEST_F(Access, OneUsersKeepDoesNotWaitForAnothers) {
  std::promise<void> go;
  std::promise<void> begun;
  world.before_keep = [&, released = go.get_future().share()](ProcessId id) {
    if (id != 31) return;
    begun.set_value();
    released.wait();
  };
  auto slow = send(peer(kBobShell), {.verb = Verb::kKeep, .pid = 31});
  begun.get_future().wait();
  EXPECT_EQ(send(peer(kAnnShell), {.verb = Verb::kKeep, .pid = 22}).wait_for(30s),
            std::future_status::ready);
  go.set_value();
  slow.wait();
}

}  // namespace
}  // namespace orphan::test

#include <filesystem>
#include <fstream>

#include "object_tracker_fixture.h"
#include "orphan/containers/socket_watch.h"

namespace orphan::docker {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST_F(DockerObjects, StopsAndRemovesContainersAndThenTheirNetwork) {
  create({.name = "net", .is_network = true});
  create({.name = "db", .network = "net"});
  processes_[2] = running(2, "tests");
  const std::string other = create({.name = "other"}, 2);
  end(SIGINT);
  ASSERT_TRUE(eventually([&] { return requests_.size() == 1; }));
  EXPECT_THAT(engine_.changes(),
              ElementsAre("POST /v1.41/containers/db/stop t=10",
                          "DELETE /v1.41/containers/db force=1 v=0", "DELETE /v1.41/networks/net"));
  EXPECT_THAT(told_,
              ElementsAre("db signalling", "db reaped leak", "net signalling", "net reaped leak"));
  EXPECT_TRUE(engine_.has(other));
  EXPECT_THAT(listed(true), IsEmpty());
}

TEST_F(DockerObjects, OnlyListsWithoutARuleUntilTheUserRemovesIt) {
  restart("");
  const std::string id = create({.name = "db"});
  end(kExit1);
  ASSERT_TRUE(lists({"db would-reap report"}));
  const Finding finding = listing_.findings(false).at(0);
  EXPECT_EQ(finding.who.uid, kUser);
  EXPECT_EQ(finding.root.who.command, Command{"tests"});
  EXPECT_EQ(finding.root.ending.exit_code, 1);
  ASSERT_TRUE(eventually([&] { return !engine_.requests("/events").empty(); }));
  loop_.idle();
  engine_.destroy(id);
  EXPECT_TRUE(holds_nothing());
  EXPECT_THAT(listed(true), IsEmpty());
  EXPECT_THAT(told_, ElementsAre("db would-reap report"));
  EXPECT_THAT(engine_.changes(), IsEmpty());
}

TEST_F(DockerObjects, ForgetsWhatPodmanSaysWasRemoved) {
  restart("");
  engine_.name_the_event("remove");
  const std::string id = create({.name = "db"});
  create({.name = "web"});
  end(kExit1);
  ASSERT_TRUE(eventually([&] { return !engine_.requests("/events").empty(); }));
  loop_.idle();
  engine_.destroy(id);
  EXPECT_TRUE(lists({"web would-reap report"}));
}

TEST_F(DockerObjects, LingersFirst) {
  restart(std::string(kRemoveRule) + "linger = '1h'");
  create({.name = "db"});
  end(kExit1);
  EXPECT_TRUE(lists({"db pending "}));
  EXPECT_THAT(engine_.changes(), IsEmpty());
}

TEST_F(DockerObjects, SparesWhatIsMeantToLastOrIsInUse) {
  create({.name = "label", .label = "orphand.keep"});
  const std::string updated = create({.name = "updated"});
  create({.name = "kept-net", .is_network = true, .label = "orphand.keep"});
  create({.name = "shared", .is_network = true});
  engine_.add({.name = "guest", .network = "shared", .running = false});
  ASSERT_TRUE(knows("updated"));
  engine_.replace(updated, {.name = "updated", .restart_policy = "always"});
  end(SIGKILL);
  EXPECT_TRUE(lists({"label spared rule", "updated spared rule", "kept-net spared rule",
                     "shared spared attached"}));
  const auto reaped = object_tracker_->reap("label", 0);
  ASSERT_FALSE(reaped);
  EXPECT_THAT(reaped.error().message, HasSubstr("orphand.keep"));
  EXPECT_THAT(engine_.changes(), IsEmpty());
}

TEST_F(DockerObjects, DropsWhatItCannotBeSureOf) {
  answer(ask(kClient), "");
  answer(ask(kClient), std::string(64, 'f'));
  answer(ask(kClient), engine_.add({.name = "a-network", .is_network = true}));
  create({.name = "older", .created = std::chrono::system_clock::now() - 1min});
  const std::string twice = create({.name = "twice"});
  processes_[2] = running(2, "other");
  answer(ask(2), twice);
  end(SIGKILL);
  EXPECT_TRUE(holds_nothing());
  EXPECT_THAT(engine_.changes(), IsEmpty());
  EXPECT_THAT(told_, IsEmpty());
}

TEST_F(DockerObjects, GivesUpOnAReplyThatNeverComes) {
  limits_.reply_wait = 20ms;
  restart(kRemoveRule);
  ask(kClient);
  EXPECT_TRUE(holds_nothing());
  EXPECT_THAT(engine_.requests(), IsEmpty());
}

TEST_F(DockerObjects, ANetworkWaitsForAReplyThatOutlastsTheClient) {
  create({.name = "net", .is_network = true});
  const uint64_t key = ask(kClient);
  end(SIGKILL);
  ASSERT_TRUE(lists({"net reaping leak"}));
  loop_.idle();
  EXPECT_THAT(engine_.changes(), IsEmpty());
  answer(key, engine_.add({.name = "late", .network = "net", .running = false}));
  EXPECT_TRUE(holds_nothing());
  EXPECT_THAT(told_, ElementsAre("late signalling", "late reaped leak", "net signalling",
                                 "net reaped leak"));
}

TEST_F(DockerObjects, RetriesAnEngineThatIsDownOrRefuses) {
  const std::string id = create({.name = "db"});
  engine_.stop();
  end(SIGKILL);
  ASSERT_TRUE(eventually([&] { return !object_tracker_->problem().empty(); }));
  EXPECT_THAT(object_tracker_->problem(), HasSubstr("cannot connect to"));
  engine_.override("DELETE", 2, 500, R"({"message":"device busy"})");
  engine_.start(44, 52);
  EXPECT_TRUE(holds_nothing());
  EXPECT_FALSE(engine_.has(id));
  EXPECT_THAT(told_, ElementsAre("db signalling", "db reaped leak"));
}

TEST_F(DockerObjects, DoesNotCallAStoppedEngineJustToList) {
  restart("");
  const std::string id = create({.name = "db"});
  ASSERT_TRUE(eventually([&] { return !engine_.requests("/events").empty(); }));
  engine_.stop();
  ASSERT_TRUE(eventually([&] { return awaited_; }));
  loop_.idle();
  engine_.destroy(id);
  engine_.start();
  const size_t before = engine_.requests().size();
  end(kExit1);
  ASSERT_TRUE(lists({"db would-reap report"}));
  loop_.idle();
  EXPECT_EQ(engine_.requests().size(), before);
  object_tracker_->engine_is_up();
  EXPECT_TRUE(holds_nothing());
}

TEST_F(DockerObjects, CallsItStuckWhenTheEngineKeepsRefusing) {
  limits_.give_up = 1s;
  restart(kRemoveRule);
  create({.name = "db"});
  engine_.override("DELETE", 1 << 20, 500, "");
  end(SIGKILL);
  ASSERT_TRUE(eventually([&] { return told_.size() == 3; }));
  EXPECT_THAT(told_, ElementsAre("db signalling", "db stuck leak", "db would-reap stale"));
}

TEST_F(DockerObjects, AlreadyGoneIsSuccess) {
  create({.name = "db"});
  engine_.override("DELETE", 1, 404, "");
  end(SIGKILL);
  EXPECT_TRUE(holds_nothing());
  EXPECT_THAT(told_, ElementsAre("db signalling", "db reaped leak"));
}

TEST_F(DockerObjects, StopsContainersTogetherAndResumesAfterARestart) {
  for (const char* name : {"a", "b", "c"}) create({.name = name});
  engine_.hang(true);
  end(SIGKILL);
  ASSERT_TRUE(eventually([&] { return engine_.requests("/stop").size() == 3; }));
  restart(kRemoveRule);
  engine_.hang(false);
  EXPECT_TRUE(holds_nothing());
  EXPECT_EQ(engine_.requests("DELETE").size(), 3U);
}

TEST_F(DockerObjects, FinishesTheHistoryOfARemovalThatEndedWhileItWasDown) {
  const std::string id = create({.name = "db"});
  engine_.hang(true);
  end(SIGKILL);
  ASSERT_TRUE(eventually([&] { return !engine_.requests("/stop").empty(); }));
  restart(kRemoveRule);
  engine_.destroy(id);
  EXPECT_TRUE(holds_nothing());
  EXPECT_THAT(told_, ElementsAre("db signalling", "db reaped leak"));
}

TEST_F(DockerObjects, ANewKeepRuleStopsARemovalThatIsBeingRetried) {
  create({.name = "db"});
  engine_.override("/stop", 1 << 20, 500, "");
  end(SIGKILL);
  ASSERT_TRUE(eventually([&] { return !told_.empty(); }));
  object_tracker_->reconfigure(
      config(std::string(kRemoveRule) + "[[rule]]\nuser = 1000\nname = 'k'\naction = 'keep'"));
  EXPECT_TRUE(lists({"db spared rule"}));
}

// The container is being stopped when each test begins.
class DockerStop : public DockerObjects {
 protected:
  void SetUp() override {
    processes_[2] = running(2, "sh");
    processes_[kClient].parent = 2;
    id_ = create({.name = "db", .created = created_});
    engine_.hang(true);
    end(SIGKILL);
    ASSERT_TRUE(eventually([&] { return !engine_.requests("/stop").empty(); }));
  }

  void expect_removed(const std::string& reason) {
    engine_.hang(false);
    EXPECT_TRUE(holds_nothing());
    EXPECT_FALSE(engine_.has(id_));
    EXPECT_THAT(told_, ElementsAre("db signalling", "db reaped " + reason));
  }

  void expect_left_alone(const std::string& line) {
    engine_.hang(false);
    ASSERT_TRUE(eventually([&] { return told_.size() == 3; }));
    loop_.idle();
    EXPECT_THAT(told_, ElementsAre("db signalling", "db stuck leak", line));
    EXPECT_THAT(listed(), ElementsAre(line));
    EXPECT_THAT(engine_.changes(), ElementsAre("POST /v1.41/containers/db/stop t=10"));
  }

  const WallTime created_ = std::chrono::system_clock::now();
  std::string id_;
};

TEST_F(DockerStop, IsFollowedByTheRemovalAfterAReloadThatChangesNothing) {
  object_tracker_->reconfigure(config(kRemoveRule));
  expect_removed("leak");
}

TEST_F(DockerStop, IsTheLastStepAfterASwitchToDryRun) {
  object_tracker_->reconfigure(config(std::string("dry_run = true") + kRemoveRule));
  expect_left_alone("db would-reap dry-run");
}

TEST_F(DockerStop, IsTheLastStepAfterAKeep) {
  processes_[2].keep = 1;
  expect_left_alone("db spared opt-out");
}

TEST_F(DockerStop, IsTheLastStepAfterANewRestartPolicy) {
  engine_.replace(id_, {.name = "db", .restart_policy = "always", .created = created_});
  expect_left_alone("db spared rule");
}

TEST_F(DockerStop, IsTheLastStepAfterAPause) {
  ASSERT_TRUE(restraints_.pause.begin(std::nullopt));
  expect_left_alone("db would-reap paused");
}

TEST_F(DockerStop, IsFollowedByTheRemovalDespiteAPauseIfOrderedByHand) {
  ASSERT_TRUE(restraints_.pause.begin(std::nullopt));
  ASSERT_TRUE(object_tracker_->reap("db", kUser));
  expect_removed("by-hand");
}

TEST_F(DockerObjects, RefusesAnOrderForWhatASuccessfulClientAskedToKeep) {
  processes_[kClient].flags |= ORPHAN_OPT_OUT;
  create({.name = "db"});
  end(0);
  ASSERT_TRUE(lists({"db spared root-succeeded"}, true));
  EXPECT_EQ(object_tracker_->reap("db", kUser).error().message,
            "orphand will not remove db: its client's environment asks to be kept (use docker rm)");
  loop_.idle();
  EXPECT_THAT(engine_.changes(), IsEmpty());
}

TEST_F(DockerObjects, NeverRemovesABacklog) {
  restart(std::string("dry_run = true") + kRemoveRule);
  create({.name = "dry"});
  end(SIGKILL);
  ASSERT_TRUE(eventually([&] { return !told_.empty(); }));
  object_tracker_->reconfigure(config(kRemoveRule));
  loop_.idle();

  for (const ProcessId id : {2, 3, 4}) processes_[id] = running(id, "tests");
  create({.name = "while-down"}, 2);
  end(SIGKILL, 2);
  restart(kRemoveRule, BootClock::now());
  ASSERT_TRUE(eventually([&] { return told_.size() == 2; }));

  ASSERT_TRUE(restraints_.pause.begin(std::nullopt));
  create({.name = "paused"}, 3);
  end(SIGKILL, 3);
  ASSERT_TRUE(eventually([&] { return told_.size() == 3; }));
  ASSERT_TRUE(restraints_.pause.end());
  loop_.idle();

  restart(std::string("stale_after = '10ms'") + kRemoveRule);
  create({.name = "stale"}, 4);
  end(SIGKILL, 4);
  std::this_thread::sleep_for(30ms);
  const Lines all = {"dry would-reap dry-run", "while-down would-reap dry-run",
                     "paused would-reap paused", "stale would-reap stale"};
  EXPECT_TRUE(lists(all));
  loop_.idle();
  EXPECT_EQ(told_, all);
  EXPECT_THAT(engine_.changes(), IsEmpty());
}

TEST_F(DockerObjects, TheRateLimitCountsSessionsAndNotObjects) {
  restart(std::string("max_reaps_per_minute = 1") + kRemoveRule);
  create({.name = "db"});
  create({.name = "cache"});
  end(SIGKILL);
  ASSERT_TRUE(holds_nothing());

  processes_[2] = running(2, "tests");
  const std::string late = create({.name = "late"}, 2);
  end(SIGKILL, 2);
  EXPECT_TRUE(lists({"late would-reap rate-limit"}));
  EXPECT_TRUE(engine_.has(late));
}

TEST_F(DockerObjects, APauseStopsARemovalThatIsBeingRetried) {
  create({.name = "db"});
  ASSERT_TRUE(knows("db"));
  engine_.override("/stop", 1 << 20, 500, "");
  end(SIGKILL);
  ASSERT_TRUE(eventually([&] { return !told_.empty(); }));
  ASSERT_TRUE(restraints_.pause.begin(std::nullopt));
  ASSERT_TRUE(eventually([&] { return told_.size() == 3; }));
  EXPECT_THAT(told_, ElementsAre("db signalling", "db withdrawn", "db would-reap paused"));
}

TEST_F(DockerObjects, RemovesAtTheEndOfADeclaredSession) {
  limits_.kept_succeeded = 0;
  restart("");
  processes_[2] = declared(running(2, "sh job"));
  processes_[kClient].parent = 2;
  create({.name = "db"});
  end(0);
  ASSERT_TRUE(lists({"db spared root-succeeded"}, true));
  EXPECT_THAT(listed(), IsEmpty());
  EXPECT_THAT(engine_.changes(), IsEmpty());
  end(0, 2);
  EXPECT_TRUE(holds_nothing());
  EXPECT_THAT(told_, ElementsAre("db signalling", "db reaped everything"));
}

TEST_F(DockerObjects, ForgetsTheOldestOfSuccessfulClients) {
  limits_.kept_succeeded = 2;
  restart(kRemoveRule);
  for (const char* name : {"a", "b", "c"}) create({.name = name});
  end(0);
  EXPECT_TRUE(lists({"b spared root-succeeded", "c spared root-succeeded"}, true));
  EXPECT_EQ(requests_.size(), 2U);
  EXPECT_THAT(engine_.changes(), IsEmpty());
}

TEST_F(DockerObjects, ReapsByHandForTheOwnerDespiteADryRun) {
  restart("dry_run = true");
  const std::string id = create({.name = "db"});
  const std::string other = create({.name = "web"});
  ASSERT_TRUE(knows("db") && knows("web"));
  EXPECT_THAT(object_tracker_->reap("db", kUser).error().message, HasSubstr("still running"));
  end(0);
  EXPECT_EQ(object_tracker_->reap("db", kUser + 1).error().code, ENOENT);
  EXPECT_EQ(object_tracker_->reap("", kUser).error().code, ENOENT);
  EXPECT_THAT(object_tracker_->reap("ab", kUser).error().message, HasSubstr("matches 2"));
  const auto reaped = object_tracker_->reap(id.substr(0, 12), kUser);
  ASSERT_TRUE(reaped);
  EXPECT_EQ(summary(*reaped), "db reaping by-hand");
  EXPECT_TRUE(eventually([&] { return !engine_.has(id); }));
  EXPECT_TRUE(engine_.has(other));
}

TEST(DockerSocketWatch, SeesTheSocketComeAndGoBehindLinksAndNewFolders) {
  namespace fs = std::filesystem;
  SteppedLoop loop;
  MockEngine engine;
  const fs::path folder = engine.folder();
  int changes = 0;
  const SocketWatch watch(*loop, folder / "a/b/docker.sock", [&] { ++changes; });
  EXPECT_THAT(watch.absence(), HasSubstr("does not exist"));
  fs::create_directories(folder / "a/b");
  std::ofstream(folder / "a/b/docker.sock") << "text";
  EXPECT_TRUE(loop.eventually([&] { return watch.absence().ends_with("is not a socket"); }));
  fs::remove(folder / "a/b/docker.sock");
  fs::create_symlink("../../engine.sock", folder / "a/b/docker.sock");
  loop.idle();
  EXPECT_EQ(changes, 0);
  engine.start();
  EXPECT_TRUE(loop.eventually([&] { return watch.exists(); }));
  engine.stop();
  EXPECT_TRUE(loop.eventually([&] { return !watch.exists(); }));
  EXPECT_EQ(changes, 2);
}

}  // namespace
}  // namespace orphan::docker

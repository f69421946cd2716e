// What becomes of the objects of an interrupted render, against an Engine that describes them.
#include "object_tracker_fixture.h"

namespace orphan::docker {
namespace {

constexpr char kRender[] = "crossplane composition render xr.yaml c.yaml f.yaml";

constexpr char kImage[] = "xpkg.crossplane.io/crossplane-contrib/function-kcl:v0.11.0";

// Each key is given without its prefix.
crossplane::Function annotated(const std::map<std::string, std::string>& keys,
                               const std::string& package = kImage) {
  crossplane::Function made{package};
  for (const auto& [key, value] : keys) {
    made.annotations["render.crossplane.io/runtime-docker-" + key] = value;
  }
  return made;
}

MockEngine::Object function(const std::string& name, const std::string& cleanup = "") {
  MockEngine::Object object{name};
  object.image = kImage;
  if (!cleanup.empty()) {
    object.label = "render.crossplane.io/cleanup";
    object.label_value = cleanup;
  }
  return object;
}

class Crossplane : public DockerObjects {
 protected:
  Crossplane() { restart(""); }

  // The object's state and reason, once a render of its own has ended with this status.
  std::string fate(const MockEngine::Object& object, const std::string& line = kRender,
                   int status = SIGINT, uint32_t flags = 0) {
    const ProcessId client = ++last_client_;
    processes_[client] = running(client, line);
    processes_[client].flags |= flags;
    std::promise<crossplane::Render> read;
    if (!hangs_) read.set_value({processes_[client].recorded_command(), functions_});
    render_ = read.get_future();
    told_.clear();
    const std::string id = create(object, client);
    end(status, client);
    if (!eventually([&] { return !told_.empty() && !told_.back().ends_with("signalling"); })) {
      return "no verdict";
    }
    std::string verdict = told_.back().substr(object.name.size() + 1);
    EXPECT_EQ(engine_.has(id), !verdict.starts_with("reaped"));
    return verdict;
  }

  ProcessId last_client_ = kClient;
  std::optional<std::vector<crossplane::Function>> functions_ = std::vector{annotated({})};
  bool hangs_ = false;
};

TEST_F(Crossplane, WhatItWouldHaveRemovedIsRemoved) {
  for (const char* line : {kRender, "crossplane render a b", "crossplane operation render a b",
                           "crossplane alpha render op a b"}) {
    EXPECT_EQ(fate(function("eager_turing"), line), "reaped leak") << line;
  }
  EXPECT_EQ(fate(function("eager_turing7"), kRender, SIGKILL), "reaped leak");
  EXPECT_EQ(fate({"crossplane-render-x7k2m9qp", true}), "reaped leak");
}

TEST_F(Crossplane, TheLabelDecidesWhereThereIsOne) {
  EXPECT_EQ(fate(function("eager_turing", "Orphan")), "would-reap report");
  EXPECT_THAT(listing_.find("eager_turing", 0)->finding.evidence,
              testing::HasSubstr("policy is Orphan"));
  EXPECT_EQ(fate(function("eager_hopper", "Stop")), "would-reap report");
  EXPECT_EQ(fate(function("eager_curie", "Archive")), "would-reap report");
  EXPECT_THAT(engine_.changes(), testing::IsEmpty());
  EXPECT_EQ(fate(function("my-function", "Remove"), kRender, 130 << 8), "reaped leak");
}

TEST_F(Crossplane, NeitherANameNorCtrlCChangesThePolicy) {
  functions_ = {annotated({{"name", "function-kcl"}})};
  EXPECT_EQ(fate(function("function-kcl"), kRender, 130 << 8), "reaped leak");
  EXPECT_EQ(fate({"crossplane-render-x7k2m9qp", true}, kRender, 130 << 8), "reaped leak");
  EXPECT_EQ(fate({"shared", true}), "would-reap report");
}

TEST_F(Crossplane, EachContainerHasItsOwnFunctionsPolicy) {
  functions_ = {annotated({{"cleanup", "Orphan"}}), annotated({{"name", "named"}}),
                annotated({{"cleanup", "Stop"}, {"image", "local"}}), annotated({}, "plain")};
  EXPECT_EQ(fate(function("eager_turing"), kRender, SIGKILL), "would-reap report");
  EXPECT_EQ(fate({.name = "eager_curie", .image = "local"}), "would-reap report");
  EXPECT_EQ(fate({.name = "eager_bell", .image = "of-no-function"}), "would-reap report");
  EXPECT_THAT(engine_.changes(), testing::IsEmpty());
  EXPECT_EQ(fate(function("named")), "reaped leak");
  EXPECT_EQ(fate({.name = "eager_hopper", .image = "plain"}), "reaped leak");
  EXPECT_EQ(fate({.name = "engine", .command = R"(["internal", "render"])"}), "reaped leak");
}

TEST_F(Crossplane, TheCommandLineOverridesTheFile) {
  const std::string key = "render.crossplane.io/runtime-docker-cleanup=";
  const std::vector<std::string> arguments = {
      "render a b -a " + key + "Orphan", "render -xa" + key + "Orphan a b",
      "render --function-annotations=a=b," + key + "Stop a b",
      "render -a " + key + "Remove a b --function-annotations " + key + "Stop",
      "--verbose beta render a b"};
  for (const std::string& rest : arguments) {
    EXPECT_EQ(fate(function("eager_turing"), "crossplane " + rest), "would-reap report") << rest;
  }
  EXPECT_THAT(engine_.changes(), testing::IsEmpty());
  functions_ = {annotated({{"cleanup", "Orphan"}})};
  EXPECT_EQ(fate(function("eager_hopper"), "crossplane render a b -a " + key + "Remove"),
            "reaped leak");
}

TEST_F(Crossplane, APolicyThatCannotBeKnownOnlyLists) {
  functions_ = {annotated({{"cleanup", "Orphan"}}), annotated({})};
  EXPECT_EQ(fate(function("ambiguous")), "would-reap report");
  functions_.reset();
  EXPECT_EQ(fate(function("unreadable")), "would-reap report");
  hangs_ = true;
  EXPECT_EQ(fate(function("hung")), "would-reap report");
  EXPECT_THAT(listing_.find("hung", 0)->finding.evidence, testing::HasSubstr("not be learnt"));
  const std::string line =
      "crossplane render -a render.crossplane.io/runtime-docker-cleanup=Remove";
  EXPECT_EQ(fate(function("cut"), line, SIGINT, ORPHAN_COMMAND_CUT), "would-reap report");
  EXPECT_EQ(fate(function("whole"), line), "reaped leak");
}

TEST_F(Crossplane, ThePolicyOutlastsARestart) {
  processes_[kClient] = running(kClient, kRender);
  std::promise<crossplane::Render> read;
  read.set_value({processes_[kClient].recorded_command(), functions_});
  render_ = read.get_future();
  const std::string id = create(function("eager_turing"));
  ASSERT_TRUE(knows("eager_turing"));
  render_ = {};
  restart("");
  end(SIGKILL);
  EXPECT_TRUE(eventually([&] { return !engine_.has(id); }));
}

TEST(CrossplaneArguments, TheFunctionsAreTheLastOperand) {
  for (const char* line :
       {"render x c f", "--verbose composition render x c f -o seen --timeout 2m -rx",
        "render -c --xrd=d x -oseen c --include-full-xr f", "alpha render op o -- f",
        "render x c f -xe more --context-values a=b --xrd"}) {
    const Command command = running(1, std::string("crossplane ") + line).recorded_command();
    EXPECT_EQ(crossplane::functions_path(command), "f") << line;
  }
  EXPECT_EQ(crossplane::functions_path({"crossplane", "xpkg", "build"}), "");
}

TEST_F(Crossplane, ADryRunTellsTheTwoApart) {
  restart("dry_run = true");
  EXPECT_EQ(fate(function("eager_turing")), "would-reap dry-run");
  EXPECT_EQ(fate(function("eager_hopper", "Orphan")), "would-reap report");
}

TEST_F(Crossplane, OnlyARuleThatRemovesOverridesThat) {
  restart("[[rule]]\nroot_program = 'crossplane'\ngrace = '1s'");
  EXPECT_EQ(fate(function("eager_turing", "Orphan")), "would-reap report");
  restart("[[rule]]\nroot_program = 'crossplane'\ncontainers = 'remove'");
  EXPECT_EQ(fate(function("eager_hopper", "Orphan")), "reaped leak");
}

}  // namespace
}  // namespace orphan::docker

// What becomes of the objects of an interrupted render, against an Engine that describes them.
#include "object_tracker_fixture.h"

namespace orphan::docker {
namespace {

constexpr char kRender[] = "crossplane composition render xr.yaml c.yaml f.yaml";

MockEngine::Object function(const std::string& name, const std::string& cleanup = "") {
  MockEngine::Object object{name};
  object.image = "xpkg.crossplane.io/crossplane-contrib/function-kcl:v0.11.0";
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

TEST_F(Crossplane, WithoutALabelAnySignOfKeepingCounts) {
  for (const char* name : {"function-kcl", "function_kcl", "my_kcl", "kcl", "a_b_c", "Eager_x"}) {
    EXPECT_EQ(fate(function(name)), "would-reap report") << name;
  }
  for (const std::string rest :
       {"render a b -a render.crossplane.io/runtime-docker-cleanup=Orphan",
        "render --function-annotations=render.crossplane.io/runtime-docker-cleanup=Stop a b",
        "render a b -a render.crossplane.io/runtime-docker-name=eager_turing", "beta render a b",
        "--verbose beta render a b"}) {
    EXPECT_EQ(fate(function("eager_turing"), "crossplane " + rest), "would-reap report") << rest;
  }
  EXPECT_EQ(fate(function("eager_turing"), kRender, 130 << 8), "would-reap report");
  EXPECT_EQ(fate(function("eager_turing"), kRender, SIGINT, ORPHAN_COMMAND_CUT),
            "would-reap report");
  EXPECT_EQ(fate({"shared", true}), "would-reap report");
  EXPECT_THAT(engine_.changes(), testing::IsEmpty());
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

// An ObjectTracker between a mock Engine and a stand-in for the kernel's maps.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "docker_engine_mock.h"
#include "docker_support.h"
#include "orphan/containers/object_tracker.h"
#include "stepped_loop.h"

namespace orphan::docker {

class DockerObjects : public testing::Test, public Attributions, public EventSink {
 protected:
  using Lines = std::vector<std::string>;
  static constexpr ProcessId kClient = 1;

  DockerObjects() {
    limits_.first_retry = std::chrono::milliseconds(5);
    limits_.longest_retry = std::chrono::milliseconds(20);
    engine_.start();
    processes_[kClient] = running(kClient, "tests");
    restart(kRemoveRule);
  }

  std::shared_ptr<const Config> config(const std::string& toml) {
    return std::make_shared<Config>(
        configured("linger = '0s'\ndocker_socket = '" + engine_.socket() + "'\n" + toml));
  }

  void restart(const std::string& toml, BootTime dry_run_until = {}) {
    object_tracker_.reset();
    restraints_.dry_run_until = dry_run_until;
    object_tracker_ = std::make_unique<ObjectTracker>(
        *loop_, Surroundings{*this, listing_, *this, restraints_, config(toml), limits_});
    for (const auto& [key, request] : std::map(requests_)) object_tracker_->take(request);
  }

  uint64_t ask(ProcessId client, bool network = false) {
    Request request{};
    request.key = ++last_key_;
    request.client = client;
    request.uid = kUser;
    request.kind = network ? ORPHAN_DOCKER_NETWORK : ORPHAN_DOCKER_CONTAINER;
    request.asked_ns = BootClock::now().time_since_epoch().count();
    object_tracker_->take(requests_[request.key] = request);
    return request.key;
  }

  // An empty id is a refusal.
  void answer(uint64_t key, const std::string& id) {
    Request& request = requests_.at(key);
    request.outcome = id.empty() ? ORPHAN_DOCKER_FAILED : ORPHAN_DOCKER_CREATED;
    request.answered_ns = BootClock::now().time_since_epoch().count();
    id.copy(request.id, sizeof(request.id));
    object_tracker_->take(Request(request));
  }

  std::string create(const MockEngine::Object& object, ProcessId client = kClient) {
    const uint64_t key = ask(client, object.is_network);
    std::string id = engine_.add(object);
    answer(key, id);
    return id;
  }

  void end(int status, ProcessId id = kClient, BootTime at = BootClock::now()) {
    processes_[id] = ended(processes_.at(id), status, at);
    object_tracker_->process_changed(id);
  }

  bool eventually(const std::function<bool()>& condition) { return loop_.eventually(condition); }

  // Each as "NAME STATE REASON".
  Lines listed(bool all = false) {
    Lines lines;
    for (const Finding& finding : listing_.findings(all)) lines.push_back(summary(finding));
    return lines;
  }
  bool lists(const Lines& expected, bool all = false) {
    if (eventually([&] { return listed(all) == expected; })) return true;
    ADD_FAILURE() << "the list is " << testing::PrintToString(listed(all));
    return false;
  }
  bool knows(const std::string& name) {
    return eventually([&] { return static_cast<bool>(listing_.find(name, 0)); });
  }
  bool holds_nothing() {
    return eventually([&] { return requests_.empty(); });
  }

  static std::string name(const Finding& finding) {
    return finding.object.value_or(ExternalObject()).name;
  }
  static std::string summary(const Finding& finding) {
    return name(finding) + " " + std::string(state_name(finding.state)) + " " +
           std::string(reason_name(finding.reason));
  }

  std::vector<Process> lineage(ProcessId client) const override {
    std::vector<Process> line;
    for (ProcessId id = client; processes_.contains(id); id = line.back().parent) {
      line.push_back(processes_.at(id));
    }
    return line;
  }
  std::vector<std::string> cgroups(const Process& /*client*/) override { return {"/"}; }
  RenderReader::Reading read_render(const Process& /*client*/, WallTime /*since*/) override {
    return render_;
  }
  void save(const Request& request) override { requests_.at(request.key) = request; }
  void forget(const Request& request) override { EXPECT_EQ(requests_.erase(request.key), 1U); }
  void await_engine() override { awaited_ = true; }

  void signalling(std::span<const Finding> victims) override {
    EXPECT_TRUE(engine_.has(victims[0].object.value_or(ExternalObject()).id));
    told_.push_back(name(victims[0]) + " signalling");
  }
  void withdrawn(const Finding& victim) override { told_.push_back(name(victim) + " withdrawn"); }
  void settled(const Finding& finding) override { told_.push_back(summary(finding)); }

  MockEngine engine_;
  SteppedLoop loop_;
  Restraints restraints_{engine_.folder()};
  Listing listing_;
  Limits limits_;
  std::map<ProcessId, Process> processes_;
  std::map<uint64_t, Request> requests_;
  RenderReader::Reading render_;
  uint64_t last_key_ = 0;
  bool awaited_ = false;
  Lines told_;
  std::unique_ptr<ObjectTracker> object_tracker_;
};

}  // namespace orphan::docker

// A real RequestHandler over made-up processes, objects and history.
#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <filesystem>
#include <future>
#include <map>
#include <thread>

#include "orphan/control/request_handler.h"
#include "orphan/protocol/reply_text.h"

namespace orphan::test {

constexpr uint32_t kHost = 100;  // PID namespaces.
constexpr uint32_t kContainer = 200;

// A process's id is its pid.
struct World : ObjectSource {
  struct Entry {
    Process record{};
    uid_t euid = 0;
    Command command;
    uint16_t port = 0;
    bool stdout_is_dead = false;
    std::optional<VerdictNotes::Entry> note;
  };

  Entry& add(pid_t pid, uid_t uid, pid_t parent = 0) {
    Entry& entry = processes[pid];
    entry.record.id = entry.record.start_ns = entry.record.pid = entry.record.inner_pid = pid;
    entry.record.parent = parent;
    if (parent != 0) ++processes.at(parent).record.refs;
    entry.record.uid = entry.euid = uid;
    entry.record.pid_namespace = kHost;
    entry.command = {"job" + std::to_string(pid)};
    return entry;
  }
  void add_in_container(pid_t pid, uid_t uid, pid_t inner_pid, pid_t parent = 0) {
    Process& record = add(pid, uid, parent).record;
    record.pid_namespace = kContainer;
    record.inner_pid = inner_pid;
  }
  void fail(pid_t pid) {
    processes.at(pid).record.end_ns = 1000;
    processes.at(pid).record.status = 1 << 8;
  }

  std::vector<Finding> findings(bool /*all*/) const override { return objects; }
  Result<Finding> find(std::string_view name, uid_t /*asker*/) const override {
    for (const Finding& one : objects) {
      if (one.object.value().name == name) return one;
    }
    return Error{"no such object", ENOENT};
  }
  Result<Finding> reap(std::string_view id, uid_t asker) override {
    done += "remove " + std::string(id) + " for " + std::to_string(asker) + ';';
    return Finding();
  }

  std::map<ProcessId, Entry> processes;
  std::vector<Finding> objects;
  std::string done;         // Every effect, in order.
  std::vector<pid_t> read;  // Whose memory was read.
  std::atomic<int> scans = 0;
  std::function<void(ProcessId)> before_keep = [](ProcessId) {};
  std::function<void()> before_port_use = [] {};
};

class FakeProcesses : public ProcessSource {
 public:
  explicit FakeProcesses(World& world) : world_(world) {}

  Viewpoint home() const override { return {0, kHost}; }
  Result<> for_each(const std::function<void(const Process&)>& visit) const override {
    ++world_.scans;
    for (const auto& [id, entry] : world_.processes) visit(entry.record);
    return {};
  }
  std::optional<Process> record(ProcessId id) const override {
    const auto found = world_.processes.find(id);
    return found == world_.processes.end() ? std::nullopt : std::optional(found->second.record);
  }
  std::optional<Process> find(pid_t pid) override {
    const std::optional<Process> process = record(pid);
    return process && !process->ended() ? process : std::nullopt;
  }
  std::vector<Process> children_of(const Process& parent) override {
    std::vector<Process> children;
    for (const auto& [id, entry] : world_.processes) {
      if (entry.record.parent == parent.id) children.push_back(entry.record);
    }
    return children;
  }
  std::optional<VerdictNotes::Entry> note(ProcessId id) const override {
    return world_.processes.at(id).note;
  }
  std::optional<QuickLook> quick_look(const Process& process, Viewpoint from) override {
    QuickLook quick_look;
    quick_look.facts.uid = process.uid;
    quick_look.facts.euid = quick_look.facts.suid = world_.processes.at(process.id).euid;
    const bool inside = process.pid_namespace == kContainer;
    quick_look.level = inside ? 1 : 0;
    quick_look.pid = static_cast<pid_t>(from.level == 0 ? process.pid
                                        : inside        ? process.inner_pid
                                                        : 0);
    return quick_look;
  }
  std::vector<std::optional<QuickLook>> read(std::span<const Process* const> processes,
                                             Viewpoint from) override {
    std::vector<std::optional<QuickLook>> all;
    for (const Process* process : processes) {
      world_.read.push_back(static_cast<pid_t>(process->pid));
      all.push_back(quick_look(*process, from));
      all.back().value().facts.command = world_.processes.at(process->id).command;
    }
    return all;
  }
  PortUse port_use(const Process& process, uint16_t port) override {
    world_.before_port_use();
    return world_.processes.at(process.id).port == port ? PortUse::kListens : PortUse::kNone;
  }
  bool stdout_is_dead(const Process& process) override {
    return world_.processes.at(process.id).stdout_is_dead;
  }
  std::vector<std::optional<Holds>> holds(std::span<const Process* const> processes,
                                          BootTime /*deadline*/, bool /*brief*/) override {
    std::vector<std::optional<Holds>> all;
    for (const Process* process : processes) {
      Holds& holds = all.emplace_back().emplace();
      if (const uint16_t port = world_.processes.at(process->id).port) holds.ports = {port};
    }
    return all;
  }
  std::vector<Judged> abandoned(ProcessId /*root*/, std::span<const ProcessId> children,
                                const Config& /*config*/) override {
    std::vector<Judged> judged;
    for (const ProcessId id : children) {
      if (world_.processes.at(id).stdout_is_dead)
        judged.push_back({id, Reason::kAbandoned, "dead"});
    }
    return judged;
  }
  std::vector<Judged> preview(const Order& order, const Config& /*config*/) override {
    const bool init = world_.processes.at(order.target).record.inner_pid == 1;
    return {{order.target, init ? Reason::kProtected : Reason::kByHand, "because"}};
  }
  bool keep(ProcessId id) override {
    world_.before_keep(id);
    world_.done += "keep " + std::to_string(id) + ';';
    return true;
  }
  bool unkeep(ProcessId id) override {
    world_.done += "unkeep " + std::to_string(id) + ';';
    return true;
  }
  bool declare_run(ProcessId id, uid_t uid) override {
    world_.done += "run " + std::to_string(id) + " for " + std::to_string(uid) + ';';
    return true;
  }

 private:
  World& world_;
};

class ControlFixture : public testing::Test {
 protected:
  ControlFixture() {
    DaemonControls controls{.config = [] { return std::make_shared<const Config>(); },
                            .status =
                                [](std::optional<uid_t> user) {
                                  Status status;
                                  status.totals.reaped = user ? 1 : 100;
                                  return status;
                                },
                            .reload = [this] { return world.done += "reload;", Result<>(); },
                            .reap =
                                [this](const Order& order) {
                                  world.done += "reap " + std::to_string(order.target) + " for " +
                                                std::to_string(order.uid) + ';';
                                },
                            .review = [this] { world.done += "review;"; },
                            .pause = pause,
                            .objects = world,
                            .state_dir = state_dir,
                            .shares_pid_namespace =
                                [this](pid_t pid) {
                                  const auto found = world.processes.find(pid);
                                  return found != world.processes.end() &&
                                         found->second.record.pid_namespace == kHost;
                                },
                            .set_user_rules =
                                [this](uid_t uid, const std::string& text) {
                                  world.done += text + " for " + std::to_string(uid) + ';';
                                  return Result<size_t>(2);
                                }};
    handler = std::make_unique<RequestHandler>(*loop, pool, std::move(controls), [this] {
      return std::make_unique<FakeProcesses>(world);
    });
    thread_ = std::thread([this] { EXPECT_TRUE(loop->run()); });
  }
  ~ControlFixture() override {
    loop->post([this] { loop->stop(); });
    thread_.join();
    std::filesystem::remove_all(state_dir);
  }

  std::future<std::string> send(const Peer& peer, const Request& request) {
    const auto reply = std::make_shared<std::promise<std::string>>();
    loop->post([=, this] {
      handler->handle(request, peer, [reply](const std::string& text) { reply->set_value(text); });
    });
    return reply->get_future();
  }
  // As the process with this pid.
  Peer peer(pid_t pid) const { return {pid, world.processes.at(pid).record.uid, BootClock::now()}; }
  Json ask(const Peer& from, const Request& request) {
    return Json::parse(send(from, request).get());
  }
  Json ask(pid_t pid, const Request& request) { return ask(peer(pid), request); }

  static std::string new_folder() {
    std::string path = testing::TempDir() + "control-XXXXXX";
    EXPECT_NE(::mkdtemp(path.data()), nullptr);
    return path;
  }

  const std::string state_dir = new_folder();
  World world;
  Pause pause{state_dir};
  std::unique_ptr<EventLoop> loop = std::move(*EventLoop::create());
  WorkerPool pool;
  std::unique_ptr<RequestHandler> handler;

 private:
  std::thread thread_;
};

}  // namespace orphan::test

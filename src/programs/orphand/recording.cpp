#include "recording.h"

#include <sys/resource.h>
#include <unistd.h>

namespace orphan {
namespace {

BackgroundCollector::WithSource at_normal_priority(BackgroundCollector::WithSource with_source) {
  return [with_source = std::move(with_source)](const BackgroundCollector::Job& serve) {
    if (::getpriority(PRIO_PROCESS, ::gettid()) < 0) ::setpriority(PRIO_PROCESS, ::gettid(), 0);
    with_source(serve);
  };
}

}  // namespace

Recording::Recording(const Parts& parts, BackgroundCollector::WithSource with_source)
    : workers_(std::make_unique<BackgroundCollector>(at_normal_priority(std::move(with_source)))),
      recorder_(parts.history, *workers_, parts.config),
      outcomes_({parts.loop, *workers_, parts.watches, parts.config,
                 std::bind_front(&History::follow_up, &parts.history)}),
      notice_([&config = parts.config] { return config->notify; },
              [this](Account account, std::function<void()> task) {
                workers_->submit(account, [task = std::move(task)](EvidenceSource&) { task(); });
              }) {
  parts.events.add(outcomes_);
  parts.events.add(notice_);
  // Without the scan, only the outcomes from before this start are missed.
  (void)parts.table.for_each([&](const Process& process) {
    if (!process.ended() && only_reports(process.reason()))
      outcomes_.resume(process, parts.processes);
  });
}

}  // namespace orphan

#include "recording.h"

namespace orphan {

Recording::Recording(const Parts& parts, WorkerPool& pool, BackgroundCollector::NewTool new_source)
    : workers_(pool, Lane::kRecording, std::move(new_source)),
      recorder_(parts.history, workers_, parts.config),
      outcomes_({parts.loop, workers_, parts.watches, parts.config,
                 std::bind_front(&History::follow_up, &parts.history)}),
      notice_([&config = parts.config] { return config->notify; },
              std::bind_front(&WorkerPool::submit, &pool, Lane::kRecording)) {
  parts.events.add(outcomes_);
  parts.events.add(notice_);
  // Without the scan, only the outcomes from before this start are missed.
  (void)parts.table.for_each([&](const Process& process) {
    if (!process.ended() && only_reports(process.reason()))
      outcomes_.resume(process, parts.processes);
  });
}

}  // namespace orphan

#include "orphan/reaper/event_fanout.h"

#include "orphan/rules/privacy.h"
#include "orphan/rules/rules.h"
#include "orphan/view/grounds.h"

namespace orphan {
namespace {

void drop_arguments(Who& who) {
  if (!who.command.empty()) who.command = {program_name(mask_arguments(who.command))};
  who.command_cut = false;
}

Finding without_arguments(Finding finding) {
  drop_arguments(finding.who);
  drop_arguments(finding.root.who);
  // It can name a file, which is often an argument too.
  finding.evidence =
      reason_meaning(finding.cause != Reason::kNone ? finding.cause : finding.reason);
  if (finding.holds) finding.holds->cwd.clear();
  return finding;
}

}  // namespace

template <typename Tell>
void EventFanout::tell_all(std::span<const Finding> findings, const Tell& tell) {
  std::vector<Finding> reduced;
  if (!arguments_) {
    reduced.reserve(findings.size());
    for (const Finding& finding : findings) reduced.push_back(without_arguments(finding));
    findings = reduced;
  }
  for (EventSink* one : all_) tell(*one, findings);
}

void EventFanout::signalling(std::span<const Finding> victims) {
  tell_all(victims, [](EventSink& sink, auto all) { sink.signalling(all); });
}

void EventFanout::stopping(const Finding& finding) {
  tell_all({&finding, 1}, [](EventSink& sink, auto one) { sink.stopping(one[0]); });
}

void EventFanout::withdrawn(const Finding& victim) {
  tell_all({&victim, 1}, [](EventSink& sink, auto one) { sink.withdrawn(one[0]); });
}

void EventFanout::signalled(const Finding& victim, Duration latency) {
  tell_all({&victim, 1}, [&](EventSink& sink, auto one) { sink.signalled(one[0], latency); });
}

void EventFanout::reprieved(const Finding& finding) {
  tell_all({&finding, 1}, [](EventSink& sink, auto one) { sink.reprieved(one[0]); });
}

void EventFanout::settled(const Finding& finding) {
  tell_all({&finding, 1}, [](EventSink& sink, auto one) { sink.settled(one[0]); });
}

void EventFanout::session_closed(std::span<const Finding> victims) {
  tell_all(victims, [](EventSink& sink, auto all) { sink.session_closed(all); });
}

}  // namespace orphan

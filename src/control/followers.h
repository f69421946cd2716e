// Sends each new record to the clients of `history --follow` who may see it.
#pragma once

#include <list>

#include "orphan/control/server.h"
#include "orphan/model/event_sink.h"
#include "viewer.h"

namespace orphan {

// For the event loop's thread.
class Followers : public EventSink {
 public:
  // With `all`, the client also gets the orphans that were spared without a signal.
  void add(const Viewer& viewer, bool all, const Reply& reply);

  void reprieved(const Finding& finding) override;
  void settled(const Finding& finding) override;

 private:
  struct Follower {
    Viewer viewer;
    bool all = false;
    Reply reply;
  };

  template <typename Wants>
  void send(const Finding& finding, const Wants& wants);

  std::list<Follower> followers_;
};

}  // namespace orphan

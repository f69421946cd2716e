// Passes each event on to several observers, in the order in which they were added.
#pragma once

#include <vector>

#include "orphan/record/observer.h"

namespace orphan {

class Observers : public Observer {
 public:
  void add(Observer& observer) { all_.push_back(&observer); }

  void signalling(std::span<const Finding> victims) override {
    for (Observer* one : all_) one->signalling(victims);
  }
  void stopping(const Finding& finding) override {
    for (Observer* one : all_) one->stopping(finding);
  }
  void withdrawn(const Finding& victim) override {
    for (Observer* one : all_) one->withdrawn(victim);
  }
  void signalled(const Finding& victim, Duration latency) override {
    for (Observer* one : all_) one->signalled(victim, latency);
  }
  void reprieved(const Finding& finding) override {
    for (Observer* one : all_) one->reprieved(finding);
  }
  void settled(const Finding& finding) override {
    for (Observer* one : all_) one->settled(finding);
  }
  void session_closed(std::span<const Finding> victims) override {
    for (Observer* one : all_) one->session_closed(victims);
  }

 private:
  std::vector<Observer*> all_;
};

}  // namespace orphan

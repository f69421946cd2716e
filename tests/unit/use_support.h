// A root with one child on the made-up machine, for the tests of use.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "simulation.h"

namespace orphan {

using namespace std::chrono_literals;
using test::kRoot;
using test::Simulation;
using testing::HasSubstr;

inline void spin(Facts& facts, Duration elapsed) {
  facts.counters.cpu += elapsed;
}

// A thousand bytes a second, through its first other descriptor.
inline void write(Facts& facts, Duration elapsed) {
  facts.counters.written += elapsed / 1ms;
  facts.others.at(0).offset += elapsed / 1ms;
}

class Use : public testing::Test {
 protected:
  Use() { machine[child].fatal = SIGTERM; }

  Facts& facts() { return machine[child].facts; }
  void run_until(Duration time) {
    if (!machine[kRoot].process.ended()) machine.end(kRoot, status);
    machine.run_until(time);
  }
  void work() {
    facts().others = {test::file(ORPHAN_FILE_WRITABLE)};
    machine[child].activity = write;
  }
  // In whole seconds; -1 if it is still there after a day.
  int64_t reaped_after(ProcessId id = 0) {
    for (Duration time = 1min; time < 24h; time *= 2) {
      run_until(time);
      for (const Simulation::Signal& signal : machine.signals) {
        if (signal.id == (id == 0 ? child : id)) return signal.at / 1s;
      }
      if (time > 2h) break;
    }
    return -1;
  }

  Simulation machine;
  ProcessId child = machine.add();
  int status = test::kExit1;
};

}  // namespace orphan

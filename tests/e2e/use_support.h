// The fixture of the tests of use: work, waiting and saves.
#pragma once

#include "fixture/fixture.h"

namespace e2e {

class Use : public E2e {
 protected:
  // Long enough for a job that is short of a CPU to do something between two looks.
  void start(const std::string& config = "") {
    write_text("working");
    daemon.start({.config = "linger = \"" + setting(1s) + "\"\nwind_down = \"" + setting(2s) +
                            "\"\n" + config});
  }
  void start_patient() { start("patience = \"1h\""); }

  Orphan await_activity(const Subject& subject, const std::string& activity) {
    Orphan seen;
    await(subject.name() + " to be " + activity, [&] {
      seen = await_state(subject, "pending");
      return seen.json["activity"].text() == activity;
    });
    return seen;
  }

  // Leaks `name`, which does `steps` until the file `working` goes, and then idles.
  static Process job(const std::string& name, const std::string& setup, const std::string& steps,
                     const std::string& stdio = "", const std::string& end = "exit 1") {
    play(stdio + " child [ as " + name + " " + setup + " ready while working [ " + steps +
         " ] idle ] await " + name + " " + end);
    return find(name);
  }
};

}  // namespace e2e

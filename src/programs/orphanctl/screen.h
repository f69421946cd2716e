// The full-screen display of `list --watch`.
#pragma once

#include <string>
#include <string_view>

#include "orphan/sys/clock.h"
#include "orphan/view/terminal.h"

namespace orphan::ctl {

// Takes over the terminal, and gives it back at the end, on a fatal signal and while suspended.
// There can be one at a time.
class Screen {
 public:
  Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  // Returns early after a key or a change of size. False if the user has asked to leave.
  bool wait(Duration time);

 private:
  bool reads_keys_ = false;
};

// What replaces the screen's content with as many of these lines as fit.
std::string frame(std::string_view lines, const cli::Terminal& terminal);

}  // namespace orphan::ctl

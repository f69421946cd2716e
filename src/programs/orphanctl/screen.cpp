#include "screen.h"

#include <fmt/format.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

namespace orphan::ctl {
namespace {

// The alternate screen, the cursor, and wrapping at the margin.
constexpr std::string_view kEnter = "\x1b[?1049h\x1b[?25l\x1b[?7l";
constexpr std::string_view kLeave = "\x1b[?7h\x1b[?25h\x1b[?1049l";
constexpr std::array kSignals = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH};

// The signal handler needs these.
termios original_modes;
bool has_modes = false;
std::array<struct sigaction, kSignals.size()> original_actions;

void switch_screen(bool enter) {
  termios modes = original_modes;
  if (enter) {
    modes.c_lflag &= ~(ICANON | ECHO);
    modes.c_cc[VMIN] = 1;
    modes.c_cc[VTIME] = 0;
  }
  if (has_modes) ::tcsetattr(STDIN_FILENO, TCSANOW, &modes);
  const std::string_view sequence = enter ? kEnter : kLeave;
  [[maybe_unused]] const ssize_t written = ::write(STDOUT_FILENO, sequence.data(), sequence.size());
}

// Lets the signal do what it would have done, with the terminal as the shell expects it.
void on_signal(int number) {
  if (number == SIGWINCH) return;  // It has interrupted the wait, which is enough.
  const int saved_errno = errno;
  switch_screen(false);
  struct sigaction plain {};
  struct sigaction ours {};
  plain.sa_handler = SIG_DFL;
  ::sigaction(number, &plain, &ours);
  ::raise(number);
  ::sigaction(number, &ours, nullptr);
  switch_screen(true);
  errno = saved_errno;
}

}  // namespace

Screen::Screen() : reads_keys_(::tcgetattr(STDIN_FILENO, &original_modes) == 0) {
  has_modes = reads_keys_;
  struct sigaction action {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_NODEFER;
  for (size_t i = 0; i < kSignals.size(); ++i) {
    ::sigaction(kSignals[i], nullptr, &original_actions[i]);
    if (original_actions[i].sa_handler != SIG_IGN) ::sigaction(kSignals[i], &action, nullptr);
  }
  switch_screen(true);
}

Screen::~Screen() {
  switch_screen(false);
  for (size_t i = 0; i < kSignals.size(); ++i) {
    ::sigaction(kSignals[i], &original_actions[i], nullptr);
  }
}

bool Screen::wait(Duration time) {
  pollfd input{reads_keys_ ? STDIN_FILENO : -1, POLLIN, 0};
  const timespec limit{time.count() / 1'000'000'000, time.count() % 1'000'000'000};
  if (::ppoll(&input, 1, &limit, nullptr) <= 0) return true;
  std::array<char, 64> keys{};
  const ssize_t got = ::read(STDIN_FILENO, keys.data(), keys.size());
  if (got <= 0) return got < 0 && errno == EINTR;  // Otherwise the terminal has gone.
  return std::string_view(keys.data(), got).find_first_of("qQ\x04") == std::string_view::npos;
}

// Each line is erased just before it is drawn, because clearing the screen would flicker.
std::string frame(std::string_view lines, const cli::Terminal& terminal) {
  const size_t count = std::count(lines.begin(), lines.end(), '\n');
  const size_t shown = count > terminal.rows ? terminal.rows - 1 : count;
  std::string out;
  for (size_t row = 1; row <= terminal.rows; ++row) {
    out += fmt::format("\x1b[{};1H\x1b[K", row);
    if (row <= shown) {
      const size_t end = lines.find('\n');
      out += lines.substr(0, end);
      lines.remove_prefix(end + 1);
    } else if (count > shown) {
      const std::string rest = fmt::format("({} more lines)", count - shown);
      out += terminal.paint(terminal.clip(rest, terminal.columns), cli::Colour::kDim);
    }
  }
  return out;
}

}  // namespace orphan::ctl

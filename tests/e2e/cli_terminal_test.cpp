// orphanctl on a real terminal, and its completions in real shells.
#include "cli_support.h"

namespace e2e {
namespace {

// A shell in tmux. dash, unlike bash, does not put right the modes that a program leaves behind.
class Window {
 public:
  explicit Window(const std::string& shell = "dash") {
    must_run("tmux -f /dev/null new-session -d -x 80 -y 24 \"exec env PS1='ready> ' " + shell +
             '"');
    await_text("ready>");
  }

  void press(const std::string& keys) const { must_run("tmux send-keys " + keys); }
  void type(const std::string& text) const {
    write_text("keys", text);
    must_run("tmux send-keys -l -- \"$(cat keys)\"");
  }
  void enter(const std::string& line) const {
    type(line);
    press("Enter");
  }

  std::string screen(const std::string& flags = "") const {
    return must_run("tmux capture-pane -p " + flags);
  }
  void await_text(const std::string& text) const {
    try {
      await("'" + text + "'", [&] { return contains(screen("-J"), text); });
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(error.what() + (" in\n" + screen()));
    }
  }

  // Runs a line on a clear screen, and returns the screen when it has finished.
  std::string show(const std::string& line, const std::string& flags = "") {
    const std::string mark = "done " + std::to_string(++lines_);
    enter(R"(printf '\033c'; )" + line + "; echo done '" + mark.substr(5) + "' $?");
    await_text(mark);
    return screen(flags);
  }

  std::string modes() const {
    return must_run(
        "tmux display -p '#{alternate_on} #{cursor_flag} #{wrap_flag}'; "
        "stty -g -F $(tmux display -p '#{pane_tty}')");
  }

 private:
  int lines_ = 0;
};

class CliTerminal : public E2e {};

TEST_F(CliTerminal, AListFitsAndIsInColourOnlyThere) {
  daemon.start();
  std::string name = "server";
  for (int i = 0; i < 20; ++i) name += "日本";
  expect_spared(leak(name, "", "setsid"), "own-session");
  Window window;
  const std::vector<std::string> lines = lines_of(window.show("orphanctl list"));
  EXPECT_HAS(lines.at(1), "server日本");
  EXPECT_TRUE(lines.at(1).ends_with("… (exit 1)  spared: own-session")) << lines.at(1);
  EXPECT_HAS(window.show("orphanctl list", "-e"), "\x1b[32mspared");
  for (const char* line : {"NO_COLOR=1 orphanctl list", "TERM=dumb orphanctl list",
                           "orphanctl list | cat", "NO_COLOR=1 orphanctl status"}) {
    EXPECT_LACKS(window.show(line, "-e"), "\x1b[") << line;
  }
  EXPECT_HAS(ctl("list"), name + " idle");
}

TEST_F(CliTerminal, WatchIsLiveAndOutlastsTheDaemon) {
  daemon.start();
  const Window window;
  window.enter("orphanctl list --watch --interval 100ms");
  window.await_text("No orphans");
  const Process agent = leak("agent", "", "setsid");
  window.await_text("spared: own-session");
  daemon.stop();
  window.await_text("orphand is not running");
  daemon.start_again();
  window.await_text("spared: own-session");
  agent.signal(SIGKILL);
  window.await_text("No orphans");
}

TEST_F(CliTerminal, WatchGivesTheTerminalBackHoweverItEnds) {
  daemon.start();
  Window window;
  const std::string before = window.modes();
  const auto await_watching = [&] {
    window.await_text("q quits");
    EXPECT_NE(window.modes(), before);
  };
  const auto await_restored = [&] {
    await("the old modes", [&] { return window.modes() == before; });
  };
  for (const char* ending : {"tmux send-keys q", "tmux send-keys C-c",
                             "kill $(pgrep -P $(tmux display -p '#{pane_pid}'))"}) {
    window.enter("orphanctl list -w --interval 1h");
    await_watching();
    window.press("C-z");
    await_restored();
    window.enter("fg");
    await_watching();
    must_run(ending);
    await_restored();
    EXPECT_LACKS(window.show("true"), "q quits");
  }
}

TEST_F(CliTerminal, ReapAsksAndTakesOnlyYes) {
  daemon.start();
  const Process agent = leak("agent", "", "setsid");
  await_state(agent, "spared");
  Window window;
  for (const char* keys : {"Enter", "n Enter", "y e p Enter", "C-d", "y Enter"}) {
    EXPECT_EQ(await_state(agent).state, "spared");
    window.show("true");
    window.enter("orphanctl reap " + pid_of(agent));
    window.await_text("Reap 1 process? [y/N]");
    EXPECT_HAS(window.screen(), "agent idle");
    window.press(keys);
    window.await_text(std::string(keys) == "y Enter" ? "Reaping 1 process." : "nothing was reaped");
  }
  expect_reaped(agent, "by-hand");
}

class CliCompletion : public E2e, public ::testing::WithParamInterface<const char*> {};

TEST_P(CliCompletion, CompletesCommandsOptionsAndValues) {
  const std::string shell = GetParam();
  if (run("command -v " + shell).status != 0) GTEST_SKIP() << "needs tools/deps.sh shells";
  must_run("orphanctl completion " + shell + " > _orphanctl && " + shell + " -n _orphanctl");
  write_text("a-file.toml");
  write_text("prompt.fish",
             "function fish_prompt; echo 'ready> '; end; set fish_autosuggestion_enabled 0");
  // compinit would read a thousand files for other commands, which takes a guest minutes.
  write_text("setup.zsh", R"(all=($fpath)
fpath=($PWD ${all:#*/(BSD|Debian|Linux|Solaris|Unix|X|vendor-completions)})
autoload -U compinit && compinit -u -D
fpath+=($all)
autoload -U ${^all}/_*(N:t))");
  const Window window(shell == "bash"  ? "bash --norc"
                      : shell == "zsh" ? "zsh -f"
                                       : "fish --no-config -C 'source prompt.fish'");
  window.enter((shell == "zsh" ? "source ./setup.zsh" : "source ./_orphanctl") +
               std::string("; echo loa''ded"));
  window.await_text("loaded");
  const std::pair<std::string, std::string> cases[] = {
      {"hist", "history"},
      {"list --wat", "list --watch"},
      {"list --all --state would", "list --all --state would-reap"},
      {"history --sort=comm", "history --sort=command"},
      {"--socket /x list --reason forg", "--socket /x list --reason forgotten-server"},
      {"doctor --config a-f", "doctor --config a-file.toml"},
      {"completion fi", "completion fish"},
      {"run -- setpri", "run -- setpriv"},
  };
  for (const auto& [typed, completed] : cases) {
    window.type("orphanctl " + typed);
    window.press("Tab");
    window.await_text("orphanctl " + completed);
    window.press("C-u");
  }
}

INSTANTIATE_TEST_SUITE_P(Shells, CliCompletion, ::testing::Values("bash", "zsh", "fish"),
                         [](const auto& shell) { return std::string(shell.param); });

}  // namespace
}  // namespace e2e

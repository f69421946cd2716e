#include "orphan/rules/program.h"

#include <algorithm>
#include <array>
#include <utility>

#include "orphan/rules/rules.h"

namespace orphan {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// Lists of options have a space on both sides of each.
struct Interpreter {
  std::string_view names;
  std::string_view inline_letters;  // Short options after which there is no script.
  std::string_view valued;          // Options whose value is the next argument.
};

constexpr std::array<Interpreter, 7> kInterpreters{{
    {" sh bash dash ash zsh ksh mksh fish csh tcsh ", "cs", " -o +o -O +O --rcfile --init-file "},
    {" python pypy platform-python ", "c", " -W -X --check-hash-based-pycs "},
    {" node nodejs ", "ep", " -r --require --import --loader --experimental-loader -C --title "},
    {" perl ", "eE", " -I "},
    {" ruby ruby-mri ", "e", " -I -r -C -E "},
    {" php ", "rS", " -c -d "},
    {" lua luajit ", "e", " -l "},
}};

bool listed(std::string_view list, std::string_view word) {
  if (word.empty() || word.front() == ' ' || word.back() == ' ') return false;
  for (size_t at = list.find(word); at != kNowhere; at = list.find(word, at + 1)) {
    if (list[at - 1] == ' ' && list[at + word.size()] == ' ') return true;
  }
  return false;
}

std::string_view base_name(std::string_view path) {
  path = path.substr(0, path.find_last_not_of('/') + 1);
  return path.substr(path.rfind('/') + 1);
}

// A distribution that puts a wrapper in a program's place renames the program: Nix to
// .NAME-wrapped, with an underscore for each earlier wrapper, Guix to .NAME-real, and Debian to
// NAME.real or NAME.distrib.
std::string_view unwrapped(std::string_view file) {
  const auto strip = [&](std::string_view name, std::string_view suffix) {
    if (name.size() <= suffix.size() || !name.ends_with(suffix)) return false;
    file = name.substr(0, name.size() - suffix.size());
    return true;
  };
  while (file.starts_with('.')) {
    const std::string_view name = file.substr(1, file.find_last_not_of('_'));
    if (!strip(name, "-wrapped") && !strip(name, "-real")) return file;
  }
  if (!strip(file, ".real")) strip(file, ".distrib");
  return file;
}

// The arguments in turn. A process that has set its title has one argument, made of words.
class Arguments {
 public:
  explicit Arguments(std::span<const std::string> command)
      : rest_(command.subspan(1)), title_(command[0]) {}

  std::string_view executable() {
    size_t end = title_.find(' ');
    if (title_.starts_with('/')) {
      // A path may have spaces: it goes on to the last slash before anything like an argument.
      const size_t limit = std::min({title_.find(" -"), title_.find(" /"), title_.find(" ."),
                                     title_.find(": "), title_.find(" [")});
      end = limit == kNowhere && !rest_.empty() ? kNowhere
                                                : title_.find(' ', title_.rfind('/', limit));
    }
    return take(end);
  }

  // Empty at the end.
  std::string_view next() {
    if (!title_.empty()) return take(title_.find(' '));
    if (rest_.empty()) return {};
    const std::string_view argument = rest_.front();
    rest_ = rest_.subspan(1);
    return argument;
  }

 private:
  std::string_view take(size_t length) {
    const std::string_view word = title_.substr(0, length);
    title_.remove_prefix(std::min(title_.find_first_not_of(' ', word.size()), title_.size()));
    return word;
  }

  std::span<const std::string> rest_;
  std::string_view title_;
};

// As in python3.11, python3.14t and node-22.
std::string_view without_version(std::string_view name) {
  constexpr size_t kMostLetters = 2;
  const size_t start = name.find_first_of("0123456789");
  const size_t end = std::min(name.find_first_not_of("0123456789.", start), name.size());
  if (start == kNowhere || name.size() - end > kMostLetters) return name;
  name = name.substr(0, start);
  return name.ends_with('-') ? name.substr(0, start - 1) : name;
}

// One binary that is many tools is told which by its first argument, unless a link names the tool.
std::string_view find_tool(std::string_view name, Arguments& arguments) {
  if (!listed(" busybox busybox.static toybox coreutils uu-coreutils ", name)) return name;
  const std::string_view first = arguments.next();
  // GNU's tools are then scripts, and the script's path comes next.
  if (first.starts_with("--coreutils-prog-shebang=")) arguments.next();
  if (first.starts_with("--coreutils-prog")) return first.substr(first.find('=') + 1);
  return first.empty() || first[0] == '-' ? name : first;
}

const Interpreter* find_interpreter(std::string_view name) {
  name = without_version(name);
  for (const Interpreter& interpreter : kInterpreters) {
    if (listed(interpreter.names, name)) return &interpreter;
  }
  return nullptr;
}

std::string_view script_name(std::string_view path) {
  constexpr std::string_view kMain = "/__main__.py";  // What `python -m` becomes on a re-exec.
  if (path.ends_with(kMain)) path.remove_suffix(kMain.size());
  return base_name(path);
}

std::string_view find_script(const Interpreter& interpreter, Arguments& arguments) {
  const bool python = listed(interpreter.names, "python");
  const bool shell = listed(interpreter.names, "sh");
  for (auto word = arguments.next(); !word.empty() && word != "-"; word = arguments.next()) {
    if (word == "--") return script_name(arguments.next());
    if (word[0] != '-' && word[0] != '+') return script_name(word);
    if (word == "--eval" || word == "--print" || word == "--command") return {};
    if (listed(interpreter.valued, word)) {
      arguments.next();
    } else if (!word.starts_with("--")) {
      // Letters can be bundled, up to one that takes the rest as its value: -uWignore, -Mstrict.
      for (size_t i = 1; i < word.size(); ++i) {
        if (interpreter.inline_letters.find(word[i]) != kNowhere) return {};
        if (python && word[i] == 'm') {
          return i + 1 < word.size() ? word.substr(i + 1) : arguments.next();
        }
        const std::array<char, 2> option{'-', word[i]};
        if (listed(interpreter.valued, {option.data(), option.size()})) {
          if (shell || i + 1 == word.size()) arguments.next();  // bash -euo pipefail
          if (!shell) break;
        }
        if (!shell && word[i] == 'M') break;
      }
    }
  }
  return {};
}

void find_subcommands(Arguments& arguments, Program& program) {
  size_t found = 0;
  bool may_be_value = false;
  for (auto word = arguments.next(); !word.empty() && word != "--"; word = arguments.next()) {
    if (word[0] == '-' || word[0] == '+') {  // As in cargo +nightly.
      may_be_value = word[0] == '-' && word.find('=') == kNowhere;
      continue;
    }
    program.subcommands.at(found++) = word;
    if (!std::exchange(may_be_value, false) || found == program.subcommands.size()) return;
  }
  const std::string_view stem = program.name.substr(0, program.name.find_first_of(".-0123456789"));
  if (found == 0 && listed(" yarn yarnpkg bundle bundler ", stem))
    program.subcommands[0] = "install";
}

}  // namespace

Program find_program(std::span<const std::string> command) {
  if (command.empty()) return {};
  Arguments arguments(command);
  std::string_view name = base_name(arguments.executable());
  if (name.starts_with('-')) name.remove_prefix(1);  // A login shell.
  if (name.ends_with(':')) return {name.substr(0, name.size() - 1), {}, {}};
  name = find_tool(name, arguments);
  const Interpreter* interpreter = find_interpreter(unwrapped(name));
  const std::string_view script = interpreter ? find_script(*interpreter, arguments) : "";
  const std::string_view file = script.empty() ? name : script;
  const std::string_view plain = unwrapped(file);
  Program program{plain, script.empty() ? "" : unwrapped(name), plain == file ? "" : file};
  if (interpreter == nullptr || !script.empty()) find_subcommands(arguments, program);
  return program;
}

std::string program_name(std::span<const std::string> command) {
  return std::string(find_program(command).name);
}

}  // namespace orphan

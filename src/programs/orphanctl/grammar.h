// The commands and their arguments, as data. The parser, the help and the completions read this.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "options.h"
#include "orphan/sys/result.h"

namespace orphan::ctl {

// What a shell should offer for a value that has no list of choices.
enum class Offer { kNothing, kFile, kFolder, kUser, kPid, kCommand };

struct Argument {
  std::string name;     // "--all". Empty for a positional argument.
  char letter = 0;      // Its short form, if any.
  std::string value{};  // "USER". Empty for a flag.
  std::string help{};
  Result<> (*store)(Options&, const std::string& value) = nullptr;
  Offer offer = Offer::kNothing;
  std::vector<std::string_view> choices{};
  bool repeats = false;
  bool required = false;
  std::string implied{};  // Makes a flag take "=VALUE" too, and is the value without that.
  bool several = false;   // One use of it takes all the words that follow.

  bool positional() const { return name.empty(); }
};

struct Example {
  std::string_view line;
  std::string_view effect;
};

struct Subcommand {
  std::string name;
  std::string summary;
  Result<int> (*run)(const Options&);  // Gives the exit status, or an error that makes it 1.
  std::vector<Argument> arguments;
  std::vector<Example> examples;
  bool has_json = true;

  // Whether the rest of the line is another program's.
  bool takes_command() const {
    return !arguments.empty() && arguments.back().offer == Offer::kCommand;
  }
};

// These may come before or after the command.
const std::vector<Argument>& common_arguments();
const std::vector<Subcommand>& subcommands();

// A file of commands ends with their rows of that table.
std::vector<Subcommand> listing_commands();
std::vector<Subcommand> history_commands();
std::vector<Subcommand> report_commands();
std::vector<Subcommand> clean_commands();
std::vector<Subcommand> reap_commands();
std::vector<Subcommand> action_commands();
std::vector<Subcommand> run_commands();
std::vector<Subcommand> doctor_commands();
std::vector<Subcommand> completion_commands();

// For writing those rows.
using O = Options&;
using Text = const std::string&;
using Arguments = std::vector<Argument>;

template <typename Target, typename Value>
Result<> set(Target& target, const Value& value) {
  target = value;
  return {};
}

template <typename Target, typename Value>
Result<> set(Target& target, const Result<Value>& value) {
  if (!value) return value.error();
  return set(target, *value);
}

template <typename Element, typename Value>
Result<> add(std::vector<Element>& list, const Value& value) {
  return set(list.emplace_back(), value);
}

Result<std::string> read_glob(const std::string& text);
Argument pid_argument(std::string help);
Argument required(Argument argument);
Argument several(Argument argument);

}  // namespace orphan::ctl

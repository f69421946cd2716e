// Completions, written out from the grammar. Its names and help texts hold no quote or colon that
// a shell would act on; a test sees to that.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "exchange.h"
#include "grammar.h"

namespace orphan::ctl {
namespace {

std::vector<Argument> arguments_of(const Subcommand* command) {
  std::vector<Argument> all;
  for (const Argument& argument : common_arguments()) {
    if (command == nullptr || command->has_json || argument.name != "--json")
      all.push_back(argument);
  }
  all.push_back({"--help", 'h', "", "Show the help"});
  if (command == nullptr) all.push_back({"--version", 0, "", "Show the version"});
  if (command != nullptr)
    all.insert(all.end(), command->arguments.begin(), command->arguments.end());
  return all;
}

std::vector<std::string> spellings(const Argument& argument) {
  if (argument.letter == 0) return {argument.name};
  return {argument.name, fmt::format("-{}", argument.letter)};
}

// How each shell is told what to offer for a value.
struct Offers {
  std::string bash;
  std::string zsh;
  std::string fish;
};

Offers offers_for(const Argument& argument) {
  switch (argument.offer) {
    case Offer::kFile:
      return {"offer=(-f)", "_files", "-F"};
    case Offer::kFolder:
      return {"offer=(-d)", "_files -/", "-f -a '(__fish_complete_directories)'"};
    case Offer::kUser:
      return {"offer=(-u)", "_users", "-f -a '(__fish_complete_users)'"};
    case Offer::kCommand:
      return {"offer=(-c)", "_normal", "-f -a '(__orphanctl_foreign)'"};
    case Offer::kPid:
      return {R"-(offer=(-W "$(cd /proc && echo [0-9]*)"))-", "_pids",
              "-f -a '(__fish_complete_pids)'"};
    case Offer::kNothing:
      break;
  }
  if (argument.choices.empty()) return {"offer=(-W '')", " ", "-f"};
  const std::string words = fmt::format("{}", fmt::join(argument.choices, " "));
  return {"offer=(-W '" + words + "')", '(' + words + ')', "-f -a '" + words + "'"};
}

std::string bash_case(const Subcommand* command) {
  std::vector<std::string> options;
  std::string values;
  std::string positional = "offer=(-W '')";
  if (command == nullptr) {
    std::vector<std::string> names;
    for (const Subcommand& each : subcommands()) names.push_back(each.name);
    positional = fmt::format("offer=(-W '{}')", fmt::join(names, " "));
  }
  for (const Argument& argument : arguments_of(command)) {
    if (argument.positional()) {
      positional = offers_for(argument).bash;
      continue;
    }
    options.push_back(argument.name);
    if (argument.value.empty()) continue;
    values += fmt::format("        {}) {} ;;\n", fmt::join(spellings(argument), " | "),
                          offers_for(argument).bash);
  }
  return fmt::format(
      "    '{}')\n      case $previous in\n{}"
      "        *) if [[ $word == -* ]]; then offer=(-W '{}'); else {}; fi ;;\n"
      "      esac\n      ;;\n",
      command != nullptr ? command->name : "", values, fmt::join(options, " "), positional);
}

std::string bash_script() {
  std::vector<std::string> valued;
  for (const Argument& argument : common_arguments()) {
    if (!argument.value.empty()) valued.push_back(argument.name);
  }
  std::string cases = bash_case(nullptr);
  std::string foreign;
  for (const Subcommand& command : subcommands()) {
    cases += bash_case(&command);
    if (command.takes_command()) foreign = command.name;
  }
  return fmt::format(R"-(# bash completion for orphanctl
_orphanctl() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}}
  local command='' offer=(-W '') i
  # Bash splits --option=value into three words.
  if [[ $word == = ]]; then
    word=''
  elif [[ $previous == = ]]; then
    previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  fi
  for ((i = 1; i < COMP_CWORD; i++)); do
    case ${{COMP_WORDS[i]}} in
      {})
        [[ ${{COMP_WORDS[i + 1]}} == = ]] && ((++i))
        ((++i))
        ;;
      -*) ;;
      *)
        if [[ $command == {} ]]; then
          # The rest of the line belongs to another program.
          if declare -F _command_offset > /dev/null; then
            _command_offset "$i"
          else
            compopt -o default 2> /dev/null
          fi
          return
        fi
        command=${{command:-${{COMP_WORDS[i]}}}}
        ;;
    esac
  done
  case $command in
{}  esac
  [[ ${{offer[0]}} == -[fd] ]] && compopt -o filenames 2> /dev/null
  mapfile -t COMPREPLY < <(compgen "${{offer[@]}}" -- "$word")
}}
complete -F _orphanctl orphanctl
)-",
                     fmt::join(valued, " | "), foreign, cases);
}

std::string zsh_specs(const Subcommand* command) {
  std::string out;
  for (const Argument& argument : arguments_of(command)) {
    const std::string value = argument.value.empty()
                                  ? ""
                                  : fmt::format(":{}:{}", argument.value, offers_for(argument).zsh);
    if (argument.positional()) {
      out += fmt::format(" \\\n        '{}{}'",
                         argument.offer == Offer::kCommand ? "*::"
                         : argument.several                ? "*"
                                                           : "1",
                         value);
      continue;
    }
    for (const std::string& name : spellings(argument)) {
      const char* joint = value.empty() ? "" : name.starts_with("--") ? "=" : "+";
      out += fmt::format(" \\\n        '{}{}{}[{}]{}'", argument.repeats ? "*" : "", name, joint,
                         argument.help, value);
    }
  }
  return out;
}

std::string zsh_script() {
  std::string names;
  std::string cases;
  for (const Subcommand& command : subcommands()) {
    names += fmt::format("    '{}:{}'\n", command.name, command.summary);
    cases += fmt::format("    args:{})\n      _arguments -S{}{}\n      ;;\n", command.name,
                         command.takes_command() ? " -A '-*'" : "", zsh_specs(&command));
  }
  return fmt::format(R"-(#compdef orphanctl

_orphanctl() {{
  local curcontext=$curcontext state state_descr line
  local -A opt_args
  local -a known=(
{}  )
  _arguments -C -A '-*'{} \
        '1:command:->command' \
        '*::argument:->args' && return
  case $state:$words[1] in
    command:*) _describe command known ;;
{}  esac
}}

# This file works from $fpath, and when it is sourced.
if [[ $funcstack[1] == _orphanctl ]]; then
  _orphanctl "$@"
else
  compdef _orphanctl orphanctl
fi
)-",
                     names, zsh_specs(nullptr), cases);
}

std::string fish_lines(const Subcommand* command) {
  std::string out;
  for (const Argument& argument : arguments_of(command)) {
    out += fmt::format("complete -c orphanctl -n '__orphanctl_in {}'",
                       command != nullptr ? command->name : "\"\"");
    if (!argument.positional()) {
      out += " -l " + argument.name.substr(2);
      if (argument.letter != 0) out += fmt::format(" -s {}", argument.letter);
      out += fmt::format(" -d '{}'{}", argument.help, argument.value.empty() ? "" : " -r");
    }
    out += argument.value.empty() ? "\n" : ' ' + offers_for(argument).fish + '\n';
  }
  return out;
}

std::string fish_script() {
  std::string known;
  for (const Argument& argument : common_arguments()) {
    known += fmt::format(" {}{}", argument.name.substr(2), argument.value.empty() ? "" : "=");
  }
  std::string out = fmt::format(R"-(# fish completion for orphanctl
function __orphanctl_words --description 'The command and what follows it'
    set -l argv (commandline -opc)[2..]
    argparse --stop-nonopt{} -- $argv 2>/dev/null
    and set -q argv[1]
    and printf '%s\n' $argv
end

function __orphanctl_in
    set -l words (__orphanctl_words)
    test "$words[1]" = "$argv[1]"
end

function __orphanctl_foreign --description 'Complete the command line of another program'
    set -l argv (__orphanctl_words)[2..]
    argparse --stop-nonopt{} -- $argv 2>/dev/null
    and complete -C (string join ' ' -- (string escape -- $argv) (commandline -ct) | string collect -a)
end

complete -c orphanctl -f
)-",
                                known, known);
  out += fish_lines(nullptr);
  for (const Subcommand& command : subcommands()) {
    out += fmt::format("complete -c orphanctl -n '__orphanctl_in \"\"' -a {} -d '{}'\n{}",
                       command.name, command.summary, fish_lines(&command));
  }
  return out;
}

Result<int> completion(const Options& options) {
  return print(options.shell == "bash"  ? bash_script()
               : options.shell == "zsh" ? zsh_script()
                                        : fish_script());
}

}  // namespace

std::vector<Subcommand> completion_commands() {
  return {
      {"completion",
       "Print the completions for a shell",
       completion,
       {required({"",
                  0,
                  "SHELL",
                  "The shell",
                  [](O o, Text v) { return set(o.shell, v); },
                  Offer::kNothing,
                  {"bash", "zsh", "fish"}})},
       {{"completion fish | source", "in fish"},
        {"completion bash > FILE", "a file for bash to source"}},
       false},
  };
}

}  // namespace orphan::ctl

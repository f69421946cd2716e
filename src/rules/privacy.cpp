#include "orphan/rules/privacy.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "harmless.h"
#include "orphan/rules/program.h"

namespace orphan {
namespace {

// Goes through the words of one command line in order, since each tells what the next may be.
class WordMasker {
 public:
  WordMasker(const Command& command, Audience audience, bool cut)
      : command_(command),
        for_owner_(audience == Audience::kOwner),
        cut_(cut && !for_owner_),
        program_(find_program(command).name) {}

  Command run() && {
    Command shown;
    shown.reserve(command_.size());
    for (const std::string& argument : command_) {
      // A process that has set its title has all its words in the first argument.
      const bool guarded = next_ == Next::kSecret || next_ == Next::kCredential;
      const bool has_words =
          shown.empty() || (for_owner_ && !guarded && argument.find_first_of(kSpaces) != kNoPlace);
      shown.push_back(next_ == Next::kScript ? of_text(argument, /*script=*/true)
                      : has_words            ? of_text(argument, /*script=*/false)
                                             : of_word(argument));
    }
    return shown;
  }

 private:
  enum class Next {
    kExecutable,
    kProgram,  // In a script, or after a wrapper such as sudo.
    kSubcommand,
    kValue,       // It follows a short option, and may be that option's value.
    kLongValue,   // The same for a long one.
    kCredential,  // A kValue after such as -p, which takes a password as often as a port.
    kSecret,
    kScript,  // Shell code.
    kOther,
  };

  static constexpr size_t kNoPlace = std::string_view::npos;
  static constexpr std::string_view kSpaces = " \t\n";
  static constexpr std::string_view kShells = "sh bash dash ash zsh ksh mksh";
  static constexpr std::string_view kWrappers =
      "sudo doas env exec nohup setsid nice time timeout xargs npx uvx if then else while until do";
  static constexpr std::string_view kTakeSecrets = "echo printf yes mkpasswd";

  static std::string hidden() { return std::string(kMask); }

  std::string of_text(std::string_view text, bool script) {
    if (script) next_ = Next::kProgram;
    std::string shown;
    while (!text.empty()) {
      const std::string_view space = text.substr(0, text.find_first_not_of(kSpaces));
      std::string_view word = text.substr(space.size());
      word = word.substr(0, word.find_first_of(kSpaces));
      text.remove_prefix(space.size() + word.size());
      shown += space;
      if (script && space.find('\n') != kNoPlace) begin_command();
      // Past a quote or a here-document, data could pass for the next program.
      const bool quotes = word.find_first_of("'\"\\`") != kNoPlace || word.find("<<") != kNoPlace;
      if (script && quotes && !for_owner_) {
        shown += kMask;
        break;
      }
      // A header's or a setting's value may be several words.
      if (next_ == Next::kSecret && for_owner_ && !word.empty()) {
        shown += of_word(kMask);
        break;
      }

      const size_t end = script ? word.find_last_not_of(";&|") + 1 : word.size();
      const bool may_be_secret = for_owner_ && next_ == Next::kCredential;
      shown += of_word(word.substr(0, end));
      if (may_be_secret && shown.ends_with(kMask)) break;
      shown += word.substr(end);
      if (end < word.size()) begin_command();
    }
    if (script) next_ = Next::kOther;
    return shown;
  }

  void begin_command() {
    next_ = Next::kProgram;
    running_ = {};
  }

  std::string of_word(std::string_view word) {
    if (word.empty()) return {};
    const Next expected = std::exchange(next_, Next::kOther);
    if (expected != Next::kCredential) return of_word(word, expected);
    // The owner is shown as much of it as anyone is.
    const bool for_owner = std::exchange(for_owner_, false);
    std::string shown = of_word(word, Next::kValue);
    for_owner_ = for_owner;
    return shown;
  }

  std::string of_word(std::string_view word, Next expected) {
    const size_t equals = word.find('=');
    const bool is_url = word.find("://") < equals;
    // After a long option, what was taken for an interpreter's script may be that option's value.
    const bool is_program = contains(word, program_.data()) && expected != Next::kSecret &&
                            expected != Next::kLongValue;
    if ((expected == Next::kExecutable || is_program) && equals == kNoPlace && !is_url) {
      return of_program(word);
    }
    // With its end cut off, a token can look like a host or a small number.
    if (cut_ && contains(word, &command_.back().back())) return hidden();
    if (expected == Next::kSecret && !word.starts_with("--")) return hidden();
    if (word.size() > 1 && word[0] == '-') return of_option(word);
    if (!for_owner_ && harmless::is_among(kTakeSecrets, running_)) return hidden();
    if (word.size() <= 4 && word.find_first_not_of("<>&12-[]{}():") == kNoPlace) {
      return std::string(word);
    }
    if (expected == Next::kProgram) next_ = expected;  // `timeout 5 env A=1 app`.
    if (equals != kNoPlace && !is_url) return of_assignment(word, equals);
    return of_operand(word, expected);
  }

  static bool contains(std::string_view word, const char* place) {
    return std::less_equal()(word.data(), place) && std::less()(place, word.data() + word.size());
  }

  std::string of_program(std::string_view word) {
    running_ = word.substr(word.rfind('/') + 1);
    next_ = harmless::is_among(kWrappers, running_) ? Next::kProgram : Next::kSubcommand;
    return std::string(word);
  }

  std::string of_operand(std::string_view word, Next expected) {
    if (harmless::is_small_number(word)) return std::string(word);
    const bool is_path = harmless::as_path(word) == word;
    if (expected == Next::kProgram && (is_path || harmless::is_name(word))) return of_program(word);
    next_ = !is_path && harmless::announces_secret(word) ? Next::kSecret : Next::kOther;
    const bool is_value = expected == Next::kValue || expected == Next::kLongValue;
    const bool is_class = running_ == "java" && harmless::is_java_class(word);
    if (is_class || (expected == Next::kSubcommand && harmless::is_subcommand(word)) ||
        (!is_value && harmless::is_common(word))) {
      return std::string(word);
    }
    return of_value(word);
  }

  std::string of_value(std::string_view value) const {
    if (value.empty() || harmless::is_small_number(value)) return std::string(value);
    if (auto url = harmless::as_url(value)) return std::move(*url);
    if (auto path = harmless::as_path(value)) return for_owner_ ? std::string(value) : *path;
    const bool joins_credentials =
        value.find('@') != kNoPlace || value.find(':') < value.size() - 1;
    return for_owner_ && !joins_credentials ? harmless::without_random_parts(value) : hidden();
  }

  // NAME=VALUE or --name=VALUE.
  std::string of_setting(std::string_view word, size_t equals) const {
    const std::string_view value = word.substr(equals + 1);
    const bool secret = harmless::announces_secret(word.substr(0, equals)) ||
                        (value.find('=') != kNoPlace && harmless::announces_secret(value));
    return std::string(word.substr(0, equals + 1))
        .append(secret && !value.empty() ? hidden() : of_value(value));
  }

  std::string of_assignment(std::string_view word, size_t equals) const {
    const std::string_view name = word.substr(0, equals);
    const bool is_variable = name.find_first_of("abcdefghijklmnopqrstuvwxyz") == kNoPlace;
    const bool is_padding = word.find_first_not_of('=', equals) == kNoPlace;  // Of Base64.
    if (harmless::is_name(name) && !is_padding &&
        (for_owner_ || is_variable || harmless::is_common(name))) {
      return of_setting(word, equals);
    }
    return for_owner_ && !is_padding && !harmless::announces_secret(word) ? of_value(word)
                                                                          : hidden();
  }

  std::string of_option(std::string_view word) {
    if (word == "--") return std::string(word);
    const size_t equals = word.find('=');
    const std::string_view name = word.substr(0, equals);
    const bool is_long = word[1] == '-';
    // With one dash, all but the first letter may be a value: `-pSECRET`.
    const bool is_named = is_long || (word[1] == 'D' && equals != kNoPlace)
                              ? harmless::is_name(name)
                              : is_short_options(name) || harmless::is_common(name.substr(1));
    if (!is_named) {
      const bool guarded = is_long || takes_credentials(word.substr(0, 2)) || equals != kNoPlace;
      return std::string(word.substr(0, 2))
          .append(for_owner_ && !guarded ? of_value(word.substr(2)) : hidden());
    }
    if (equals != kNoPlace) return of_setting(word, equals);
    if (harmless::announces_secret(name)) {
      next_ = Next::kSecret;
    } else if (!is_long && takes_credentials(name)) {
      next_ = Next::kCredential;
    } else if (!is_long && word.ends_with('c') && harmless::is_among(kShells, running_)) {
      next_ = Next::kScript;
    } else {
      next_ = is_long ? Next::kLongValue : Next::kValue;
    }
    return std::string(word);
  }

  // "-v", "-xzf", "-j16". An interpreter takes no password, so its letters may run on: "-lane".
  bool is_short_options(std::string_view name) const {
    constexpr size_t kMostLetters = 3;
    constexpr size_t kMostOfInterpreter = 6;
    if (!harmless::is_name(name)) return false;
    return name.size() <= 1 + kMostLetters ||
           (name.size() <= 1 + kMostOfInterpreter && in_interpreter_options());
  }

  // The letters by which programs commonly take a password, or a user with one. This matters only
  // for the owner, who is shown plain words.
  bool takes_credentials(std::string_view option) const {
    return std::string_view("pPawkuUb").find(option.back()) != kNoPlace &&
           !in_interpreter_options();
  }

  bool in_interpreter_options() const {
    return !find_program(Command{std::string(running_), "script"}).interpreter.empty();
  }

  const Command& command_;
  bool for_owner_;
  const bool cut_;
  const std::string_view program_;  // Where the command names its script, or else its executable.
  std::string_view running_;        // The name of the program that these words are for.
  Next next_ = Next::kExecutable;
};

}  // namespace

Command mask_arguments(const Command& command, Audience audience, bool cut) {
  return WordMasker(command, audience, cut && !command.empty() && !command.back().empty()).run();
}

std::string mask_file_names(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, std::max<size_t>(text.find(' '), 1));
    text.remove_prefix(word.size());
    if (word.starts_with('"')) {  // The name of a rule.
      shown += word;
      continue;
    }
    const size_t query = word.find('?');
    shown += harmless::without_random_parts(word.substr(0, query));
    if (query != std::string_view::npos) shown.append("?").append(kMask);
  }
  return shown;
}

void cut_and_mask(Who& who, size_t limit, Audience audience) {
  constexpr size_t kMaxArguments = 512;  // Even an empty one takes room.
  if (who.command.size() > kMaxArguments) {
    who.command.resize(kMaxArguments);
    who.command_cut = true;
  }
  for (size_t i = 0; i < who.command.size(); ++i) {
    std::string& argument = who.command[i];
    if (argument.size() > limit) {
      argument.resize(limit);
    } else if (argument.size() < limit || i + 1 == who.command.size()) {
      limit -= argument.size() + 1;
      continue;
    }
    who.command.resize(i + 1);
    who.command_cut = true;
  }
  who.command = mask_arguments(who.command, audience, who.command_cut);
}

Finding masked(Finding finding, size_t limit, Audience audience) {
  cut_and_mask(finding.who, limit, audience);
  cut_and_mask(finding.root.who, limit, audience);
  if (finding.evidence.size() > limit) finding.evidence.resize(limit);
  if (audience == Audience::kAnyone && !finding.object) {
    finding.evidence = mask_file_names(finding.evidence);
  }
  return finding;
}

}  // namespace orphan

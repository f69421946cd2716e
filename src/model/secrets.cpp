#include "orphan/model/secrets.h"

#include <algorithm>
#include <array>
#include <utility>

#include "secret_names.h"

namespace orphan {
namespace {

constexpr std::string_view kMask = "***";
constexpr size_t kNowhere = std::string_view::npos;
constexpr size_t kLongestPassword = 256;  // Where nothing else bounds the search for its end.

constexpr auto kInName = [] {
  std::array<bool, 256> table{};
  for (int c = 'a'; c <= 'z'; ++c) table[c] = table[c - 'a' + 'A'] = true;
  for (const char c : std::string_view("0123456789_-.")) table[c] = true;
  return table;
}();

bool in_name(char c) {
  return kInName[static_cast<unsigned char>(c)];
}

bool is_space(char c) {
  return c == ' ' || c == '\t' || c == '\n';
}

bool is_quote(char c) {
  return c == '"' || c == '\'';
}

// What is known of a value before it is seen.
enum class Expect { kNothing, kSecret, kSecretIfOpaque, kUserAndSecret };

Expect expectation(Secrecy secrecy) {
  if (secrecy == Secrecy::kNone) return Expect::kNothing;
  return secrecy == Secrecy::kAlways ? Expect::kSecret : Expect::kSecretIfOpaque;
}

bool is_path(std::string_view value) {
  return value.starts_with('/') || value.starts_with('.');
}

// Long, or USER:SECRET.
bool is_opaque(std::string_view value) {
  return !is_path(value) && (value.size() >= 16 || value.find(':') != kNowhere);
}

// Reads a command's arguments in order, from one name to the next.
class Masker {
 public:
  // In a `script` (shell code or a process title) a space ends a value. Elsewhere it need not.
  void mask(std::string& argument, bool script) {
    text_ = argument;
    script_ = script;
    at_ = copied_ = 0;
    quote_ = 0;
    if (const Expect expect = std::exchange(next_argument_, Expect::kNothing);
        expect != Expect::kNothing && !text_.starts_with("--")) {
      hide_value(0, text_.size(), expect);
    }
    while (at_ < text_.size()) in_name(text_[at_]) ? read_name() : read_punctuation();
    if (copied_ == 0) return;
    out_ += text_.substr(copied_);
    argument = std::exchange(out_, {});
  }

 private:
  char peek(size_t index) const { return index < text_.size() ? text_[index] : '\0'; }
  char before(size_t index) const { return index == 0 ? ' ' : text_[index - 1]; }
  size_t find(char c, size_t from) const { return std::min(text_.find(c, from), text_.size()); }
  size_t find_any(std::string_view set, size_t from) const {
    return std::min(text_.find_first_of(set, from), text_.size());
  }
  size_t skip_spaces(size_t index) const {
    while (is_space(peek(index))) ++index;
    return index;
  }

  void read_punctuation() {
    const char c = text_[at_++];
    if (is_quote(c) && (quote_ == 0 || quote_ == c)) quote_ = quote_ == 0 ? c : '\0';
    if (script_ && quote_ == 0 && (c == ';' || c == '|' || c == '&')) program_ = {};
  }

  void read_name() {
    const size_t start = at_;
    while (in_name(peek(at_))) ++at_;
    const std::string_view name = text_.substr(start, at_ - start);
    const char next = peek(at_);
    const bool ends_word = at_ == text_.size() || is_space(next);
    const bool flag = name[0] == '-' && (is_space(before(start)) || is_quote(before(start)));

    if (const size_t prefix = token_prefix(name)) return hide(start + prefix, at_);
    if (name == "-----BEGIN") return read_pem();
    if (flag && !program_.empty() && read_program_flag(start, name)) return;
    if (next == '=') return read_value(start, at_ + 1, expectation(secrecy_of(name)));
    if (next == ':' && text_.substr(at_).starts_with("://")) return read_url(name);
    if (next == ':') return read_header(start, name);
    if (is_quote(next) || next == '\\') return read_json_member(name);
    if (!ends_word) return;
    if (flag) return read_next_word(expectation(secrecy_of(name)));
    if (name == "Bearer") return read_next_word(Expect::kSecret);
    read_bare_word(name);
  }

  // A program's name, or a setting's: `password = X`, `config set token X`, SQL's `PASSWORD 'X'`.
  void read_bare_word(std::string_view name) {
    if (const auto program = program_with_secret_flags(name); !program.empty()) program_ = program;
    const bool being_set = std::exchange(after_set_, name == "set");
    const size_t next = skip_spaces(at_);
    const bool assigned = peek(next) == '=';
    const bool quoted = is_quote(peek(next)) && peek(next) != quote_;
    if (!(being_set || assigned || quoted) || secrecy_of(name) != Secrecy::kAlways) return;
    if (assigned) at_ = next + 1;
    read_next_word(Expect::kSecret);
  }

  // The end of the shell word that begins at `index`.
  size_t word_end(size_t index) const {
    char inner = 0;
    for (; index < text_.size(); ++index) {
      const char c = text_[index];
      if (c == '\\' && inner != '\'') {
        ++index;
      } else if (inner != 0) {
        if (c == inner) inner = 0;
      } else if (is_space(c) || (quote_ != 0 && c == quote_)) {
        break;
      } else if (is_quote(c)) {
        inner = c;
      }
    }
    return std::min(index, text_.size());
  }

  // The value at `value` of the name at `start`.
  void read_value(size_t start, size_t value, Expect expect) {
    if (expect == Expect::kNothing) return;
    if (expect == Expect::kSecretIfOpaque && is_path(text_.substr(value))) return;
    const char lead = before(start);
    size_t end = text_.size();
    if (lead == '?' || lead == '&') {
      end = std::min(find_any("& \t\n", value), limit(value));
    } else if (quote_ != 0 && lead == quote_) {
      end = limit(value);
    } else if (start > 0 || script_) {
      end = word_end(value);
    }
    hide_value(value, end, expect);
  }

  // Where the enclosing quotation, or else the argument, ends.
  size_t limit(size_t from) const { return quote_ != 0 ? find(quote_, from) : text_.size(); }

  void read_next_word(Expect expect) {
    if (expect == Expect::kNothing) return;
    const size_t value = skip_spaces(at_);
    if (value == text_.size()) {
      next_argument_ = expect;
    } else if (!text_.substr(value).starts_with("--")) {
      hide_value(value, word_end(value), expect);
    }
  }

  bool read_program_flag(size_t start, std::string_view name) {
    const std::optional<SecretFlag> known = find_secret_flag(program_, name);
    if (!known) return false;
    const Expect expect =
        known->value == SecretFlag::Value::kAfterUser ? Expect::kUserAndSecret : Expect::kSecret;
    const size_t value = start + known->flag.size();
    if (value < text_.size() && !is_space(text_[value])) {
      read_value(start, value, expect);
    } else if (known->value != SecretFlag::Value::kAttached) {
      read_next_word(expect);
    }
    // What follows sshpass's password is another program, whose -p is a port.
    if (program_ == "sshpass") program_ = {};
    return true;
  }

  // "Authorization: Basic X", "X-Api-Key: X", and OpenSSL's "pass:X".
  void read_header(size_t start, std::string_view name) {
    if (before(start) == '/') return;
    // Go's data sources have no scheme: "me:X@tcp(db:3306)/app".
    const std::string_view word = text_.substr(at_, kLongestPassword);
    if (const size_t end = word.find("@tcp("); end < word.find(' '))
      return hide(at_ + 1, at_ + end);
    const bool custom = name.starts_with("X-") || name.starts_with("x-");
    if (secrecy_of(name) < (custom ? Secrecy::kIfOpaque : Secrecy::kAlways)) return;
    const size_t value = skip_spaces(at_ + 1);
    if (value == text_.size()) {
      next_argument_ = Expect::kSecret;
    } else if (quote_ != 0 || (start == 0 && !script_)) {
      hide(value, limit(value));
    } else if (name.ends_with("uthorization") && peek(value) != kMask[0]) {
      hide(value, word_end(skip_spaces(word_end(value))));  // A scheme, then the credential.
    } else {
      hide(value, word_end(value));
    }
  }

  // "password": "X", with or without a backslash before each quote.
  void read_json_member(std::string_view name) {
    const std::string_view quote = text_.substr(at_, text_[at_] == '\\' ? 2 : 1);
    const size_t colon = skip_spaces(at_ + quote.size());
    if (!is_quote(quote.back()) || peek(colon) != ':') return;
    const Expect expect = expectation(secrecy_of(name));
    size_t value = skip_spaces(colon + 1);
    if (expect == Expect::kNothing || !text_.substr(value).starts_with(quote)) return;
    value += quote.size();
    size_t end = value;
    while (end < text_.size() && !text_.substr(end).starts_with(quote)) {
      end += text_[end] == '\\' ? 2 : 1;
    }
    hide_value(value, std::min(end, text_.size()), expect);
  }

  void read_url(std::string_view scheme) {
    const size_t start = at_ + std::string_view("://").size();
    const size_t end = find_any("/ \t\n", start);
    const std::string_view authority = text_.substr(start, end - start);
    const size_t at_sign = authority.rfind('@');
    const size_t colon = authority.find(':');
    if (at_sign != kNowhere) {
      if (colon < at_sign) return hide(start + colon + 1, start + at_sign);
      if (scheme.ends_with("http") || scheme.ends_with("https")) hide(start, start + at_sign);
    } else if (colon != kNowhere && authority[0] != '[') {
      const size_t password = start + colon + 1;
      if (!in_name(peek(password)) || (peek(password) >= '0' && peek(password) <= '9')) return;
      // Not a port, so it is a password with a slash in it, or one that was cut short before the @.
      const size_t stop = find_any("@ \t\n", password);
      if (peek(stop) == '@' || end == text_.size()) hide(password, stop);
    }
  }

  void read_pem() {
    constexpr std::string_view kLabel = "PRIVATE KEY-----";
    const size_t label = text_.substr(at_, 32).find(kLabel);
    if (label == kNowhere) return;
    const size_t body = at_ + label + kLabel.size();
    hide(body, std::min(text_.find("-----END", body), text_.size()));
  }

  void hide_value(size_t start, size_t end, Expect expect) {
    const std::string_view value = text_.substr(start, end - start);
    if (expect == Expect::kUserAndSecret) {
      if (const size_t colon = value.find_first_of(":%"); colon != kNowhere)
        hide(start + colon + 1, end);
    } else if (expect == Expect::kSecret || is_opaque(value)) {
      hide(start, end);
    }
  }

  void hide(size_t start, size_t end) {
    if (start >= end) return;
    while (at_ < start) read_punctuation();  // To keep track of quotes.
    out_ += text_.substr(copied_, start - copied_);
    out_ += kMask;
    at_ = copied_ = end;
  }

  std::string_view program_;  // The last one seen that has secret flags of its own.
  Expect next_argument_ = Expect::kNothing;
  bool after_set_ = false;

  std::string_view text_;
  bool script_ = false;
  size_t at_ = 0;
  char quote_ = 0;     // The quotation that `at_` is in.
  std::string out_;    // The result for the text before `copied_`,
  size_t copied_ = 0;  // which stays 0 while there is nothing to mask.
};

// -c, -ec, -lc.
bool introduces_script(std::string_view argument) {
  return argument.size() <= 5 && argument.starts_with('-') && !argument.starts_with("--") &&
         argument.ends_with('c');
}

void mask_in_place(Command& command) {
  Masker masker;
  for (size_t i = 0; i < command.size(); ++i) {
    masker.mask(command[i], i == 0 || introduces_script(command[i - 1]));
  }
}

}  // namespace

Command mask_secrets(Command command) {
  mask_in_place(command);
  return command;
}

void cut_and_mask(Who& who, size_t limit) {
  constexpr size_t kMaxArguments = 512;  // Even an empty one takes room.
  if (who.command.size() > kMaxArguments) {
    who.command = Command(who.command.begin(), who.command.begin() + kMaxArguments);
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
  mask_in_place(who.command);
}

Finding masked(Finding finding, size_t limit) {
  cut_and_mask(finding.who, limit);
  cut_and_mask(finding.root.who, limit);
  if (finding.evidence.size() > limit) finding.evidence.resize(limit);
  Masker().mask(finding.evidence, /*script=*/true);
  return finding;
}

}  // namespace orphan

#include "orphan/rules/glob.h"

#include <algorithm>
#include <cstring>

namespace orphan {
namespace {

constexpr size_t kNone = std::string_view::npos;

constexpr bool special(char c) {
  return c == '*' || c == '?' || c == '[' || c == '\\';
}

struct Set {
  size_t end = kNone;  // Just past the `]`; kNone if there is none.
  bool holds = false;
  const char* fault = nullptr;
};

// Reads the set that opens at `at`, and tries `c` against it.
Set read_set(std::string_view pattern, size_t at, unsigned char c) {
  Set set;
  ++at;
  const bool negated = at < pattern.size() && (pattern[at] == '!' || pattern[at] == '^');
  if (negated) ++at;
  const auto member = [&]() -> unsigned char {
    if (pattern[at] == '\\' && at + 1 < pattern.size()) ++at;
    return pattern[at++];
  };
  for (const size_t first = at; at < pattern.size();) {
    if (pattern[at] == ']' && at != first) {
      set.end = at + 1;
      set.holds = set.holds != negated;
      return set;
    }
    if (pattern.substr(at, 2) == "[:")
      set.fault = "named classes do not work; write [0-9] or [a-z]";
    const unsigned char low = member();
    unsigned char high = low;
    if (at + 1 < pattern.size() && pattern[at] == '-' && pattern[at + 1] != ']') {
      ++at;
      high = member();
    }
    if (high < low) set.fault = R"(a range runs backward; write \[ for a bracket itself)";
    if (std::max(low, high) > 0x7f) set.fault = "a set can hold only ASCII characters";
    set.holds = set.holds || (low <= c && c <= high);
  }
  set.fault = R"(a [ is not closed; write \[ for a bracket itself)";
  return set;
}

// Just past the UTF-8 character that begins at `at`.
size_t character_end(std::string_view text, size_t at) {
  const size_t limit = std::min(text.size(), at + ((text[at] & 0xc0) == 0xc0 ? 4 : 1));
  ++at;
  while (at < limit && (text[at] & 0xc0) == 0x80) ++at;
  return at;
}

// Matches one element other than `*`, and moves past it on both sides. Neither is at its end.
bool step(std::string_view pattern, size_t& p, std::string_view text, size_t& t) {
  if (pattern[p] == '?') {
    ++p;
    t = character_end(text, t);
    return true;
  }
  if (pattern[p] == '[') {
    if (const Set set = read_set(pattern, p, text[t]); set.end != kNone) {
      p = set.end;
      t = character_end(text, t);
      return set.holds;
    }
  }
  if (pattern[p] == '\\' && p + 1 < pattern.size()) ++p;
  return pattern[p++] == text[t++];
}

bool ends_in_star(std::string_view pattern) {
  if (!pattern.ends_with('*')) return false;
  pattern.remove_suffix(1);
  const size_t backslashes = pattern.size() - (pattern.find_last_not_of('\\') + 1);
  return backslashes % 2 == 0;
}

}  // namespace

// On a mismatch only the latest `*` takes more text. An earlier one never needs to, since whatever
// it would take the latest can take instead.
bool glob_matches(std::string_view pattern, std::string_view text) {
  if (text.empty()) return pattern.find_first_not_of('*') == kNone;
  size_t p = 0;
  size_t t = 0;
  size_t after_star = kNone;
  size_t retry = 0;
  std::string_view literal;  // What follows that star, up to the next special character.
  while (p < pattern.size() || t < text.size()) {
    if (p < pattern.size() && pattern[p] == '*') {
      after_star = ++p;
      if (p == pattern.size()) return true;
      while (p < pattern.size() && !special(pattern[p])) ++p;
      literal = pattern.substr(after_star, p - after_star);
      if (p == pattern.size()) return text.substr(t).ends_with(literal);
      retry = t;
    } else if (p < pattern.size() && t < text.size() && step(pattern, p, text, t)) {
      continue;
    } else if (after_star == kNone || retry == text.size()) {
      return false;
    } else {
      retry = character_end(text, retry);
    }
    // Unlike find(), this takes linear time whatever the two are.
    const void* found =
        ::memmem(text.data() + retry, text.size() - retry, literal.data(), literal.size());
    if (found == nullptr) return false;
    retry = static_cast<const char*>(found) - text.data();
    p = after_star + literal.size();
    t = retry + literal.size();
  }
  return true;
}

bool any_glob_matches(std::span<const std::string> patterns, std::string_view text) {
  const char first = text.empty() ? '\0' : text[0];
  for (const std::string& pattern : patterns) {
    // Nearly every pattern fails here, which is what keeps long lists of names cheap.
    if (pattern[0] != first && !special(pattern[0])) continue;
    if (glob_matches(pattern, text)) return true;
  }
  return false;
}

bool glob_must_match(std::string_view pattern, std::string_view start) {
  return ends_in_star(pattern) && glob_matches(pattern, start);
}

bool glob_may_match(std::string_view pattern, std::string_view start) {
  size_t p = 0;
  for (size_t t = 0; t < start.size();) {
    if (p == pattern.size()) return false;
    if (pattern[p] == '*') return true;
    if (!step(pattern, p, start, t)) return false;
  }
  return true;
}

Result<> check_glob(std::string_view pattern) {
  for (size_t at = 0; at < pattern.size();) {
    if (pattern[at] == '[') {
      const Set set = read_set(pattern, at, 0);
      if (set.fault != nullptr) return Error{set.fault};
      at = set.end;
    } else {
      at += pattern[at] == '\\' ? 2 : 1;
      if (at > pattern.size()) return Error{R"(it ends in a backslash; write \\ for one)"};
    }
  }
  return {};
}

std::string escape_glob(std::string_view text) {
  std::string pattern;
  for (const char c : text) {
    if (special(c)) pattern += '\\';
    pattern += c;
  }
  return pattern;
}

}  // namespace orphan

// The input is a pattern, a newline and a text. The C library's fnmatch() is the reference.
// Sources: src/rules/glob.cpp
#include <fnmatch.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "orphan/rules/glob.h"

namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

bool ascii(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](unsigned char c) { return c > 0 && c < 128; });
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace orphan;
  const std::string input(reinterpret_cast<const char*>(data), std::min<size_t>(size, 200));
  const std::string pattern = input.substr(0, input.find('\n'));
  const std::string text = input.substr(std::min(pattern.size() + 1, input.size()));

  const bool matches = glob_matches(pattern, text);
  require(any_glob_matches({&pattern, 1}, text) == matches);
  require(check_glob(escape_glob(text)) && glob_matches(escape_glob(text), text));
  if (!check_glob(pattern) || !ascii(input)) return 0;

  const std::string start = text.substr(0, text.size() / 2);
  require(!glob_must_match(pattern, start) || matches);
  require(!matches || glob_may_match(pattern, start));

  // Inside a set, fnmatch() gives these a meaning that depends on the locale.
  for (const char* opening : {"[.", "[=", "[:"}) {
    if (pattern.find(opening) != std::string::npos) return 0;
  }
  require(matches == (fnmatch(pattern.c_str(), text.c_str(), 0) == 0));
  return 0;
}

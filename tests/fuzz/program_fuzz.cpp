// The input is a raw command line. The program's name is always some part of it.
// Sources: src/rules/program.cpp src/sys/text.cpp
#include <cstdlib>

#include "orphan/rules/rules.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view raw(reinterpret_cast<const char*>(data), size);
  const std::string name = orphan::program_name(orphan::split_command(raw));
  if (raw.find(name) == std::string_view::npos) std::abort();
  return 0;
}

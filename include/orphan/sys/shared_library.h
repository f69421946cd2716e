// A library that is loaded at its first use and never unloaded. libcurl and libmicrohttpd bring in
// thirty others, which would double the memory of a daemon that needs neither.
#pragma once

#include <initializer_list>

#include "orphan/sys/result.h"

// Declares, in a class derived from SharedLibrary, a member that stands for the library's function.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define ORPHAN_IMPORT(name) \
  decltype(&::name) name = reinterpret_cast<decltype(&::name)>(find(#name))
// NOLINTEND(bugprone-macro-parentheses)

namespace orphan {

class SharedLibrary {
 public:
  // Call no function unless this is a success.
  Result<> loaded;

 protected:
  // Takes the first of `sonames` that exists. `package` is named as the cure if none does.
  SharedLibrary(std::initializer_list<const char*> sonames, const char* package);
  void* find(const char* function);

 private:
  void* handle_ = nullptr;
};

}  // namespace orphan

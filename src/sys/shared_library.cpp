#include "orphan/sys/shared_library.h"

#include <dlfcn.h>
#include <fmt/format.h>

namespace orphan {

SharedLibrary::SharedLibrary(std::initializer_list<const char*> sonames, const char* package) {
  for (const char* soname : sonames) {
    handle_ = ::dlopen(soname, RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) return;
  }
  loaded = Error{fmt::format("cannot load {} (install {}, and restart)", ::dlerror(), package)};
}

void* SharedLibrary::find(const char* function) {
  if (!loaded) return nullptr;
  void* address = ::dlsym(handle_, function);
  if (address == nullptr) loaded = Error{fmt::format("cannot load {}", ::dlerror())};
  return address;
}

}  // namespace orphan

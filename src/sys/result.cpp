#include "orphan/sys/result.h"

#include <system_error>

namespace orphan {

Error errno_error(std::string_view action, int code) {
  return {std::string(action) + ": " + std::generic_category().message(code), code};
}

}  // namespace orphan

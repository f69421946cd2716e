// What a process takes up, and so what its end gives back.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace orphan {

class JsonFields;

// What could not be read is empty or zero.
struct Holds {
  std::vector<uint16_t> ports;       // Sorted: TCP listeners, and UDP sockets with no peer.
  std::vector<std::string> devices;  // Sorted paths, without terminals and the likes of /dev/null.
  std::string cwd;
  uint64_t pss_bytes = 0;  // Its memory, with a share of each page that others map too.
  double cpu_percent = 0;  // Of one CPU, over its whole life.
};

void json_fields(JsonFields& field, Holds& holds);

}  // namespace orphan

// Cuts short any interruptible sleep of this thread for as long as the object exists.
//
// A client can attach a descriptor to what it sends. Reading or closing the connection then closes
// that descriptor in our thread, and a TCP socket with SO_LINGER makes that wait for as long as its
// owner likes. Only a signal ends the wait, so a timer sends a harmless one every millisecond.
#pragma once

namespace orphan {

class SleepInterrupter {
 public:
  SleepInterrupter();
  SleepInterrupter(const SleepInterrupter&) = delete;
  SleepInterrupter& operator=(const SleepInterrupter&) = delete;
  ~SleepInterrupter();
};

}  // namespace orphan

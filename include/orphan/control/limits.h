// What a client of the control socket may use, and the count of what each user does use.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <unordered_map>

#include "orphan/sys/clock.h"
#include "orphan/sys/result.h"

namespace orphan {

// Root has a share of its own, which other users cannot take. docs/protocol.md states these.
struct SocketLimits {
  size_t request_bytes = size_t{128} << 10;  // A user's rules, with their escapes.
  Duration time_to_send = std::chrono::seconds(5);
  Duration time_to_read = std::chrono::seconds(10);

  size_t user_connections = 32;
  size_t all_users_connections = 192;
  size_t root_connections = 64;

  int requests_per_second = 50;  // For each user but root.
  int request_burst = 200;

  size_t small_reply_bytes = size_t{64} << 10;  // Never refused.
  size_t user_unread_bytes = size_t{16} << 20;
  size_t all_users_unread_bytes = size_t{64} << 20;
  size_t root_unread_bytes = size_t{64} << 20;

  size_t user_followers = 4;
  size_t all_users_followers = 32;
  size_t root_followers = 8;
  size_t follower_unread_bytes = size_t{256} << 10;
  size_t root_follower_unread_bytes = size_t{2} << 20;

  // A refused connection stays open a little, so that the client's write does not fail.
  size_t refused_connections = 32;
  Duration time_to_leave = std::chrono::seconds(1);
};

class Quotas {
 public:
  explicit Quotas(const SocketLimits& limits) : limits_(limits) {}

  // Counts a connection, or says which limit stands in the way.
  Result<> admit(uid_t uid, BootTime now);
  // Counts an admitted connection's reply, unless too much is unread already.
  Result<> hold(uid_t uid, size_t bytes);
  // Undoes admit(), and hold() of `bytes`.
  void release(uid_t uid, size_t bytes);

  size_t known_users() const { return users_.size(); }

 private:
  struct Usage {
    size_t connections = 0;
    size_t unread_bytes = 0;
    BootTime paid_until;  // Each request moves this on; it may run one burst ahead of the clock.
  };

  void forget_idle_users(BootTime now);

  SocketLimits limits_;
  Usage root_;
  Usage all_users_;
  std::unordered_map<uid_t, Usage> users_;
  size_t prune_at_ = 0;
};

}  // namespace orphan

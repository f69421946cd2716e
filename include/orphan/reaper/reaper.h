// Keeps the open sessions and gives each its turn. Accounts take turns too, so that one user's
// sessions, however many, delay another's by at most one.
#pragma once

#include <map>
#include <memory>
#include <random>
#include <set>

#include "orphan/reaper/session_reaper.h"

namespace orphan {

class Reaper {
 public:
  // Its owner calls run() at the time that `wake_at` was last given.
  Reaper(ReaperContext context, std::function<void(BootTime)> wake_at);

  // This process has ended and left something. Being told twice does no harm.
  void notice(const Process& ended);
  // A process has failed to bind the address with this orphan_address_key().
  void notice_port_wanted(uint64_t address);
  void open(const Order& order);
  // The evidence that this session waits for is there.
  void collected(SessionKey key);

  // Looks at every open session again, after a loss or a reload.
  void review();
  // The same for those with victims, which a `keep` or a pause may have saved.
  void review_victims();
  // Advances the sessions that are due, for one time slice.
  void run();

 private:
  struct Entry {
    std::unique_ptr<SessionReaper> session;
    std::optional<BootTime> due{};
  };

  using Agenda = std::set<std::pair<BootTime, SessionKey>>;

  void add(SessionKey key, Account account, const std::optional<Order>& order, BootTime since,
           Reason hold);
  void review_if(const std::function<bool(SessionKey, const SessionReaper&)>& wanted);
  void schedule(SessionKey key, BootTime time);
  void unschedule(SessionKey key);
  std::optional<SessionKey> next_due(BootTime now);
  void advance(SessionKey key);

  ReaperContext context_;
  const std::function<void(BootTime)> wake_at_;
  const BootTime started_at_;
  std::map<SessionKey, Entry> sessions_;
  std::map<Account, Agenda> agendas_;  // None is empty.
  Account served_last_ = 0;
  BootTime wake_ = BootTime::max();
  size_t review_at_size_;
  std::optional<BootTime> rest_at_;  // When the hooks for watching may come off.
  std::minstd_rand random_{std::random_device{}()};
};

}  // namespace orphan

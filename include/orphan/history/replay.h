// Judges stored snapshots under another configuration. It reads no clock and no file.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "orphan/history/snapshot.h"

namespace orphan {

struct ReplayTotals {
  uint64_t replayed = 0;
  uint64_t without_evidence = 0;
};

class BootReplay;
struct Decision;

// First add() every snapshot, then revise() every record, and then take the rest.
class Replay {
 public:
  // `config` must outlive it.
  explicit Replay(const Config& config);
  ~Replay();

  // In the order in which they were taken.
  void add(std::string_view boot, const Snapshot& snapshot);
  // The record with its new verdict and `was`, if the state changes.
  std::optional<Finding> revise(std::string_view boot, Finding record);
  // In place of revise(), for a record that is not wanted.
  void skip(std::string_view boot, const Finding& record);
  // The changes to those that have no record, since they were pending or below a spared process.
  std::vector<Finding> unrecorded(const std::function<bool(const Finding&)>& wanted);

  // What the changes cannot show, in words.
  std::vector<std::string> warnings() const;
  const ReplayTotals& totals() const { return totals_; }

 private:
  Decision* find(std::string_view boot, const Finding& record);

  const Config& config_;
  const RulesDigest rules_;
  std::map<std::string, std::unique_ptr<BootReplay>, std::less<>> boots_;
  ReplayTotals totals_;
  bool lacked_facts_ = false;
};

}  // namespace orphan

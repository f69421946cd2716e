#include "orphan/control/table_copy.h"

#include <unistd.h>

#include <algorithm>

namespace orphan {
namespace {

class NoObjects : public ObjectSource {
  std::vector<Finding> findings(bool /*all*/) const override { return {}; }
  Result<Finding> find(std::string_view /*name*/, uid_t /*asker*/) const override {
    return Error{"only the system's orphand knows of containers", ENOENT};
  }
  Result<Finding> reap(std::string_view name, uid_t asker) override { return find(name, asker); }
};

}  // namespace

class TableCopy::Source : public ProcessSource {
 public:
  explicit Source(const TableCopy& table) : table_(table) {}

  Result<> for_each(const std::function<void(const Process&)>& visit) const override {
    const std::lock_guard lock(table_.mutex_);
    for (const ProcessId id : table_.live_) visit(record_of(id));
    return {};
  }
  std::optional<Process> record(ProcessId id) const override {
    const std::lock_guard lock(table_.mutex_);
    return std::ranges::binary_search(table_.live_, id) ? std::optional(record_of(id))
                                                        : std::nullopt;
  }

  Viewpoint home() const override { return {}; }
  std::optional<Process> find(pid_t) override { return {}; }
  std::vector<Process> children_of(const Process&) override { return {}; }
  std::optional<VerdictNotes::Entry> note(ProcessId) const override { return {}; }
  std::optional<QuickLook> quick_look(const Process&, Viewpoint) override { return {}; }
  std::vector<std::optional<QuickLook>> read(std::span<const Process* const> all,
                                             Viewpoint) override {
    return std::vector<std::optional<QuickLook>>(all.size());
  }
  PortUse port_use(const Process&, uint16_t) override { return PortUse::kNone; }
  bool stdout_is_dead(const Process&) override { return false; }
  std::vector<std::optional<Holds>> holds(std::span<const Process* const> all, BootTime,
                                          bool) override {
    return std::vector<std::optional<Holds>>(all.size());
  }
  std::vector<Judged> abandoned(ProcessId, std::span<const ProcessId>, const Config&) override {
    return {};
  }
  std::vector<Judged> preview(const Order&, const Config&) override { return {}; }
  bool keep(ProcessId) override { return false; }
  bool unkeep(ProcessId) override { return false; }
  bool declare_run(ProcessId, uid_t) override { return false; }

 private:
  static Process record_of(ProcessId id) {
    Process process{};
    process.id = id;
    process.uid = ::geteuid();
    return process;
  }

  const TableCopy& table_;
};

void TableCopy::copy(ProcTable& table) {
  const std::lock_guard lock(mutex_);
  live_.clear();
  for (const ProcTable::Entry* entry : table.live()) {
    if (entry->image != 0) live_.push_back(entry->process.id);  // Otherwise it is another user's.
  }
  std::ranges::sort(live_);
}

std::unique_ptr<ProcessSource> TableCopy::new_source() const {
  return std::make_unique<Source>(*this);
}

ObjectSource& TableCopy::no_objects() {
  static NoObjects none;
  return none;
}

}  // namespace orphan

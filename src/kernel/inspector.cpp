#include "orphan/kernel/inspector.h"

#include <bpf/bpf.h>
#include <linux/magic.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <unordered_set>

namespace orphan {
namespace {

template <typename Arguments>
std::optional<uint32_t> run_program(int fd, const Arguments& arguments) {
  bpf_test_run_opts options;
  std::memset(&options, 0, sizeof(options));
  options.sz = sizeof(options);
  options.ctx_in = &arguments;
  options.ctx_size_in = sizeof(arguments);
  if (bpf_prog_test_run_opts(fd, &options) != 0) return std::nullopt;
  return options.retval;
}

// Their files are views of the kernel, and reading one is no work.
bool is_virtual(uint32_t file_system) {
  constexpr std::array<uint32_t, 10> kMagics = {
      PROC_SUPER_MAGIC, SYSFS_MAGIC,   CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC,
      DEBUGFS_MAGIC,    TRACEFS_MAGIC, NSFS_MAGIC,         BPF_FS_MAGIC,
      DMA_BUF_MAGIC,    0x50494446 /* pidfs */};
  return std::find(kMagics.begin(), kMagics.end(), file_system) != kMagics.end();
}

Descriptor descriptor_of(const orphan_file& file) {
  // The name of an abstract socket begins with a NUL.
  const char* name = file.name + (file.name[0] == '\0' ? 1 : 0);
  const auto kind = static_cast<orphan_file_kind>(file.kind);
  return {is_virtual(file.file_system) ? ORPHAN_FILE_OTHER : kind,
          file.flags,
          file.identity,
          file.reads_from,
          file.writes_to,
          file.offset,
          file.size,
          file.network,
          file.port,
          file.peer_port,
          {name, ::strnlen(name, std::end(file.name) - name)},
          file.address,
          static_cast<int>(file.fd)};
}

orphan_query query_for(ProcessId id, uint64_t handle, uint64_t flags) {
  orphan_query query{};
  query.id = id;
  query.handle = handle;
  query.flags = flags;
  return query;
}

orphan_query query_for(const Process& process, uint64_t flags) {
  return query_for(process.id, process.handle, flags);
}

}  // namespace

orphan_presence Inspector::inspect(orphan_query query) {
  query.slot = index_;
  // If the call itself fails, claim neither that the process runs nor that it has gone.
  return static_cast<orphan_presence>(run_program(inspect_fd_, query).value_or(ORPHAN_ENDING));
}

orphan_presence Inspector::presence(ProcessId id, uint64_t handle) {
  return inspect(query_for(id, handle, 0));
}

bool Inspector::runnable(ProcessId id, uint64_t handle) {
  return inspect(query_for(id, handle, ORPHAN_QUERY_THREADS)) > ORPHAN_ZOMBIE &&
         slot_->runnable != 0;
}

Facts Inspector::read_facts(const Process& process) const {
  static const auto page_size = static_cast<uint64_t>(::sysconf(_SC_PAGESIZE));
  static const auto own_pid = static_cast<uint32_t>(::getpid());
  Facts facts;
  facts.is_self = process.pid == own_pid;
  facts.uid = slot_->uid;
  facts.euid = slot_->euid;
  facts.suid = slot_->suid;
  facts.namespace_owner = slot_->namespace_owner;
  facts.namespace_root = slot_->namespace_root;
  facts.sid = slot_->sid;
  facts.pgid = slot_->pgid;
  facts.cgroup = {slot_->cgroup_id, slot_->cgroups};
  facts.executable.assign(slot_->program, ::strnlen(slot_->program, sizeof(slot_->program)));
  facts.kept = slot_->kept != 0;
  facts.watched = slot_->watched != 0;
  facts.sid_leader = slot_->sid_leader != 0;
  facts.ignores_hup = slot_->ignores_hup != 0;
  facts.ignores_int = slot_->ignores_int != 0;
  facts.dies_of_term = slot_->dies_of_term != 0;
  facts.ignores_term = slot_->ignores_term != 0;
  const orphan_counters& counters = slot_->counters;
  facts.counters = {Duration(counters.cpu_ns),
                    counters.read,
                    counters.written,
                    counters.stored,
                    counters.written_by_ended,
                    counters.read_by_ended,
                    counters.read_calls,
                    counters.write_calls,
                    counters.faults};
  for (size_t i = 0; i < std::min<size_t>(slot_->timer_count, ORPHAN_TIMERS); ++i) {
    facts.timers.emplace_back(std::chrono::milliseconds(slot_->timers_ms[i]));
  }
  facts.runnable = slot_->runnable != 0;
  facts.waits_for_disk = slot_->waits_for_disk != 0;
  facts.rss_bytes = slot_->rss_pages * page_size;
  // An exec that is still waiting for its file has changed nothing yet, and may wait for ever.
  if (slot_->exec_count != process.exec_count) {
    facts.missing = "its last exec has not been recorded";
    facts.may_clear = true;
  }
  return facts;
}

bool Inspector::visit_files(const Process& process,
                            const std::function<void(const orphan_file&)>& visit,
                            BootTime deadline) {
  orphan_query query = query_for(process, ORPHAN_QUERY_DESCRIPTORS);
  for (size_t seen = 0; slot_->unreadable == 0 && seen <= kMaxDescriptors;) {
    const size_t count = std::min<size_t>(slot_->file_count, ORPHAN_FILES_PER_QUERY);
    for (size_t i = 0; i < count; ++i) visit(slot_->files[i]);
    seen += count;
    query.first_word = slot_->next_word;
    if (query.first_word == 0) return true;
    if (BootClock::now() >= deadline || inspect(query) != ORPHAN_RUNNING) break;
  }
  return false;
}

bool Inspector::for_each_file(const Process& process,
                              const std::function<void(const orphan_file&)>& visit) {
  return inspect(query_for(process, ORPHAN_QUERY_DESCRIPTORS)) == ORPHAN_RUNNING &&
         visit_files(process, visit);
}

std::optional<Facts> Inspector::facts(const Process& process, BootTime deadline) {
  constexpr uint64_t kAll = ORPHAN_QUERY_FACTS | ORPHAN_QUERY_THREADS | ORPHAN_QUERY_DESCRIPTORS;
  if (inspect(query_for(process, kAll)) != ORPHAN_RUNNING) return std::nullopt;
  Facts facts = read_facts(process);
  const std::array standard = {&facts.in, &facts.out, &facts.err};
  std::unordered_set<uint32_t> seen;
  const auto note = [&](const orphan_file& file) {
    if ((file.flags & ORPHAN_FILE_AWAITS_LOCK) != 0) facts.awaits_lock = true;
    if (file.kind == ORPHAN_FILE_TIMER) {
      facts.timers.emplace_back(std::chrono::milliseconds(file.offset));
      return;
    }
    if (file.fd < standard.size()) {
      *standard.at(file.fd) = descriptor_of(file);
      return;
    }
    const auto same = [&](const Descriptor* one) { return one->identity == file.identity; };
    if (file.kind <= ORPHAN_FILE_NULL || is_virtual(file.file_system)) return;
    if (std::none_of(standard.begin(), standard.end(), same) && seen.insert(file.identity).second) {
      facts.others.push_back(descriptor_of(file));
    }
  };
  if (!visit_files(process, note, deadline)) {
    facts.missing = "its descriptors could not all be read";
    facts.may_clear = slot_->unreadable != 0;
  }
  return facts;
}

std::optional<Inspector::QuickLook> Inspector::quick_look(const Process& process, Viewpoint from) {
  orphan_query query = query_for(process, ORPHAN_QUERY_FACTS);
  query.viewer_level = from.level;
  query.viewer_namespace = from.pid_namespace;
  query.slot = index_;
  if (run_program(inspect_fd_, query).value_or(ORPHAN_GONE) < ORPHAN_ENDING) return std::nullopt;
  return QuickLook{read_facts(process), slot_->level, static_cast<pid_t>(slot_->viewer_pid)};
}

bool Inspector::apply(orphan_operation operation, ProcessId id, uint64_t value, uint64_t extra) {
  return run_program(control_fd_, orphan_call{operation, id, value, extra, index_}) == 1U;
}

bool Inspector::set_command(ProcessId id, std::string_view raw) {
  return apply(ORPHAN_OP_SET_COMMAND, id, raw.copy(slot_->command, sizeof(slot_->command)));
}

}  // namespace orphan

#include "orphan/kernel/inspector.h"

#include <bpf/bpf.h>
#include <unistd.h>

#include <cstring>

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

// The socket's path if it is an X11 or Wayland server's. An abstract name begins with a NUL.
std::string display_at(const orphan_file& file) {
  const char* start = file.peer_path + (file.peer_path[0] == '\0' ? 1 : 0);
  const std::string_view path(start, ::strnlen(start, std::end(file.peer_path) - start));
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const bool display =
      path.find("/.X11-unix/X") != std::string_view::npos || name.starts_with("wayland-");
  return display ? std::string(path) : std::string();
}

void note_file(const orphan_file& file, Facts& facts) {
  const auto kind = static_cast<orphan_file_kind>(file.kind);
  if (file.fd == STDIN_FILENO) facts.in = {kind, file.dead != 0, file.identity, file.reads_from};
  if (file.fd == STDOUT_FILENO) facts.out = {kind, file.dead != 0, file.identity, 0};
  if (file.dead != 0) return;
  if (file.writes_to != 0) facts.writes_to.push_back(file.writes_to);
  if (kind == ORPHAN_FILE_TCP_LISTENER) facts.listens_on = file.port;
  if (kind == ORPHAN_FILE_UNIX && facts.display.empty()) facts.display = display_at(file);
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
  return inspect(query_for(id, handle, ORPHAN_QUERY_RUNNABLE)) > ORPHAN_ZOMBIE &&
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
  facts.sid = slot_->sid;
  facts.pgid = slot_->pgid;
  facts.cgroups = slot_->cgroups;
  facts.sid_leader = slot_->sid_leader != 0;
  facts.ignores_hup = slot_->ignores_hup != 0;
  facts.ignores_int = slot_->ignores_int != 0;
  facts.rss_bytes = slot_->rss_pages * page_size;
  // An exec that is still waiting for its file has changed nothing yet, and may wait for ever.
  if (slot_->exec_count != process.exec_count) {
    facts.missing = "its last exec has not been recorded";
    facts.may_clear = true;
  }
  return facts;
}

bool Inspector::visit_files(const Process& process,
                            const std::function<void(const orphan_file&)>& visit) {
  orphan_query query = query_for(process, ORPHAN_QUERY_DESCRIPTORS);
  for (size_t seen = 0; slot_->unreadable == 0 && seen <= kMaxDescriptors;) {
    const size_t count = std::min<size_t>(slot_->file_count, ORPHAN_FILES_PER_QUERY);
    for (size_t i = 0; i < count; ++i) visit(slot_->files[i]);
    seen += count;
    query.first_word = slot_->next_word;
    if (query.first_word == 0) return true;
    if (inspect(query) != ORPHAN_RUNNING) break;
  }
  return false;
}

bool Inspector::for_each_file(const Process& process,
                              const std::function<void(const orphan_file&)>& visit) {
  return inspect(query_for(process, ORPHAN_QUERY_DESCRIPTORS)) == ORPHAN_RUNNING &&
         visit_files(process, visit);
}

std::optional<Facts> Inspector::facts(const Process& process) {
  if (inspect(query_for(process, ORPHAN_QUERY_FACTS | ORPHAN_QUERY_DESCRIPTORS)) !=
      ORPHAN_RUNNING) {
    return std::nullopt;
  }
  Facts facts = read_facts(process);
  if (!visit_files(process, [&](const orphan_file& file) { note_file(file, facts); })) {
    facts.missing = "its descriptors could not all be read";
    facts.may_clear = slot_->unreadable != 0;
  }
  return facts;
}

std::optional<Inspector::Glance> Inspector::glance(const Process& process, Viewpoint from) {
  orphan_query query = query_for(process, ORPHAN_QUERY_FACTS);
  query.viewer_level = from.level;
  query.viewer_namespace = from.pid_namespace;
  query.slot = index_;
  if (run_program(inspect_fd_, query).value_or(ORPHAN_GONE) < ORPHAN_ENDING) return std::nullopt;
  return Glance{read_facts(process), slot_->level, static_cast<pid_t>(slot_->viewer_pid)};
}

bool Inspector::apply(orphan_operation operation, ProcessId id, uint64_t value, uint64_t extra) {
  return run_program(control_fd_, orphan_call{operation, id, value, extra, index_}) == 1U;
}

bool Inspector::condemn(const Process& process, Reason reason) {
  return apply(ORPHAN_OP_CONDEMN, process.id, static_cast<uint64_t>(reason), process.exec_count);
}

bool Inspector::set_verdict(ProcessId id, Reason reason) {
  return apply(ORPHAN_OP_SET_VERDICT, id, static_cast<uint64_t>(reason));
}

bool Inspector::set_command(ProcessId id, std::string_view raw) {
  return apply(ORPHAN_OP_SET_COMMAND, id, raw.copy(slot_->command, sizeof(slot_->command)));
}

}  // namespace orphan

#include "orphan/kernel/tracker.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "orphan.skel.h"
#include "orphan/kernel/host.h"
#include "orphan/kernel/opt_out.h"
#include "orphan/sys/log.h"

namespace orphan {
namespace {

constexpr size_t kSlotBytes = sizeof(orphan_slot) * ORPHAN_SLOTS;
constexpr size_t kOwnerBytes = sizeof(uint32_t) * ORPHAN_ACCOUNTS;
constexpr size_t kMaxRungAtOnce = 16384;
constexpr int kOrderedAdoptionPasses = 4;

// Those that layout 1 has too, with the same contents.
std::array<bpf_map*, 5> first_maps(const orphan_bpf& object) {
  const auto& maps = object.maps;
  return {maps.processes, maps.state, maps.accounts, maps.doorbell, maps.claims};
}

// Any of the others that the pins lack is created empty.
std::vector<bpf_map*> stored_maps(const orphan_bpf& object) {
  std::vector<bpf_map*> all = {object.maps.cells, object.maps.children, object.maps.watches,
                               object.maps.account_owners};
  for (bpf_map* map : first_maps(object)) all.push_back(map);
  return all;
}

// In the order of attaching: nothing may be recorded before its exit would be.
std::array<std::pair<bpf_program*, bpf_link**>, 4> hooks(orphan_bpf& object) {
  return {{{object.progs.orphand_exit, &object.links.orphand_exit},
           {object.progs.orphand_signal, &object.links.orphand_signal},
           {object.progs.orphand_exec, &object.links.orphand_exec},
           {object.progs.orphand_fork, &object.links.orphand_fork}}};
}

template <typename Info>
Info info_of(int fd) {
  Info info{};
  uint32_t size = sizeof(info);
  bpf_obj_get_info_by_fd(fd, &info, &size);
  return info;
}

template <typename T>
T* map_into_memory(bpf_map* map, size_t size) {
  void* memory = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);
  return memory == MAP_FAILED ? nullptr : static_cast<T*>(memory);
}

int print_loader_log(libbpf_print_level level, const char* format, va_list arguments) {
  if (level == LIBBPF_DEBUG || std::getenv("ORPHAND_DEBUG_BPF") == nullptr) return 0;
  return std::vfprintf(stderr, format, arguments);
}

}  // namespace

Result<std::unique_ptr<Tracker>> Tracker::start(const std::string& pin_dir,
                                                const std::string& state_dir,
                                                uint32_t max_processes) {
  libbpf_set_print(print_loader_log);
  std::unique_ptr<Tracker> tracker(new Tracker);
  auto pid_namespace = own_pid_namespace();
  if (!pid_namespace) return pid_namespace.error();
  tracker->pid_namespace_ = *pid_namespace;
  tracker->pin_dir_ = pin_dir;
  tracker->state_dir_ = state_dir;

  if (auto known = Pins::refuse_newer(pin_dir, *pid_namespace); !known) return known.error();
  auto pins = Pins::open(pin_dir, *pid_namespace);
  if (pins) tracker->pins_ = std::move(*pins);
  if (auto loaded = tracker->load(max_processes); !loaded) return loaded.error();
  if (auto attached = tracker->attach(); !attached) return attached.error();

  if (auto pinned = pins ? tracker->pin() : pins.error(); !pinned) {
    log::warning("{}; running unpinned, so tracking stops when the daemon does",
                 pinned.error().message);
    if (tracker->pins_) tracker->pins_->clear();
    tracker->pins_.reset();
  }
  // On a full disk the last stamp stays, and at worst makes the next daemon start afresh.
  (void)tracker->stamp(tracker->state_->init_start_ns).save(state_dir);
  return tracker;
}

Tracker::~Tracker() {
  unload();
}

void Tracker::unload() {
  ring_buffer__free(std::exchange(doorbell_, nullptr));
  if (state_ != nullptr) ::munmap(std::exchange(state_, nullptr), sizeof(orphan_state));
  if (slots_ != nullptr) ::munmap(std::exchange(slots_, nullptr), kSlotBytes);
  if (owners_ != nullptr) ::munmap(std::exchange(owners_, nullptr), kOwnerBytes);
  orphan_bpf__destroy(std::exchange(object_, nullptr));
}

// libbpf would reuse a map of any layout, and without the links the maps have not been kept up.
bool Tracker::reuse_maps_of(const Pins& pins) {
  bool usable = true;
  for (const auto& [program, link] : hooks(*object_)) {
    usable = usable && pins.get(bpf_program__name(program));
  }
  const uint32_t zero = 0;
  orphan_state shared{};
  bpf_map_lookup_elem(pins.get("state").get(), &zero, &shared);
  const auto first = first_maps(*object_);
  std::vector<std::pair<bpf_map*, UniqueFd>> found;
  for (bpf_map* map : stored_maps(*object_)) {
    UniqueFd fd = pins.get(bpf_map__name(map));
    const bool has_records = map == object_->maps.cells && shared.capacity != 0;
    if (!fd && !has_records && std::ranges::find(first, map) == first.end()) continue;
    const auto info = info_of<bpf_map_info>(fd.get());
    usable = usable && info.type == bpf_map__type(map) && info.key_size == bpf_map__key_size(map) &&
             info.value_size == bpf_map__value_size(map);
    found.emplace_back(map, std::move(fd));
  }
  if (!usable) {
    log::warning("the pins in {} are incomplete or of an unknown layout; starting afresh",
                 pins.path());
    pins.clear();
    return false;
  }
  for (const auto& [map, fd] : found) bpf_map__reuse_fd(map, fd.get());
  return true;
}

std::optional<Pins> Tracker::pins_to_resume() const {
  if (!pins_) return std::nullopt;
  std::vector<Pins> found = pins_->layouts();
  std::erase_if(found, [](const Pins& pins) { return pins.layout() == 0 || pins.empty(); });
  if (found.empty()) return std::nullopt;
  return std::move(found.back());
}

Result<> Tracker::load(uint32_t max_processes) {
  object_ = orphan_bpf__open();
  if (object_ == nullptr) return explain_load_failure(errno);
  const NeedleTable needles = make_needle_table();
  object_->rodata->scope = pid_namespace_;
  object_->rodata->needle_multiplier = needles.multiplier;
  std::copy(needles.words.begin(), needles.words.end(), object_->rodata->needle_words);
  bpf_map__set_max_entries(object_->maps.processes, max_processes);
  bpf_map__set_max_entries(object_->maps.children, max_processes + ORPHAN_SLOTS);
  const std::optional<Pins> earlier = pins_to_resume();
  resumed_ = earlier && reuse_maps_of(*earlier);
  resumed_layout_ = resumed_ ? earlier->layout() : uint64_t{ORPHAN_LAYOUT_VERSION};
  if (const int status = orphan_bpf__load(object_); status != 0) {
    return explain_load_failure(-status);
  }

  const auto& maps = object_->maps;
  state_ = map_into_memory<orphan_state>(maps.state, sizeof(orphan_state));
  slots_ = map_into_memory<orphan_slot>(maps.slots, kSlotBytes);
  owners_ = map_into_memory<uint32_t>(maps.account_owners, kOwnerBytes);
  if (state_ == nullptr || slots_ == nullptr || owners_ == nullptr) {
    return errno_error("cannot map the BPF state");
  }
  table_ = ProcessTable(
      {bpf_map__fd(maps.processes), bpf_map__fd(maps.cells), bpf_map__fd(maps.children), owners_});
  Inspector inspector = new_inspector();
  next_slot_ = 0;
  if (!inspector.apply(ORPHAN_OP_LOCATE, 0)) return explain_load_failure(errno);

  const bool ended = state_->init_start_ns != inspector.slot().init_start_ns;
  if (resumed_ && (ended || stamp(state_->init_start_ns).is_superseded(state_dir_))) {
    log::info("the pins in {} {}; starting afresh", earlier->path(),
              ended ? "are those of a namespace that has ended"
                    : "are not those that the last daemon used, and lack what it was told to keep");
    unload();
    earlier->clear();
    return load(max_processes);
  }
  // A table that was made with cells counted them toward max_processes.
  capacity_ = bpf_map__max_entries(maps.processes);
  if (capacity_ != max_processes && capacity_ + bpf_map__max_entries(maps.cells) != max_processes) {
    log::warning(
        "the pinned map holds {} processes, not {}; to change that, stop the daemon and "
        "run orphand --unpin",
        capacity_, max_processes);
  }
  state_->init_start_ns = inspector.slot().init_start_ns;
  state_->level = inspector.slot().level;
  state_->quota = capacity_ / 2;
  state_->capacity = 0;  // Earlier programs, which can run on for some seconds, now take no cell.

  const auto on_ring = [](void* context, void* data, size_t size) {
    std::vector<ProcessId>& ids = *static_cast<Tracker*>(context)->rung_;
    if (size == sizeof(ProcessId)) ids.push_back(*static_cast<ProcessId*>(data));
    return ids.size() < kMaxRungAtOnce ? 0 : -1;  // Producers could keep us here for ever.
  };
  doorbell_ = ring_buffer__new(bpf_map__fd(object_->maps.doorbell), on_ring, this, nullptr);
  if (doorbell_ == nullptr) return errno_error("cannot open the ring buffer");
  return {};
}

Result<> Tracker::attach() {
  for (const auto& [program, link] : hooks(*object_)) {
    *link = bpf_program__attach(program);
    if (*link == nullptr) return explain_load_failure(errno);
  }
  return {};
}

// The new links are attached before they replace the old ones, so an upgrade leaves no gap.
Result<> Tracker::pin() {
  // The whole folder moves in one step, with the Docker hook's pins.
  if (resumed_layout_ != ORPHAN_LAYOUT_VERSION) {
    if (auto moved = pins_->take_over(resumed_layout_); !moved) return moved;
    log::info("took over the table of layout {}", resumed_layout_);
    resumed_layout_ = ORPHAN_LAYOUT_VERSION;
  }
  for (bpf_map* map : stored_maps(*object_)) {
    if (auto put = pins_->put(bpf_map__name(map), bpf_map__fd(map)); !put) return put;
  }
  for (const auto& [program, link] : hooks(*object_)) {
    if (auto put = pins_->put(bpf_program__name(program), bpf_link__fd(*link)); !put) return put;
  }
  for (const Pins& other : pins_->layouts()) {
    if (other.layout() >= ORPHAN_LAYOUT_VERSION) continue;
    log::warning("removing the pins in {}, which are not in use", other.path());
    other.clear();
  }
  return {};
}

TableStamp Tracker::stamp(uint64_t init_start_ns) const {
  return {pid_namespace_, init_start_ns, info_of<bpf_map_info>(table_.fd()).id};
}

bool Tracker::has_all_pins() const {
  const auto pinned = [&](const char* name) { return static_cast<bool>(pins_->get(name)); };
  bool all = true;
  for (bpf_map* map : stored_maps(*object_)) all = all && pinned(bpf_map__name(map));
  for (const auto& [program, link] : hooks(*object_))
    all = all && pinned(bpf_program__name(program));
  return all;
}

bool Tracker::repair_pins() {
  if (!pins_ || has_all_pins()) return false;
  // The lock was on a folder that may have gone.
  if (auto opened = Pins::open(pin_dir_, pid_namespace_); opened && opened->empty()) {
    pins_ = std::move(*opened);
  }
  const Result<> pinned = pin();
  if (pinned) log::warning("pins were removed from {}; they have been made again", pins_->path());
  return static_cast<bool>(pinned);
}

Inspector Tracker::new_inspector() {
  const uint32_t slot = next_slot_++;
  if (slot >= ORPHAN_SLOTS) throw std::logic_error("more probes than ORPHAN_SLOTS");
  return {bpf_program__fd(object_->progs.inspect), bpf_program__fd(object_->progs.control), slots_,
          slot};
}

int Tracker::doorbell_fd() const {
  return bpf_map__fd(object_->maps.doorbell);
}

void Tracker::drain_doorbell(std::vector<ProcessId>& ids) {
  rung_ = &ids;
  ring_buffer__consume(doorbell_);
  rung_ = nullptr;
}

Result<> Tracker::run_adoption_pass() {
  bpf_link*& link = object_->links.adopt_all;
  if (link == nullptr) link = bpf_program__attach_iter(object_->progs.adopt_all, nullptr);
  if (link == nullptr) return errno_error("cannot list the running processes");
  const UniqueFd iterator(bpf_iter_create(bpf_link__fd(link)));
  if (!iterator) return errno_error("cannot list the running processes");
  // The program writes nothing. A read gives EAGAIN after each million tasks.
  for (char unused = 0; ::read(iterator.get(), &unused, 1) != 0;) {
    if (errno != EAGAIN && errno != EINTR) return errno_error("cannot list the running processes");
  }
  return {};
}

// The kernel lists tasks by pid, which puts a child before its parent once pids have wrapped.
Result<> Tracker::adopt_all() {
  for (int pass = 0; pass <= kOrderedAdoptionPasses; ++pass) {
    object_->bss->adopt_parents_first = pass < kOrderedAdoptionPasses;
    object_->bss->adoptions_deferred = 0;
    if (auto ran = run_adoption_pass(); !ran) return ran;
    if (object_->bss->adoptions_deferred == 0) break;
  }
  return {};
}

void Tracker::count_skipped_runs() {
  uint64_t total = 0;
  for (const auto& [program, link] : hooks(*object_)) {
    total += info_of<bpf_prog_info>(bpf_program__fd(program)).recursion_misses;
  }
  if (total > skipped_runs_) count_missed_events(total - std::exchange(skipped_runs_, total));
}

void Tracker::count_missed_events(uint64_t count) {
  __atomic_fetch_add(&state_->missed_events, count, __ATOMIC_RELAXED);
}

Losses Tracker::losses() const {
  const volatile orphan_state& shared = state();
  return {shared.map_full, shared.over_quota, shared.missed_events, shared.ring_full};
}

bpf_program* Tracker::program(const char* name) const {
  return bpf_object__find_program_by_name(object_->obj, name);
}

bpf_map* Tracker::map(const char* name) const {
  return bpf_object__find_map_by_name(object_->obj, name);
}

}  // namespace orphan

// Ties each container and network that is created through the Engine's socket to the process that
// asked for it. This is an object of its own because some kernels refuse fentry programs.

#include "docker.h"

#include "docker_http.bpf.h"
#include "processes.bpf.h"

#include <bpf/bpf_tracing.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

enum {
  CONNECTIONS = 2048,
  CHUNK_BYTES = 64,
  MAX_CHUNKS = 2 * MAX_REPLY_BYTES / CHUNK_BYTES,
  MAX_SEGMENTS = 64,
  NAME_WORDS = 14,
  // A request rings at most twice, at 16 bytes each, so this cannot fill while a daemon reads it.
  DOORBELL_BYTES = 256 * 1024,
};

// A stream must not be read twice, so of the two programs that overlap in a restart only one acts.
const volatile __u32 generation;

static const struct connection blank = {};

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct orphan_docker_state);
} docker_state SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, ORPHAN_DOCKER_REQUESTS);
  __type(key, __u64);
  __type(value, struct orphan_docker_request);
} docker_requests SEC(".maps");

// By the address of the Engine's end. No close is seen, so old entries are left to be evicted.
struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, CONNECTIONS);
  __type(key, __u64);
  __type(value, struct connection);
} docker_streams SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, DOORBELL_BYTES);
} docker_doorbell SEC(".maps");

static __always_inline struct orphan_docker_state* get_state(void) {
  const __u32 zero = 0;
  return bpf_map_lookup_elem(&docker_state, &zero);
}

static __always_inline void ring(__u64 key) {
  bpf_ringbuf_output(&docker_doorbell, &key, sizeof(key), 0);
}

static __always_inline __u64 hash_socket_file(struct dentry___docker* file) {
  __u64 name[NAME_WORDS] = {};
  bpf_probe_read_kernel_str(name, sizeof(name), BPF_CORE_READ(file, d_name.name));
  struct inode___docker* folder = BPF_CORE_READ(file, d_parent, d_inode);
  __u64 hash =
      mix((__u64)BPF_CORE_READ(folder, i_sb, s_dev) << 32 | BPF_CORE_READ(folder, i_generation));
  hash = mix(hash + BPF_CORE_READ(file, d_inode, i_uid.val));
#pragma unroll
  for (int i = 0; i < NAME_WORDS; i++) hash = mix(hash + name[i]);
  return hash;
}

// The daemon runs this with a descriptor of the socket's file. On btrfs and overlayfs, and through
// a bind mount, stat() would not give what the hook sees.
SEC("raw_tp")
int aim(const __u64* descriptor) {
  struct orphan_docker_state* shared = get_state();
  struct task_struct* task = (void*)bpf_get_current_task();
  struct file* opened = file_at(BPF_CORE_READ(task, files, fdt, fd), *descriptor);
  if (!shared || !opened) return 0;
  struct dentry___docker* file = (void*)BPF_CORE_READ(opened, f_path.dentry);
  shared->folder_inode = BPF_CORE_READ(file, d_parent, d_inode, i_ino);
  shared->name_length = BPF_CORE_READ(file, d_name.len);
  shared->socket_hash = hash_socket_file(file);
  return 1;
}

enum reading { READ_ENOUGH, READ_ALL, READ_FAILED };

__noinline int read_chunk(struct connection* connection, __u64 address, __u64 length) {
  __u8 bytes[CHUNK_BYTES] = {};
  if (length > CHUNK_BYTES) length = CHUNK_BYTES;
  if (bpf_probe_read_user(bytes, length, (void*)address)) return READ_FAILED;
#pragma nounroll
  for (__u64 i = 0; i < CHUNK_BYTES && i < length; i++) {
    if (!read_byte(connection, bytes[i])) return READ_ENOUGH;
  }
  return READ_ALL;
}

__noinline int read_buffer(struct connection* connection, __u64 address, __u64 length) {
#pragma nounroll
  for (__u64 done = 0; done < (__u64)MAX_CHUNKS * CHUNK_BYTES; done += CHUNK_BYTES) {
    if (done >= length) return READ_ALL;
    const int reading = read_chunk(connection, address + done, length - done);
    if (reading != READ_ALL) return reading;
  }
  return READ_FAILED;
}

__noinline int read_message(struct connection* connection, __u64 message, __u64 length) {
  struct iov_iter* iter = &((struct msghdr*)message)->msg_iter;
  const __u8 type = BPF_CORE_READ(iter, iter_type);
  __u64 skip = BPF_CORE_READ(iter, iov_offset);
  if (type == bpf_core_enum_value(enum iter_type, ITER_UBUF)) {
    return read_buffer(connection, (__u64)BPF_CORE_READ(iter, ubuf) + skip, length);
  }
  if (type != bpf_core_enum_value(enum iter_type, ITER_IOVEC)) return READ_FAILED;
  const struct iovec* segment =
      bpf_core_field_exists(iter->__iov) ? BPF_CORE_READ(iter, __iov) : BPF_CORE_READ(iter, iov);
  const __u64 segments = BPF_CORE_READ(iter, nr_segs);
#pragma nounroll
  for (__u64 i = 0; i < MAX_SEGMENTS; i++, segment++, skip = 0) {
    if (i >= segments) return READ_ALL;
    const int reading = read_buffer(connection, (__u64)BPF_CORE_READ(segment, iov_base) + skip,
                                    BPF_CORE_READ(segment, iov_len) - skip);
    if (reading != READ_ALL) return reading;
  }
  return READ_FAILED;
}

// Runs in the client, whose record cannot go meanwhile. The hold keeps it for longer.
static __always_inline bool open_request(struct connection* connection, __u64 engine_end) {
  struct orphan_docker_request* request = &connection->request;
  struct orphan_docker_state* shared = get_state();
  struct orphan_process* client = find(request->client);
  if (!shared || !client) return false;
  request->key = (mix(engine_end) + request->asked_ns) | 1;
  request->uid = bpf_get_current_task_btf()->real_cred->uid.val;
  ATOMIC_ADD(client->refs, 1);
  ATOMIC_ADD(client->holds, 1);
  if (client->holds > ORPHAN_DOCKER_REQUESTS_PER_CLIENT ||
      bpf_map_update_elem(&docker_requests, &request->key, request, BPF_NOEXIST)) {
    ATOMIC_ADD(client->holds, -1);
    ATOMIC_ADD(client->refs, -1);
    ATOMIC_ADD(shared->unrecorded, 1);
    return false;
  }
  ring(request->key);
  return true;
}

// Replaces the whole entry, since the daemon may give up on it at any moment.
static __always_inline void close_request(struct connection* connection, enum phase next) {
  struct orphan_docker_request* request = &connection->request;
  if (request->key) {
    request->outcome =
        connection->phase == PHASE_CREATED ? ORPHAN_DOCKER_CREATED : ORPHAN_DOCKER_FAILED;
    request->answered_ns = bpf_ktime_get_boot_ns();
    if (!bpf_map_update_elem(&docker_requests, &request->key, request, BPF_EXIST)) {
      ring(request->key);
    }
    request->key = 0;
  }
  enter(connection, next);
}

static __always_inline __u32 connector_of(__u64 engine_end) {
  return BPF_CORE_READ((struct sock___docker*)engine_end, sk_peer_pid, numbers[0].nr);
}

__noinline int client_writes(__u64 engine_end, __u64 inode, __u64 message, __u64 length) {
  struct connection* connection = bpf_map_lookup_elem(&docker_streams, &engine_end);
  if (!connection) {
    bpf_map_update_elem(&docker_streams, &engine_end, &blank, BPF_NOEXIST);
    connection = bpf_map_lookup_elem(&docker_streams, &engine_end);
    if (!connection) return 0;
  }
  if (connection->client_inode != inode) {
    close_request(connection, PHASE_IDLE);
    connection->client_inode = inode;
    connection->connector = connector_of(engine_end);
  }

  const __u64 writer = id_of(bpf_get_current_task_btf());
  const __u32 phase = connection->phase;
  if (phase == PHASE_OPAQUE) return 0;
  if (phase == PHASE_METHOD || phase == PHASE_PATH || phase == PHASE_STATUS) {
    if (writer != connection->request.client) {
      close_request(connection, PHASE_OPAQUE);  // Whose reply comes next would be a guess.
      return 0;
    }
    if (phase == PHASE_STATUS) return 0;  // Headers and body, which are not read.
  } else {
    close_request(connection, PHASE_METHOD);
    __builtin_memset(&connection->request, 0, sizeof(connection->request));
    connection->id_length = 0;
    connection->request.client = writer;
    connection->request.asked_ns = bpf_ktime_get_boot_ns();
  }

  if (read_message(connection, message, length) == READ_FAILED) {
    enter(connection, PHASE_OTHER_REPLY);
  } else if (connection->phase == PHASE_RECOGNISED) {
    if (!open_request(connection, engine_end)) connection->request.key = 0;
    enter(connection, PHASE_STATUS);
  }
  return 0;
}

// This runs before the write can fail, so the reply to a client that has died is seen too.
__noinline int engine_writes(__u64 engine_end, __u64 message, __u64 length) {
  struct orphan_docker_state* shared = get_state();
  struct connection* connection = bpf_map_lookup_elem(&docker_streams, &engine_end);
  if (!shared || !connection || connection->phase <= PHASE_OPAQUE) return 0;
  if (connection->phase < PHASE_OTHER_REPLY || connection->connector != connector_of(engine_end)) {
    close_request(connection, PHASE_IDLE);
    return 0;
  }
  if (shared->wake_after_ns && connection->request.asked_ns > shared->wake_after_ns) {
    shared->wake_after_ns = 0;
    ring(0);
  }
  const int reading = read_message(connection, message, length);
  if (reading == READ_FAILED || connection->phase >= PHASE_CREATED) {
    close_request(connection, PHASE_IDLE);
  }
  return 0;
}

// A connected socket has a file only if it is the end that a listener accepted. What the verifier
// allows through a typed pointer that was loaded from another, as a peer is, differs between
// kernels. So all of this is read as plain memory.
static __always_inline struct dentry___docker* file_of(__u64 sock) {
  return (void*)BPF_CORE_READ((struct unix_sock___docker*)sock, path.dentry);
}

static __always_inline bool may_be_engine_socket(struct dentry___docker* file) {
  const struct orphan_docker_state* shared = get_state();
  return shared && BPF_CORE_READ(file, d_name.len) == shared->name_length &&
         BPF_CORE_READ(file, d_parent, d_inode, i_ino) == shared->folder_inode;
}

__noinline int is_engine_socket(__u64 file) {
  const struct orphan_docker_state* shared = get_state();
  return shared && shared->generation == generation &&
         shared->socket_hash == hash_socket_file((void*)file);
}

// Runs for every write to a Unix stream socket on the machine.
SEC("fentry/unix_stream_sendmsg")
int BPF_PROG(orphand_docker, struct socket* socket, struct msghdr* message, __u64 length) {
  const __u64 sock = (__u64)BPF_CORE_READ(socket, sk);
  __u64 engine_end = sock;
  struct dentry___docker* file = file_of(sock);
  if (!file) {
    engine_end = (__u64)BPF_CORE_READ((struct unix_sock___docker*)sock, peer);
    if (!engine_end) return 0;
    file = file_of(engine_end);
  }
  if (!file || !length || !may_be_engine_socket(file) || !is_engine_socket((__u64)file)) return 0;

  if (engine_end == sock) {
    engine_writes(engine_end, as_number(message), length);
  } else {
    const __u64 inode = BPF_CORE_READ((struct socket___docker*)socket, file, f_inode, i_ino);
    client_writes(engine_end, inode, as_number(message), length);
  }
  return 0;
}

// Follows one HTTP connection a byte at a time, so that it does not matter how writes are split.
// Of all that passes, it keeps the last 16 bytes of a request's path and a reply's id.
#pragma once

#include "compat.bpf.h"
#include "orphan/containers/abi.h"

enum { MAX_PATH_BYTES = 256, MAX_REPLY_BYTES = 2048 };

enum phase {
  PHASE_IDLE,
  PHASE_OPAQUE,  // It no longer carries HTTP, or not for one process at a time.
  // The client's turn.
  PHASE_METHOD,
  PHASE_PATH,
  PHASE_RECOGNISED,
  // The Engine's.
  PHASE_OTHER_REPLY,
  PHASE_STATUS,  // From here on, a request to create something is open.
  PHASE_INTERIM,
  PHASE_HEADERS,
  PHASE_BODY,
  PHASE_ID,
  PHASE_CREATED,
  PHASE_FAILED,
};

struct connection {
  struct orphan_docker_request request;
  __u64 client_inode;  // These two tell a new connection from an old one at the same address.
  __u32 connector;
  __u32 phase;
  __u64 recent;   // The last eight bytes, the newest lowest,
  __u64 earlier;  // and the eight before them.
  __u32 position;
  __u32 id_length;
};

// Up to eight characters of a literal, as they stand in `recent`.
#define FROM_END(s, i) \
  ((__u64)(sizeof(s) > (i) + 1 ? (__u8)(s)[(2 * sizeof(s) - 2 - (i)) % sizeof(s)] : 0) << 8 * (i))
#define TAIL(s)                                                                         \
  (FROM_END(s, 0) | FROM_END(s, 1) | FROM_END(s, 2) | FROM_END(s, 3) | FROM_END(s, 4) | \
   FROM_END(s, 5) | FROM_END(s, 6) | FROM_END(s, 7))
#define LENGTH(s) (sizeof(s) - 1)
#define ENDS_WITH(word, s) ((word) << (64 - 8 * LENGTH(s)) == TAIL(s) << (64 - 8 * LENGTH(s)))

// How the Engine begins to relay a container's output to a client that asked for no upgrade.
#define RAW_STREAM "HTTP/1.1 200 OK\r\nContent-Type: application/vnd.docker"

// Returns 0, for "stop reading".
static __always_inline int enter(struct connection* connection, enum phase phase) {
  connection->phase = phase;
  connection->position = 0;
  connection->recent = 0;
  connection->earlier = 0;
  return 0;
}

static __always_inline void take(struct connection* connection, __u8 byte) {
  connection->earlier = connection->earlier << 8 | connection->recent >> 56;
  connection->recent = connection->recent << 8 | byte;
  connection->position++;
}

// The end of the path decides, whatever API version or host comes before it.
static __always_inline int end_path(struct connection* connection) {
  const bool create = connection->recent == TAIL("s/create");
  if (create && connection->earlier == TAIL("ontainer")) {
    connection->request.kind = ORPHAN_DOCKER_CONTAINER;
  } else if (create && connection->earlier == TAIL("/network")) {
    connection->request.kind = ORPHAN_DOCKER_NETWORK;
  } else {
    return enter(connection, PHASE_OTHER_REPLY);
  }
  return enter(connection, PHASE_RECOGNISED);
}

static __always_inline int read_request(struct connection* connection, __u8 byte) {
  if (connection->phase == PHASE_PATH) {
    if (byte == ' ' || byte == '?') return end_path(connection);
    take(connection, byte);
    if (byte < ' ' || connection->position > MAX_PATH_BYTES) {
      return enter(connection, PHASE_OTHER_REPLY);
    }
    return 1;
  }
  // Gives up at the first wrong byte, so that the end of a body cannot hide the next request.
  take(connection, byte);
  const __u32 missing = LENGTH("POST ") - connection->position;
  if (connection->recent != TAIL("POST ") >> 8 * (missing % 8)) {
    return enter(connection, PHASE_OTHER_REPLY);
  }
  if (!missing) connection->phase = PHASE_PATH;
  return 1;
}

// After these two replies, what comes from the Engine's end is a container's to choose.
static __always_inline int read_other_reply(struct connection* connection) {
  if (connection->position == LENGTH("HTTP/1.1 101")) {
    if (ENDS_WITH(connection->recent, " 101")) return enter(connection, PHASE_OPAQUE);
    if (!ENDS_WITH(connection->recent, " 200")) return enter(connection, PHASE_IDLE);
  }
  if (connection->position < LENGTH(RAW_STREAM)) return 1;
  return enter(connection, connection->recent == TAIL("d.docker") ? PHASE_OPAQUE : PHASE_IDLE);
}

static __always_inline int read_status(struct connection* connection) {
  if (connection->position < LENGTH("HTTP/1.1 201")) return 1;
  if (connection->earlier != TAIL("HTTP")) return enter(connection, PHASE_FAILED);
  if (ENDS_WITH(connection->recent, " 100")) {
    connection->phase = PHASE_INTERIM;
  } else if (ENDS_WITH(connection->recent, " 201")) {
    connection->phase = PHASE_HEADERS;
  } else {
    return enter(connection, PHASE_FAILED);
  }
  return 1;
}

static __always_inline int read_id(struct connection* connection, __u8 byte) {
  const __u32 length = connection->id_length++;
  if (length >= ORPHAN_DOCKER_ID_BYTES) {
    return enter(connection, byte == '"' ? PHASE_CREATED : PHASE_FAILED);
  }
  if ((byte < '0' || byte > '9') && (byte < 'a' || byte > 'f')) {
    return enter(connection, PHASE_FAILED);
  }
  connection->request.id[length] = (char)byte;
  return 1;
}

// Returns whether to go on.
__noinline int read_byte(struct connection* connection, __u32 byte) {
  if (!connection) return 0;
  const __u32 phase = connection->phase;
  if (phase == PHASE_METHOD || phase == PHASE_PATH) return read_request(connection, byte);
  if (phase == PHASE_ID) return read_id(connection, byte);
  if (phase == PHASE_BODY && byte == ' ') return 1;
  take(connection, byte);
  if (connection->position > MAX_REPLY_BYTES) return enter(connection, PHASE_FAILED);
  const bool blank_line = ENDS_WITH(connection->recent, "\r\n\r\n");
  switch (phase) {
    case PHASE_OTHER_REPLY:
      return read_other_reply(connection);
    case PHASE_STATUS:
      return read_status(connection);
    case PHASE_INTERIM:
      if (blank_line) enter(connection, PHASE_STATUS);
      return 1;
    case PHASE_HEADERS:
      if (blank_line) connection->phase = PHASE_BODY;
      return 1;
    case PHASE_BODY:
      if (ENDS_WITH(connection->recent, "\"Id\":\"")) connection->phase = PHASE_ID;
      return 1;
    default:
      return 0;
  }
}

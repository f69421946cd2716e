// What the Docker hook and the daemon share. Both compilers read this file.
//
// These maps outlive the daemon: a change here, or to the connection record in
// bpf/docker_http.bpf.h, needs a new ORPHAN_DOCKER_LAYOUT.
#pragma once

#include "orphan/abi.h"

enum {
  ORPHAN_DOCKER_LAYOUT = 1,
  ORPHAN_DOCKER_ID_BYTES = 64,
  ORPHAN_DOCKER_NAME_BYTES = 64,
  ORPHAN_DOCKER_REQUESTS = 4096,
  ORPHAN_DOCKER_REQUESTS_PER_CLIENT = 1024,
};

enum orphan_docker_kind { ORPHAN_DOCKER_CONTAINER = 1, ORPHAN_DOCKER_NETWORK = 2 };
enum orphan_docker_outcome { ORPHAN_DOCKER_ASKED, ORPHAN_DOCKER_CREATED, ORPHAN_DOCKER_FAILED };

// One request to create something. Each owns one hold on its client's record. The hook writes it
// until it has an outcome, and from then on only the daemon does.
struct orphan_docker_request {
  __u64 key;
  __u64 client;
  __u64 asked_ns;
  __u64 answered_ns;
  char id[ORPHAN_DOCKER_ID_BYTES];
  __u32 uid;  // The client's real uid when it asked.
  __u8 kind;
  __u8 outcome;

  // The daemon's notes.
  __u8 confirmed;  // The Engine has the object, and made it while the request was open.
  __u8 verdict;    // An orphan::Reason.
  __u8 announced;  // The history has the verdict or, for a removal, its beginning.
  __u8 cleanup;    // An orphan::Cleanup.
  __u8 reserved[6];
  __u64 root;  // The client, or the ancestor whose end decided.
  __u64 judged_ns;
  __u64 judged_through_ns;              // Ends up to this time have been considered.
  char name[ORPHAN_DOCKER_NAME_BYTES];  // For a later daemon that finds the Engine away.
};
ORPHAN_ASSERT_SIZE(struct orphan_docker_request, 200);

// The single entry of the `docker_state` map.
struct orphan_docker_state {
  // The Engine's socket is known by its folder, name and owner. Unlike its inode, these stay the
  // same when the Engine makes it anew, which it may do while no daemon runs.
  __u64 folder_inode;
  __u64 socket_hash;
  __u64 configured_path;  // A hash of the path that those two came from.
  __u64 unrecorded;       // Requests past a limit.
  __u64 wake_after_ns;    // If not 0, ring once the Engine answers a request made after this.
  __u32 generation;       // Of the one attached program that acts.
  __u32 name_length;      // Of the socket, which spares most others in its folder the hash.
};
ORPHAN_ASSERT_SIZE(struct orphan_docker_state, 48);

// A doorbell record is the __u64 key of a request that has changed, or 0 for `wake_after_ns`.

// Usage: hungfs DIR
// Mounts a FUSE file system in which every name is a file of one page, and creates ./mounted. Once
// ./hang exists it takes requests and never answers, and creates ./held. A process whose request
// has been taken survives SIGKILL until this program ends.
#include <fcntl.h>
#include <linux/fuse.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum { kLifetimeSeconds = 900, kFileNode = 2, kFileBytes = 4096 };

static int device;

static void reply(const struct fuse_in_header* request, const void* body, size_t size) {
  struct fuse_out_header header = {.len = sizeof header + size, .unique = request->unique};
  const struct iovec parts[] = {{&header, sizeof header}, {(void*)body, size}};
  if (writev(device, parts, 2) < 0) perror("hungfs: reply");
}

static struct fuse_attr attributes(uint64_t node) {
  const mode_t type = node == FUSE_ROOT_ID ? S_IFDIR : S_IFREG;
  return (struct fuse_attr){.ino = node, .size = kFileBytes, .mode = type | 0777, .nlink = 1};
}

// Nothing may be cached, so that any later look at a file needs another answer.
static void answer(const struct fuse_in_header* request) {
  const struct fuse_init_out init = {
      .major = FUSE_KERNEL_VERSION, .minor = FUSE_KERNEL_MINOR_VERSION, .max_write = 4096};
  const struct fuse_entry_out entry = {.nodeid = kFileNode, .attr = attributes(kFileNode)};
  const struct fuse_attr_out attr = {.attr = attributes(request->nodeid)};
  const struct fuse_open_out opened = {0};
  switch (request->opcode) {
    case FUSE_INIT:
      return reply(request, &init, sizeof init);
    case FUSE_LOOKUP:
      return reply(request, &entry, sizeof entry);
    case FUSE_GETATTR:
      return reply(request, &attr, sizeof attr);
    case FUSE_OPEN:
      return reply(request, &opened, sizeof opened);
    case FUSE_FORGET:
    case FUSE_BATCH_FORGET:
      return;
    default:
      return reply(request, NULL, 0);
  }
}

int main(int argc, char** argv) {
  alarm(kLifetimeSeconds);
  char options[96];
  device = open("/dev/fuse", O_RDWR);
  snprintf(options, sizeof options, "fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other",
           device);
  if (argc != 2 || device < 0 || mkdir(argv[1], 0755) < 0 ||
      mount("hungfs", argv[1], "fuse", 0, options) < 0) {
    perror("hungfs: cannot mount");
    return 1;
  }
  static union {
    struct fuse_in_header header;
    char bytes[1 << 16];
  } request;
  while (read(device, &request, sizeof request) > 0) {
    if (access("hang", F_OK) < 0) {
      answer(&request.header);
      if (request.header.opcode == FUSE_INIT) close(creat("mounted", 0644));
    } else {
      close(creat("held", 0644));
    }
  }
  return 0;
}

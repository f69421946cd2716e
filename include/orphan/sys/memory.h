// Gives back memory that a long-running daemon has no further use for.
#pragma once

namespace orphan {

// Returns free heap pages to the kernel.
void trim_heap();

// Unmaps the code pages of libraries that ran while starting and may never run again, OpenSSL's
// above all. They are read-only and stay in the page cache, so a later use just maps them again.
void release_startup_code();

}  // namespace orphan

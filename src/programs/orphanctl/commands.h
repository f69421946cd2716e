// The commands. Each returns its exit status, or an error that makes it 1.
#pragma once

#include "options.h"

namespace orphan::ctl {

Result<int> list(const Options& options);
Result<int> history(const Options& options);
Result<int> top(const Options& options);
Result<int> status(const Options& options);
Result<int> tree(const Options& options);
Result<int> why(const Options& options);
Result<int> show_config(const Options& options);
Result<int> doctor(const Options& options);
Result<int> completion(const Options& options);

Result<int> keep(const Options& options);
Result<int> reap(const Options& options);
Result<int> run(const Options& options);
Result<int> pause(const Options& options);
Result<int> resume(const Options& options);
Result<int> reload(const Options& options);

// The whole program, given its arguments without its name.
int orphanctl(const std::vector<std::string>& arguments);

}  // namespace orphan::ctl

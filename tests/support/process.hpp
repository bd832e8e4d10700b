// For behaviour that needs a process of its own: the environment, the disk cache, exit.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace lambdajit::test {

using Environment = std::map<std::string, std::string>;

struct Finished {
  int status = 0;  // Negative if a signal or the time limit ended it.
  std::string out;
  std::string err;
};

// The child inherits this process's variables, except LambdaJIT's own, and gets `environment` on top.
Finished run_process(const std::vector<std::string>& command, const Environment& environment = {});

bool is_installed(const std::string& program);

}  // namespace lambdajit::test

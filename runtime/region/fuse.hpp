// Makes the bitcode of a fused kernel, on the compiler thread.
#pragma once

#include "runtime/region/plan.hpp"

namespace lambdajit::region {

struct FuseJob {
  std::vector<const Source*> sources;
  Plan plan;
  Settings settings;
  std::string site;

  // Tries the disk cache first.
  llvm::Expected<Source> run() const;
};

}  // namespace lambdajit::region

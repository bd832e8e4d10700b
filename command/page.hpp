#pragma once

#include <llvm/ADT/ArrayRef.h>

#include "profile.hpp"

namespace lambdajit::command {

// The report as one page, which has no script and loads nothing.
llvm::Error write_page(const std::string& path, const Profile& profile, llvm::ArrayRef<const Site*> sites);

}  // namespace lambdajit::command

#include <llvm/Support/Format.h>

#include "commands.hpp"
#include "findings.hpp"
#include "page.hpp"

namespace lambdajit::command {

llvm::Error show_report(const ReportRequest& request) {
  Profile profile;
  for (const std::string& path : request.traces) {
    if (llvm::Error error = profile.add_trace(path)) return error;
  }
  const std::vector<const Site*> sites = profile.costliest(request.most_sites);
  llvm::outs() << headline(profile) << "\n";
  if (request.page) return write_page(*request.page, profile, sites);
  for (const Site* site : sites) {
    llvm::outs() << "\n" << heading(profile, *site) << "\n";
    for (const auto& [topic, text] : findings(profile, *site))
      llvm::outs() << "  " << llvm::left_justify(topic + std::string(":"), 11) << text << "\n";
  }
  return llvm::Error::success();
}

}  // namespace lambdajit::command

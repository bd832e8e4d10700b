#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/raw_ostream.h>

#include <vector>

#include "commands.hpp"

namespace lambdajit::command {
namespace {

constexpr const char* usage = R"(usage: lambdajit COMMAND

info                       the processor, GPUs, versions and settings, and what to do about anything missing
cache                      where the disk cache is, and its size
cache clear                empties it
report [--top N] [--html FILE] TRACE...
                           the N call sites (10) that took the most time, what they gained, and what would help;
                           LAMBDAJIT_TRACE=FILE makes a program write a trace
--version, --help
)";

int misused(const llvm::Twine& problem) {
  llvm::errs() << "lambdajit: " << problem << "\n\n" << usage;
  return 2;
}

int finish(llvm::Error error) {
  if (!error) return 0;
  llvm::outs().flush();
  llvm::errs() << "lambdajit: " << llvm::toString(std::move(error)) << "\n";
  return 1;
}

int run_report(llvm::ArrayRef<std::string> words) {
  ReportRequest request;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] == "--top") {
      if (++i == words.size() || !llvm::to_integer(words[i], request.most_sites, 10) ||
          request.most_sites == 0) {
        return misused("--top needs a whole number from 1 up");
      }
    } else if (words[i] == "--html") {
      if (++i == words.size()) return misused("--html needs the name of a file");
      // Who forgets the page's name would lose a trace.
      if (words[i].ends_with(".json")) return misused("--html needs the page's name, before the traces");
      request.page = words[i];
    } else if (words[i].starts_with("--")) {
      return misused("unknown option '" + words[i] + "'");
    } else {
      request.traces.push_back(words[i]);
    }
  }
  return request.traces.empty() ? misused("report needs a trace") : finish(show_report(request));
}

int run(const char* program, const std::vector<std::string>& words) {
  using Words = std::vector<std::string>;
  if (words.empty()) return misused("no command was given");
  if (llvm::is_contained(words, "--help") || words == Words{"-h"} || words == Words{"help"}) {
    llvm::outs() << usage;
    return 0;
  }
  if (words == Words{"--version"}) {
    llvm::outs() << "LambdaJIT " LAMBDAJIT_VERSION "\n";
    return 0;
  }
  if (words == Words{"info"}) return finish(show_info(program));
  if (words == Words{"cache"}) return finish(show_cache());
  if (words == Words{"cache", "clear"}) return finish(clear_cache());
  if (words[0] == "report") return run_report(llvm::ArrayRef(words).drop_front());
  return misused("'" + llvm::join(words, " ") + "' is not a command");
}

}  // namespace
}  // namespace lambdajit::command

int main(int argc, char** argv) { return lambdajit::command::run(argv[0], {argv + 1, argv + argc}); }

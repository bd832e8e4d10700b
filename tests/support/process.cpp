#include "tests/support/process.hpp"

#include <llvm/Support/Program.h>
#include <unistd.h>

#include <stdexcept>

#include "tests/support/temporary_folder.hpp"

namespace lambdajit::test {

Finished run_process(const std::vector<std::string>& command, const Environment& environment) {
  std::vector<std::string> variables;
  for (const auto& [name, value] : environment) variables.push_back((name + llvm::Twine("=") + value).str());
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const llvm::StringRef name = llvm::StringRef(*variable).split('=').first;
    if (!name.starts_with("LAMBDAJIT_") && !environment.contains(name.str()))
      variables.emplace_back(*variable);
  }

  const llvm::ErrorOr<std::string> program = llvm::sys::findProgramByName(command.at(0));
  if (!program) throw std::runtime_error("cannot find " + command[0]);
  const TemporaryFolder folder;
  const std::string out = folder / "out";
  const std::string err = folder / "err";
  constexpr unsigned most_seconds = 600;
  const int status = llvm::sys::ExecuteAndWait(
      *program, std::vector<llvm::StringRef>(command.begin(), command.end()),
      std::vector<llvm::StringRef>(variables.begin(), variables.end()), {"", out, err}, most_seconds);
  return {status, read_file(out), read_file(err)};
}

bool is_installed(const std::string& program) { return bool(llvm::sys::findProgramByName(program)); }

}  // namespace lambdajit::test

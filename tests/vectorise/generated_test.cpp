// Vector code against scalar code, bit for bit. TEST_SEEDS=2000 searches for longer.
#include <gtest/gtest.h>
#include <llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <sys/mman.h>

#include <random>
#include <span>

#include "runtime/compile/codegen.hpp"
#include "runtime/compile/cpu/lane_pipeline.hpp"
#include "runtime/compile/cpu/link.hpp"
#include "runtime/compile/pass_runner.hpp"
#include "runtime/compile/vectorise/vectorise.hpp"
#include "tests/vectorise/generate.hpp"

namespace lambdajit::test {
namespace {

// Words that touch an unmapped page at their end, or at their start.
class FencedWords {
 public:
  FencedWords(std::size_t count, bool at_end) {
    auto* start = static_cast<std::uint32_t*>(pages_) + page / 4;
    mprotect(start, room, PROT_READ | PROT_WRITE);
    words = {at_end ? start + room / 4 - count : start, count};
  }
  ~FencedWords() { munmap(pages_, room + 2 * page); }
  FencedWords(const FencedWords&) = delete;
  FencedWords& operator=(const FencedWords&) = delete;

  std::span<std::uint32_t> words;

 private:
  static constexpr std::size_t page = 4096, room = 4 * page;
  void* pages_ = mmap(nullptr, room + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
};

// Shows a call that is missed, repeated, or made for a dead lane.
std::uint32_t calls_seen = 0;
std::uint32_t outside(std::uint32_t value) {
  calls_seen += 2 * value + 1;
  return value * 2654435761U >> 7;
}

// Narrow vectors are compiled for the processors that have no wider ones.
std::unique_ptr<llvm::TargetMachine> machine_for(unsigned lanes, llvm::CodeGenOptLevel level) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  auto host = llvm::cantFail(llvm::orc::JITTargetMachineBuilder::detectHost());
  if (lanes <= 4 || (lanes == 8 && __builtin_cpu_supports("avx2"))) {
    host.setCPU(lanes <= 4 ? "x86-64" : "x86-64-v3").getFeatures() = llvm::SubtargetFeatures();
  }
  host.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small).setCodeGenOptLevel(level);
  return llvm::cantFail(host.createTargetMachine());
}

// With no lanes, the program as it was generated.
Generated compile(unsigned seed, vectorise::Width width) {
  const auto machine =
      machine_for(width.lanes, width.lanes != 0 ? llvm::CodeGenOptLevel::Less : llvm::CodeGenOptLevel::None);
  llvm::LLVMContext context;
  llvm::Module module("generated", context);
  llvm::Function& program = *generate_program(module, seed);
  retarget(module, *machine);
  if (width.lanes != 0) {
    // Each gives other shapes of control flow.
    const char* pipelines[] = {
        "mem2reg", "sroa,simplifycfg,loop(loop-rotate),early-cse",
        "sroa,instcombine<no-verify-fixpoint>,loop-mssa(loop-rotate,licm,indvars),gvn,simplifycfg"};
    PassRunner runner(machine.get());
    llvm::FunctionPassManager passes;
    llvm::cantFail(runner.builder.parsePassPipeline(passes, pipelines[seed % 3]));
    runner.run(passes, program);
    const vectorise::VectorUnit target{.register_bits = 32 * width.lanes,
                                       .has_cheap_masks = width.lanes == 16};
    llvm::Expected<vectorise::Width> made =
        vectorise::vectorise(program, {target, width, 128, /*insists=*/true});
    const std::string problem = llvm::toString(made ? verify(module) : made.takeError());
    if (!problem.empty()) throw std::runtime_error(problem);
    cpu::tidy_vector_code(program, *machine);
  }
  const std::string object = llvm::cantFail(emit(module, *machine, llvm::CodeGenFileType::ObjectFile));
  return reinterpret_cast<Generated>(
      llvm::cantFail(cpu::link(object, "program", {reinterpret_cast<void*>(outside)})));
}

std::vector<std::uint32_t> results_of(Generated program, int lanes, int n, bool at_end) {
  const FencedWords in(4 * n, at_end);
  const FencedWords out(8 * n, at_end);
  std::mt19937 random(n);
  for (std::uint32_t& word : in.words) word = random() | 8;  // A zero stands for what never happens.
  calls_seen = 0;
  for (int first = 0; first < n; first += lanes)
    program(in.words.data(), out.words.data(), first, n, 0, lanes);
  std::vector<std::uint32_t> results(out.words.begin(), out.words.end());
  results.push_back(calls_seen);
  return results;
}

class GeneratedPrograms : public testing::TestWithParam<unsigned> {};

TEST_P(GeneratedPrograms, KeepTheirBits) {
  const unsigned lanes = GetParam();
  const char* wanted = std::getenv("TEST_SEEDS");
  const unsigned count = wanted != nullptr ? std::stoul(wanted) : 20;
  for (unsigned seed = lanes * 100'000; seed < lanes * 100'000 + count; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const vectorise::Width width{lanes, seed % 5 == 0 ? 4U : seed % 5 == 1 ? 2U : 1U};
    const Generated scalar = compile(seed, {});
    const Generated vector = compile(seed, width);
    for (const int n : {3, 16, 37, 130, 201}) {
      for (const bool at_end : {true, false})
        ASSERT_EQ(results_of(vector, int(width.total()), n, at_end), results_of(scalar, 1, n, at_end))
            << "n " << n;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Lanes, GeneratedPrograms, testing::Values(4, 8, 16),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace lambdajit::test

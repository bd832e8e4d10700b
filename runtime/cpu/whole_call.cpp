#include "runtime/cpu/whole_call.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <memory>

#include "runtime/support/team.hpp"

namespace lambdajit::cpu {
namespace {

constexpr std::size_t huge_page = 2 << 20;

struct Workspace : Request {
  mutable std::unique_ptr<char, decltype(&std::free)> memory{nullptr, std::free};
};

char* allocate(const Request& request, long bytes) {
  auto& memory = static_cast<const Workspace&>(request).memory;
  memory.reset(static_cast<char*>(std::malloc(bytes + 64)));
  if (memory == nullptr) return nullptr;
  const auto start = reinterpret_cast<std::uintptr_t>(memory.get());
  // A sort's buffer is fresh memory, and faulting it in page by page takes as long as the sort.
  if (std::size_t(bytes) >= 2 * huge_page) {
    madvise(reinterpret_cast<void*>((start + huge_page) & -huge_page), (bytes - huge_page) & -huge_page,
            MADV_HUGEPAGE);
  }
  return memory.get() + (-start & 63);
}

}  // namespace

Ending run_whole_call(const lambdajit_call& call, void* entry, const std::uint64_t* slots, void* range,
                      int threads, Input input) {
  const Workspace workspace{
      {slots, call.arguments, call.steps, call.total, static_cast<char*>(range), input, threads,
       [](long count, int team, void (*run)(void*, long), void* data) {
         run_pieces(count, team, [&](int, std::int64_t piece) { run(data, piece); });
       },
       [](long blocks, int team, void (*run)(void*, unsigned, int, long), void* data) {
         run_chain(blocks, team, [&](lambdajit_phase phase, int thread, std::int64_t block) {
           run(data, phase, thread, block);
         });
       },
       allocate}};
  return reinterpret_cast<Ending (*)(const Request&)>(entry)(workspace);
}

}  // namespace lambdajit::cpu

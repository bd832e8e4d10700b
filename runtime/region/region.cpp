#include "runtime/region/region.hpp"

#include <link.h>
#include <llvm/Support/SaveAndRestore.h>

#include "runtime/region/implicit.hpp"
#include "runtime/region/queue.hpp"
#include "runtime/schedule/execute.hpp"

namespace lambdajit::region {
namespace {

// The addresses of the executable or shared library that holds `inside`.
Span library_around(const void* inside) {
  Span span = span_of(inside, static_cast<const char*>(inside) + 1);
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* data) {
        Span whole;
        for (const auto& header : llvm::ArrayRef(library->dlpi_phdr, library->dlpi_phnum)) {
          const auto low = std::int64_t(library->dlpi_addr + header.p_vaddr);
          if (header.p_type == PT_LOAD) whole.include({low, low + std::int64_t(header.p_memsz)});
        }
        Span& found = *static_cast<Span*>(data);
        if (!whole.contains(found)) return 0;
        found = whole;
        return 1;
      },
      &span);
  return span;
}

struct Region;
constinit thread_local Region* current = nullptr;

struct Region {
  explicit Region(const char* file) : library(file != nullptr ? library_around(file) : Span()) {}

  [[gnu::noinline]] const char* submit(const lambdajit_call& call, const Settings& settings) {
    if (library.is_empty()) return run_call(call, settings).error;
    // A call that an element makes on this thread belongs to no region.
    const llvm::SaveAndRestore<Region*> suspended(current, nullptr);
    const bool is_ours = library.contains(span_of(call.file, call.file + 1));
    if (is_ours && (call.flags & lambdajit_call_may_wait) != 0) return queue.submit(call, settings);
    queue.settle(all_memory);
    if (const char* error = queue.take_error()) return error;
    if (is_ours) return run_call(call, settings).error;
    return run_alone(call, settings,
                     {Explanation::fusion, "it ran at once, as another library opened the region"});
  }

  void settle(Span span) {
    const llvm::SaveAndRestore<Region*> suspended(current, nullptr);
    queue.settle(span);
  }

  Region* const outer = current;
  const Span library;  // Empty under an `eager` guard.
  Queue queue;
};

}  // namespace

const char* submit(const lambdajit_call& call, const Settings& settings, const void* caller) {
  return current != nullptr ? current->submit(call, settings) : submit_implicitly(call, settings, caller);
}

const char* enter(const char* file) {
  if (const char* error = fence(all_memory)) return error;
  current = new Region(file);
  return nullptr;
}

const char* leave() {
  const std::unique_ptr<Region> region(std::exchange(current, current->outer));
  region->settle(all_memory);
  return region->queue.take_error();
}

const char* fence(Span span) {
  meet(lambdajit_meet_anything, {}, nullptr);
  if (current == nullptr) return nullptr;
  current->settle(span);
  return current->queue.take_error();
}

void fence_quietly() {
  if (current != nullptr) current->settle(all_memory);
}

void discard(Span span) {
  if (current != nullptr) current->queue.discard(span);
}

}  // namespace lambdajit::region

#include "runtime/region/messages.hpp"

#include <dlfcn.h>
#include <link.h>
#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/Path.h>

namespace lambdajit::region {
namespace {

using GetExtent = int (*)(const void* datatype, std::int64_t* start, std::int64_t* size);

struct Library {
  GetExtent get_stride = reinterpret_cast<GetExtent>(dlsym(RTLD_DEFAULT, "PMPI_Type_get_extent"));
  GetExtent get_item = reinterpret_cast<GetExtent>(dlsym(RTLD_DEFAULT, "PMPI_Type_get_true_extent"));

  bool is_shared() const { return get_stride != nullptr && get_item != nullptr; }
};

const Library& library() {
  static const Library found;
  return found;
}

llvm::StringRef names_of_symbols(const dl_phdr_info& object) {
  std::uintptr_t start = 0, size = 0;
  for (const auto& header : llvm::ArrayRef(object.dlpi_phdr, object.dlpi_phnum)) {
    if (header.p_type != PT_DYNAMIC) continue;
    for (auto* entry = reinterpret_cast<const Elf64_Dyn*>(object.dlpi_addr + header.p_vaddr);
         entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == DT_STRTAB) start = entry->d_un.d_ptr;
      if (entry->d_tag == DT_STRSZ) size = entry->d_un.d_val;
    }
  }
  // The loader relocates a table only where it can write to it.
  return {reinterpret_cast<const char*>(start < object.dlpi_addr ? start + object.dlpi_addr : start), size};
}

// MPI's own libraries have these names whether or not the program uses them.
bool may_make_window(const dl_phdr_info& object) {
  const llvm::StringRef file = llvm::sys::path::filename(object.dlpi_name), names = names_of_symbols(object);
  if (file.starts_with("libmpi") || file.starts_with("mca_")) return false;
  return llvm::any_of(
      std::array{"MPI_Win_create", "MPI_Win_allocate", "mpi_win_create", "mpi_win_allocate", "shmem_init"},
      [&](const char* name) { return names.contains(name); });
}

}  // namespace

std::optional<Span> bytes_of_message(std::int64_t buffer, std::int64_t count, const void* datatype) {
  if (count == 0) return Span();
  std::int64_t start = 0, stride = 0, size = 0;
  if (!library().is_shared() || library().get_stride(datatype, &start, &stride) != 0 ||
      library().get_item(datatype, &start, &size) != 0 || stride < 0)
    return std::nullopt;
  return Span{buffer + start, buffer + start + (count - 1) * stride + size};
}

bool may_have_windows() {
  struct Search {
    unsigned long long loads_seen = 0, loads = 0;
    bool has_found = false;
  };
  static constinit thread_local Search search;
  search.loads_seen = search.loads;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void*) {
        search.loads = object->dlpi_adds;
        if (search.loads == search.loads_seen) return 1;
        search.has_found = search.has_found || may_make_window(*object);
        return int(search.has_found);
      },
      nullptr);
  return search.has_found || !library().is_shared();
}

}  // namespace lambdajit::region

#include "runtime/schedule/callees/catalogue.hpp"

#include <link.h>
#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/Hashing.h>
#include <llvm/Support/MathExtras.h>

#include <cstring>

#include "runtime/model/bitcode_format.hpp"

namespace lambdajit {
namespace {

// Calls `visit` on the record of each file in the object, until it gives true.
template <class Visit>
bool any_record(const dl_phdr_info& object, Visit visit) {
  for (const ElfW(Phdr) & segment : llvm::ArrayRef(object.dlpi_phdr, object.dlpi_phnum)) {
    if (segment.p_type != PT_NOTE || segment.p_align > 4) continue;
    const auto* at = reinterpret_cast<const char*>(object.dlpi_addr + segment.p_vaddr);
    for (const char* end = at + segment.p_memsz; at + sizeof(ElfW(Nhdr)) <= end;) {
      const auto& note = *reinterpret_cast<const ElfW(Nhdr)*>(at);
      const char* owner = at + sizeof note;
      const char* contents = owner + llvm::alignTo(note.n_namesz, 4);
      if (note.n_type == format::callees_note && note.n_namesz == sizeof format::note_owner &&
          std::memcmp(owner, format::note_owner, sizeof format::note_owner) == 0 &&
          visit(*reinterpret_cast<const format::Callees*>(
              at + *reinterpret_cast<const std::int32_t*>(contents)))) {
        return true;
      }
      at = contents + llvm::alignTo(note.n_descsz, 4);
    }
  }
  return false;
}

template <class Visit>
void any_object(Visit visit) {
  dl_iterate_phdr([](dl_phdr_info* object, std::size_t,
                     void* data) { return (*static_cast<Visit*>(data))(*object) ? 1 : 0; },
                  &visit);
}

}  // namespace

std::optional<Callee> find_callee(const void* address) {
  std::optional<Callee> found;
  any_object([&](const dl_phdr_info& object) {
    return any_record(object, [&](const format::Callees& file) {
      const llvm::ArrayRef bodies(file.bodies, file.body_count);
      const auto* body = llvm::find(bodies, address);
      if (body == bodies.end()) return false;
      const llvm::ArrayRef addresses(file.addresses, file.address_count);
      const std::size_t index = body - bodies.begin();
      found = Callee{{address, llvm::hash_combine(file.hash, index, addresses), object.dlpi_name[0] != '\0'},
                     index,
                     addresses.vec(),
                     llvm::ArrayRef(file.compressed, file.compressed_size).vec(),
                     file.size,
                     file.hash,
                     file.speed_level,
                     file.size_level};
      return true;
    });
  });
  return found;
}

std::uint64_t unloaded_libraries() {
  std::uint64_t count = 0;
  any_object([&](const dl_phdr_info& object) {
    count = object.dlpi_subs;
    return true;
  });
  return count;
}

}  // namespace lambdajit

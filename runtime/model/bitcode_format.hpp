// What the plugin promises about embedded bitcode, beyond LLVM's own format. Users' binaries hold this
// bitcode, so a change of meaning needs a new descriptor version.
#pragma once

#include <cstdint>

namespace lambdajit::format {

// Element functions: void(ptr arguments, i64 step, ptr total, ptr part), with all they call inlined.
inline constexpr const char* step = "lambdajit.step";
inline constexpr const char* start = "lambdajit.start";
inline constexpr const char* combine = "lambdajit.combine";
inline constexpr const char* load = "lambdajit.load";
inline constexpr const char* load2 = "lambdajit.load2";  // From a merge's second range.
inline constexpr const char* store = "lambdajit.store";
inline constexpr const char* reject = "lambdajit.reject";
inline constexpr const char* matches =
    "lambdajit.matches";  // Of `unique`. It compares as a sort's step does.
inline constexpr const char* shape = "lambdajit.shape";
inline constexpr const char* key = "lambdajit.key";  // Never embedded: the runtime derives it.

// The declaration through which a stencil's step reads its inputs; see stencil_abi.hpp.
inline constexpr const char* tap = "lambdajit_tap";

// Named metadata: the symbol that each entry of the descriptor's address table stands for. That of a
// `thread_local` holds a function that gives the address of the calling thread's.
inline constexpr const char* addresses = "lambdajit.addresses";

// On a load or store: what the user calls the location.
inline constexpr const char* name = "lambdajit.name";

// On a load: it reads the start of a vector's storage. The end of the elements and the end of the storage
// are the next two pointers.
inline constexpr const char* vector_begin = "lambdajit.vector";

// On a load: it reads a pointer into storage that a container of the standard library owns, through the
// standard allocator or deleter. Its operand is an `Ownership`.
inline constexpr const char* owner = "lambdajit.owner";
enum class Ownership : std::uint8_t {
  vector_begin,
  vector_end,
  string,  // Of libstdc++: the pointer, the length, and 16 bytes for a short string.
  unique_ptr,
  borrowed,  // Never a label: a pointer that is not known to own its target.
};

// Function attribute: a maths function whose result depends on its arguments alone.
inline constexpr const char* maths = "lambdajit-maths";

// Function attribute: the order in which `errno` is set must be kept. On an element function it says so of
// the kernel. On a maths function it comes with a side effect, which keeps the optimiser from moving its
// calls.
inline constexpr const char* orders_errno = "lambdajit-orders-errno";

// Attribute of a step: it leaves out allocations, which is allowed only while the allocator is the system's.
inline constexpr const char* needs_system_allocator = "lambdajit-needs-system-allocator";

// Attribute of a step: its values cannot be copied as bytes, and may point into themselves.
inline constexpr const char* has_owning_values = "lambdajit-has-owning-values";

// Prefix of declarations for a * b + c where the program rounds twice but its flags would allow fusing.
inline constexpr const char* multiply_add = "lambdajit.multiply_add.";

// Function attribute: another library may define the symbol instead, so only the program's own inlining
// counts.
inline constexpr const char* preemptible = "lambdajit-preemptible";

// The 16 bytes before a function that has fences. A change of meaning needs other bytes.
inline constexpr char has_fences[] = "LambdaJIT fence1";

// Each file with callees has an ELF note of this owner and type. Its contents are the distance, as 32 bits,
// from the start of the note to a `Callees`. A change of meaning needs a new type.
inline constexpr char note_owner[] = "LambdaJIT\0\0";
inline constexpr unsigned callees_note = 1;

// Named metadata: the function that each of `Callees::bodies` stands for.
inline constexpr const char* callees = "lambdajit.callees";

struct Callees {
  const void* const* bodies;
  std::uint64_t body_count;
  const void* const* addresses;  // Null for a symbol that the optimised program does not use.
  std::uint64_t address_count;
  const std::uint8_t* compressed;  // Unoptimised bitcode, in Zstandard.
  std::uint64_t compressed_size, size, hash;
  std::uint32_t speed_level, size_level;  // As in -O2 and -Os.
};

}  // namespace lambdajit::format

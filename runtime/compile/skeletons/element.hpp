// What a skeleton sees of a kernel. The files under skeletons/ are compiled to bitcode when LambdaJIT is
// built; at run time one is linked with the element functions, and its constants get their values.
#pragma once

using Index = long;
using Word = unsigned long;

using Element = void(void* arguments, Index step, void* total, void* part, const Word* slots) noexcept;
Element step __asm__("lambdajit.step");
Element start __asm__("lambdajit.start");
Element combine __asm__("lambdajit.combine");
Element load __asm__("lambdajit.load");
Element load2 __asm__("lambdajit.load2");
Element store __asm__("lambdajit.store");
Element reject __asm__("lambdajit.reject");
// Writes to `total` an unsigned Word that orders the value at `part` as the comparator does. Of a longer key,
// the step says which word.
Element key __asm__("lambdajit.key");

// Copies one value. On the GPU, values lie at multiples of their size from a 16-byte boundary.
void copy(void* to, const void* from) noexcept __asm__("lambdajit.copy");

extern "C" {
extern const Index value_size;
extern const Index is_exclusive, wants_least, wants_greatest;  // As the flags of the call.
extern const Index is_narrow;                                  // Step numbers fit 31 bits.
extern const Index has_rejects;
extern const Index key_bytes;  // Zero if the comparator does not order by a key.
}

// Room for values in registers, in whole words. Only at the top of a function, where it has a fixed size.
#define LOCAL_BYTES(size) static_cast<char*>(__builtin_alloca_with_align(((size) + 7) / 8 * 8, 512))
#define LOCAL_VALUES(count) LOCAL_BYTES((count) * value_size)

inline Index smaller(Index a, Index b) { return a < b ? a : b; }
inline Index larger(Index a, Index b) { return a < b ? b : a; }

inline Index pieces_of(Index count, Index size) { return (count + size - 1) / size; }
template <class T>
T exchange(T& variable, T value) {
  const T old = variable;
  variable = value;
  return old;
}

// One call's element functions.
struct Elements {
  void* arguments;
  const Word* slots;

  void call(Element* function, Index i, void* total, void* part = nullptr) const {
    __builtin_assume(i >= 0);
    if (is_narrow != 0) __builtin_assume(i <= 0x7fffffff);
    function(arguments, i, total, part, slots);
  }
  // total = total op part
  void fold(void* total, void* part) const { call(combine, 0, total, part); }
  bool test(Index i) const {
    bool answer = false;
    call(step, i, &answer);
    return answer;
  }
  Word key_of(const void* value, Index word = 0) const {
    char* own = LOCAL_VALUES(1);
    copy(own, value);
    Word found = 0;
    call(key, word, &found, own);
    return found;
  }
};

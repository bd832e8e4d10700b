// Apart from their test, where the compiler would see their bodies. No header may declare `toupper` inline.
#include <cstdlib>

int calls_of_replacements = 0;

// It counts only the test's own size.
void* operator new(std::size_t bytes) {
  if (bytes == 37 * sizeof(int)) ++calls_of_replacements;
  return std::malloc(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }

extern "C" int toupper(int letter) noexcept {
  return letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter;
}

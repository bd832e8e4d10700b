// Built once with fences and once without.
#include "tests/fuzz/host_code.hpp"

#ifdef WITH_FENCES

int peek_with_fences(const int* place) { return *place; }

void add_with_fences(Vector& values, int amount) {
  std::transform(PAR, values.begin(), values.end(), values.begin(),
                 [=](int value) { return value - amount; });
}

#else

int peek_without_fences(const int* place) { return *place; }

void add_without_fences(Vector& values, void (*add)(Vector&, int)) {
  add(values, 2);
  note(values[7]);
}

void run_case(int seed, void (*code)(Vector&, Vector&, Vector&)) {
  Vector a(size), b(size), c(size);
  for (int i = 0; i < size; ++i) a[i] = i, b[i] = 3 * i % 101, c[i] = seed - i;
  code(a, b, c);
  for (int i = 0; i < size; ++i) note(a[i]), note(b[i]), note(c[i]);
  std::printf("seed %d: %lx\n", seed, noted);
  noted = 0;
}

#ifndef REFERENCE
// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names.
extern "C" void __real_lambdajit_meet(unsigned meeting, const void* place, long size, const void* library);

// Plants a missing fence.
extern "C" void __wrap_lambdajit_meet(unsigned meeting, const void* place, long size, const void* library) {
  static const char* const dropped = std::getenv("DROPPED_MEETING");
  if (dropped == nullptr || std::strtoul(dropped, nullptr, 10) != meeting)
    __real_lambdajit_meet(meeting, place, size, library);
}
// NOLINTEND(bugprone-reserved-identifier)
#endif

#endif

// What the programs of host_code.py share.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

#ifdef REFERENCE
#define PAR std::execution::seq
#else
#define PAR std::execution::par
#endif
#include <execution>

using Vector = std::vector<int>;
inline constexpr int size = 1500;

// These are in host_helpers.cpp, which is built both ways.
int peek_with_fences(const int* place);
int peek_without_fences(const int* place);
void add_with_fences(Vector& values, int amount);
void add_without_fences(Vector& values, void (*add)(Vector&, int));
void run_case(int seed, void (*code)(Vector&, Vector&, Vector&));

inline unsigned long noted = 0;
inline void note(long value) { noted = noted * 31 + static_cast<unsigned long>(value); }

// Not through assembly or a volatile, which would be a fence.
inline int no_offset = 0;
template <class T>
T hidden(T value) {
  return no_offset == 0 ? value : T();
}

[[gnu::noinline]] inline void add(Vector& values, int amount) {
  std::for_each(PAR, values.begin(), values.end(), [=](int& value) { value = value % 10'007 + amount; });
}

[[gnu::noinline]] inline void add_raw(int* values) {
  std::for_each(PAR, values, values + size, [](int& value) { value += 3; });
}

[[gnu::noinline]] inline void shout(std::string& text) {
  std::for_each(PAR, text.begin(), text.end(), [](char& letter) { ++letter; });
}

// It probably has the address of the last block that was freed.
[[gnu::noinline]] inline int fresh_block() {
  auto* block = static_cast<int*>(std::calloc(size, sizeof(int)));
  const int found = peek_without_fences(block + size / 2);
  std::free(block);
  return found;
}

inline void through_pipe(const int* from, int* to) {
  int ends[2];
  if (pipe(ends) != 0 || write(ends[1], from, sizeof *from) < 0 || read(ends[0], to, sizeof *to) < 0)
    std::abort();
  close(ends[0]), close(ends[1]);
}

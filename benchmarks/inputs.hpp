// Inputs that are the same in every build and unknown to every compiler.
#pragma once

#include <cstdint>
#include <random>
#include <vector>

template <class T>
T at_run_time(T value) {
  const volatile T hidden = value;
  return hidden;
}

// Uniform in [low, high). The generator is a cheap one, as inputs run to hundreds of megabytes.
template <class T>
std::vector<T> random_vector(std::size_t size, double low, double high, std::uint64_t seed = 1) {
  std::linear_congruential_engine<std::uint64_t, 6364136223846793005U, 1442695040888963407U, 0> bits(seed);
  std::vector<T> values(size);
  for (T& value : values) value = T(low + (high - low) * 0x1p-53 * double(std::int64_t(bits() >> 11)));
  return values;
}

struct Record {
  std::uint32_t key;
  std::uint32_t position;
};

inline bool operator==(Record a, Record b) { return a.key == b.key && a.position == b.position; }

// Some keys repeat, so a sort that is not stable shows.
inline std::vector<Record> random_records(std::size_t size) {
  std::vector<Record> records;
  records.reserve(size);
  for (const std::uint32_t key : random_vector<std::uint32_t>(size, 0, 0x1p32)) {
    const bool repeats = key % 16 == 0 && !records.empty();
    records.push_back(
        {repeats ? records[key / 16 % records.size()].key : key, std::uint32_t(records.size())});
  }
  return records;
}

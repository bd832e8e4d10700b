// Callees that are fixed while the program runs, but that no compiler can see.
#include <functional>
#include <memory>

#include "../contender.hpp"

namespace callees {

struct Transfer {
  virtual ~Transfer() = default;
  virtual float apply(float x) const = 0;
};

struct Gain : Transfer {
  float gain = at_run_time(1.25F);
  float apply(float x) const override { return gain * x; }
};

struct SoftClip : Transfer {
  float apply(float x) const override { return x - x * x * x / 3; }
};

struct Rectify : Transfer {
  float apply(float x) const override { return x < 0 ? 0 : x; }
};

std::unique_ptr<Transfer> make_transfer(int kind) {
  if (kind == 0) return std::make_unique<Gain>();
  if (kind == 1) return std::make_unique<SoftClip>();
  return std::make_unique<Rectify>();
}

float ease(float x) { return x * x * (3 - 2 * x); }

}  // namespace callees

CASE(function_pointer) {
  time_transform(state, random_vector<float>(within_cache, 0, 1), within_cache,
                 [function = at_run_time(&callees::ease)](float x) { return function(x); });
}

CASE(virtual_call) {
  const auto transfer = callees::make_transfer(at_run_time(1));
  time_transform(state, random_vector<float>(within_cache, -1, 1), within_cache,
                 [&](float x) { return transfer->apply(x); });
}

CASE(function_list) {
  std::vector<std::function<float(float)>> stages;
  for (const float offset : random_vector<float>(at_run_time(2), -1, 1)) {
    stages.emplace_back([offset](float x) { return x + offset; });
    stages.emplace_back([](float x) { return 0.5F * x * x; });
  }
  time_transform(state, random_vector<float>(within_cache, -1, 1), within_cache, [&](float x) {
    for (const auto& stage : stages) x = stage(x);
    return x;
  });
}

CASE(mixed_objects) {
  std::vector<std::unique_ptr<callees::Transfer>> objects;
  for (const int kind : random_vector<int>(within_cache / 4, 0, 3))
    objects.push_back(callees::make_transfer(kind));
  time_transform(state, objects, objects.size(),
                 [x = at_run_time(0.5F)](const auto& object) { return object->apply(x); });
}

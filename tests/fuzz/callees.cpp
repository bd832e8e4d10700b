// What generated lambdas reach through pointers.
#include "tests/fuzz/world.hpp"

namespace fuzz {
namespace {

struct Scaled : Shape {
  explicit Scaled(u32 factor) : factor(factor) {}
  u32 of(u32 x) const override { return x * factor; }
  u32 factor;
};

struct Shifted : Shape {
  u32 of(u32 x) const override { return (x >> 3) + global; }
};

const Scaled thrice(3), tenfold(10);
const Shifted shifted;
constexpr const Shape* shapes[] = {&thrice, &tenfold, &shifted};

constexpr u32 (*callees[])(u32, u32) = {mix, [](u32 x, u32 y) { return x / (y | 1); },
                                        [](u32 x, u32 y) { return x > y ? x - y : global; }};

constexpr void (*actions[])(u32*, u32) = {
    [](u32* place, u32 x) { *place = x; }, [](u32* place, u32 x) { *place += x; },
    [](u32* place, u32 x) { place[1] = *place ^ x; }, [](u32*, u32 x) { global = global * 3 + x; }};

std::function<u32(u32)> adding(u32 term) {
  return [term](u32 x) { return x + term; };
}

const std::function<u32(u32)> wrapped[] = {adding(1), adding(9), [](u32 x) { return ~x; }};

}  // namespace

void choose_callees(World& world, const std::function<u64(const char*)>& seed_of) {
  world.callee = callees[seed_of("callee") % std::size(callees)];
  world.action = actions[seed_of("action") % std::size(actions)];
  world.wrapped = &wrapped[seed_of("wrapped") % std::size(wrapped)];
  world.shape = shapes[seed_of("shape") % std::size(shapes)];
  for (u64 seed = seed_of("shapes"); const Shape*& shape : world.shapes) {
    shape = shapes[seed % std::size(shapes)];
    seed /= std::size(shapes);
  }
}

}  // namespace fuzz

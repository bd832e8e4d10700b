// What a `critical_vector` costs beside a `std::vector`.
#include <lambdajit/lambdajit.hpp>
#include <optional>

#include "pair.hpp"

namespace {

void compare(const char* name, std::size_t count, auto update) {
  std::optional<lambdajit::critical_vector<double>> critical;  // Only on our side, as it affects all calls.
  std::vector<double> plain(count, 1);
  const auto ours = [&] {
    if (!critical) critical.emplace(count, 1);
    lambdajit::for_each(*critical, update);
  };
  libraries::compare(name, "`std::vector`",
                     {.ours = ours,
                      .theirs = [&] { lambdajit::for_each(plain, update); },
                      .digest = [&] { return critical ? critical->load(count - 1) : plain.back(); }});
}

}  // namespace

int main() {
  libraries::start_table();
  compare("`critical_vector`, bound by memory", 16'000'000, [](double& x) { x = x / 16 + 1; });
  compare("`critical_vector`, bound by arithmetic", 1'000'000, [](double& x) {
    for (int k = 0; k < 50; ++k) x = x / 2 + 1 / x;
  });
}

#include <lambdajit/decisions.hpp>

#include "sections.hpp"
#include "table.hpp"
#include "trial.hpp"

bool print_choice_of_device(const Case& given) {
  using lambdajit::device, lambdajit::jit_mode;
  gpu::start();
  print_heading({"n", "cpu", "cuda", "auto", "auto/best", "auto chose"});
  Solution* const ours = with_lambdajit.*given.solution;
  Attempts attempt;
  for (int n = 1 << 10; n <= (gpu::is_simulated() ? given.small_size : given.full_size); n *= 8) {
    Trial trial(given.inputs(n), ours);
    const auto time = [&](device where, jit_mode jit) {
      const lambdajit::scope given_device({.device = where, .jit = jit});
      return attempt(given.name + ", n = " + std::to_string(n), [&] { return trial.in_host_memory(ours); });
    };
    const Time cpu = time(device::cpu, jit_mode::always);
    const Time cuda = time(device::cuda, jit_mode::always);
    const Time automatic = time(device::automatic, jit_mode::automatic);
    const lambdajit::scope recording({.record = true});  // That would have slowed the timed calls.
    trial.once_in_host_memory(ours);
    print_row({std::to_string(n), milliseconds(cpu), milliseconds(cuda), milliseconds(automatic),
               ratio(automatic, std::min(cpu, cuda)),
               std::array{"", "serial", "cpu", "cuda"}[int(lambdajit::last_decision().value().device)]});
  }
  return attempt.went_well;
}

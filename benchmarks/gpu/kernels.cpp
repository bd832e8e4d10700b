#include <dlfcn.h>

#include <lambdajit/decisions.hpp>

#include "sections.hpp"
#include "table.hpp"
#include "trial.hpp"

namespace {

// A peer that did not build has been reported already.
Contender peer_in(const std::filesystem::path& library) {
  if (!exists(library)) return {};
  void* loaded = dlopen(library.c_str(), RTLD_NOW);
  const void* peer = loaded != nullptr ? dlsym(loaded, "peer") : nullptr;
  if (peer == nullptr) throw std::runtime_error(dlerror());
  return *static_cast<const Contender*>(peer);
}

}  // namespace

void print_kernel_heading() {
  print_heading({"case", "n", "ours", "CUB", "by hand", "CUB/ours", "by hand/ours", "ours with copies",
                 "best peer with copies"});
}

bool print_kernel_row(const Case& given, const std::filesystem::path& peers) {
  gpu::start();
  const int n = gpu::is_simulated() ? given.small_size : given.full_size;
  Trial trial(given.inputs(n), with_lambdajit.*given.solution);
  const lambdajit::scope forced({.device = lambdajit::device::cuda, .jit = lambdajit::jit_mode::always});
  // With the device forced, the only warning is that a call ran elsewhere.
  static std::string strayed;
  lambdajit::set_log_handler([](lambdajit::log_level level, std::string_view text) {
    if (level == lambdajit::log_level::warning) strayed = text;
  });

  Attempts attempt;
  const auto time = [&](const char* who, const Contender& contender,
                        double (Trial::*way)(Solution*)) -> Time {
    if (contender.*given.solution == nullptr) return std::nullopt;
    return attempt(given.name + ", " + who, [&] {
      const double taken = (trial.*way)(contender.*given.solution);
      if (!strayed.empty()) throw std::runtime_error(std::exchange(strayed, {}));
      return taken;
    });
  };
  const Contender cub = peer_in(peers / "cub.so"), hand = peer_in(peers / "by_hand.so");
  const Time ours = time("ours", with_lambdajit, &Trial::in_gpu_memory);
  const Time ours_with_copies = time("ours with copies", with_lambdajit, &Trial::in_host_memory);
  const Time by_cub = time("CUB", cub, &Trial::in_gpu_memory);
  const Time by_hand = time("by hand", hand, &Trial::in_gpu_memory);
  const bool cub_is_best = by_cub && (!by_hand || by_cub < by_hand);
  print_row({given.name, std::to_string(n), milliseconds(ours), milliseconds(by_cub), milliseconds(by_hand),
             ratio(by_cub, ours), ratio(by_hand, ours), milliseconds(ours_with_copies),
             milliseconds(time("a peer with copies", cub_is_best ? cub : hand, &Trial::with_copies))});
  return attempt.went_well;
}

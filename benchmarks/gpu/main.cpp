// gpu_benchmarks [PEERS]: prints the GPU tables as Markdown. PEERS is the library that build-peers makes.
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <lambdajit/decisions.hpp>
#include <optional>

#include "trial.hpp"

namespace {

using lambdajit::device;
using Time = std::optional<double>;

std::string printed(const char* format, double number) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), format, number);
  return text.data();
}

std::string milliseconds(Time time) { return time ? printed("%.4g", *time * 1e3) : "-"; }
std::string ratio(Time time, Time base) { return time && base ? printed("%.2fx", *time / *base) : "-"; }

std::string row(const std::vector<std::string>& cells) {
  std::string text = "|";
  for (const std::string& cell : cells) text += " " + cell + " |";
  return text + "\n";
}

std::string heading(const std::string& title, const std::vector<std::string>& columns) {
  return "\n### " + title + "\n\n" + row(columns) + row(std::vector<std::string>(columns.size(), "---:"));
}

// Of one more call, made with the decision recorded, which would slow the timed ones.
lambdajit::decision decision_in(const std::function<void()>& call) {
  const lambdajit::scope recording({.record = true});
  call();
  return lambdajit::last_decision().value();
}

class Report {
 public:
  explicit Report(const char* peers_path) : device_name_(gpu::start()), is_small_(gpu::is_simulated()) {
    if (peers_path == nullptr) return;
    void* peers = dlopen(peers_path, RTLD_NOW);
    if (peers == nullptr) throw std::runtime_error(dlerror());
    for (auto [peer, name] : {std::pair(&hand_, "by_hand"), std::pair(&thrust_, "with_thrust")}) {
      const void* found = dlsym(peers, name);
      if (found == nullptr) throw std::runtime_error(dlerror());
      *peer = *static_cast<const Contender*>(found);
    }
  }

  bool print() {
    std::printf("Device: %s. Times are in milliseconds.%s\n", device_name_.c_str(),
                is_small_ ? " **They are times of the simulator, and say nothing about a GPU.**" : "");
    const std::vector<std::string> columns{"case",         "n",          "ours", "by hand", "Thrust",
                                           "by hand/ours", "Thrust/ours"};
    resident_ =
        heading("Kernel time: data in GPU memory, from the call until the result is complete", columns);
    copied_ = heading("With copies: data in ordinary host memory", columns);
    for (const Case& next : all_cases()) compare(next);
    std::printf("%s%s", resident_.c_str(), copied_.c_str());
    for (const Case& next : all_cases()) {
      if (next.name == "triad" || next.name == "option_price") print_choice_of_device(next);
    }
    std::printf("\n%s",
                failures_.empty() ? "Every result agreed with sequential code.\n" : failures_.c_str());
    return failures_.empty();
  }

 private:
  double seconds() const { return is_small_ ? 0 : 0.2; }

  // One contender's failure leaves the other figures worth having.
  Time attempt(const std::string& what, const std::function<double()>& measure) {
    try {
      return measure();
    } catch (const std::exception& error) {
      failures_ += "- FAILED: " + what + ": " + error.what() + "\n";
      return std::nullopt;
    }
  }

  void compare(const Case& given) {
    const int n = is_small_ ? given.small_size : given.full_size;
    Solution* const ours = with_lambdajit.*given.solution;
    Trial trial(given.inputs(n), ours, seconds());
    const lambdajit::scope forced({.device = device::cuda, .jit = lambdajit::jit_mode::always});
    using Way = double (Trial::*)(Solution*);
    const auto time = [&](const char* who, Solution* solution, Way way) -> Time {
      if (solution == nullptr) return std::nullopt;
      return attempt(given.name + ", " + who, [&] {
        const double taken = (trial.*way)(solution);
        if (!strayed_.empty()) throw std::runtime_error(std::exchange(strayed_, {}));
        return taken;
      });
    };
    const auto line = [&](Way our_way, Way peers_way) {
      const Time us = time("ours", ours, our_way), hand = time("by hand", hand_.*given.solution, peers_way),
                 thrust = time("Thrust", thrust_.*given.solution, peers_way);
      return row({given.name, std::to_string(n), milliseconds(us), milliseconds(hand), milliseconds(thrust),
                  ratio(hand, us), ratio(thrust, us)});
    };
    // With the device forced, the only warning is that a call ran elsewhere.
    lambdajit::set_log_handler([&](lambdajit::log_level level, std::string_view text) {
      if (level == lambdajit::log_level::warning) strayed_ = text;
    });
    resident_ += line(&Trial::in_gpu_memory, &Trial::in_gpu_memory);
    copied_ += line(&Trial::in_host_memory, &Trial::with_copies);
    lambdajit::set_log_handler({});
  }

  void print_choice_of_device(const Case& given) {
    std::string table = heading("Choice of device for " + given.name + ", with data in host memory",
                                {"n", "cpu", "cuda", "auto", "auto/best", "auto chose"});
    Solution* const ours = with_lambdajit.*given.solution;
    std::optional<int> changes_at;
    for (int n = 256; n <= (is_small_ ? given.small_size : given.full_size); n *= 4) {
      Trial trial(given.inputs(n), ours, seconds());
      const auto time = [&](device where, lambdajit::jit_mode jit) {
        const lambdajit::scope given_device({.device = where, .jit = jit});
        return attempt(given.name + ", n = " + std::to_string(n), [&] { return trial.in_host_memory(ours); });
      };
      const Time cpu = time(device::cpu, lambdajit::jit_mode::always);
      const Time cuda = time(device::cuda, lambdajit::jit_mode::always);
      const Time automatic = time(device::automatic, lambdajit::jit_mode::automatic);
      const device chosen = decision_in([&] { trial.once_in_host_memory(ours); }).device;
      if (chosen == device::cuda && !changes_at) changes_at = n;
      table +=
          row({std::to_string(n), milliseconds(cpu), milliseconds(cuda), milliseconds(automatic),
               ratio(automatic, std::min(cpu, cuda)), std::array{"", "serial", "cpu", "cuda"}[int(chosen)]});
    }
    const std::string verdict =
        changes_at ? "moves to the GPU at n = " + std::to_string(*changes_at) : "stays on the CPU";
    std::printf("%s\n`auto` %s.\n", table.c_str(), verdict.c_str());
  }

  std::string device_name_;
  bool is_small_;  // The simulator is an interpreter.
  Contender hand_{}, thrust_{};
  std::string resident_, copied_, failures_, strayed_;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 2) throw std::runtime_error("usage: gpu_benchmarks [PEERS]");
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  return Report(argv[1]).print() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "gpu_benchmarks: %s\n", error.what());
  return 1;
}

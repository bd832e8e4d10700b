// Asks the trace how a call ran, so that a benchmark can tell whether it timed what it meant to.
#pragma once

#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <lambdajit/options.hpp>
#include <string>

struct Decision {
  std::string device;
  std::string code;
};

// Of the last algorithm call that `call` makes.
template <class Call>
Decision decision_of(Call call) {
  // The runtime opens each path once, so every question needs its own.
  const std::string name = "lambdajit-" + std::to_string(getpid()) + "-" +
                           std::to_string(std::chrono::steady_clock::now().time_since_epoch().count());
  const std::filesystem::path path = std::filesystem::temp_directory_path() / name;
  {
    const lambdajit::scope traced({.trace = path});
    call();
  }
  std::string event;
  std::ifstream trace(path);
  for (std::string line; std::getline(trace, line);) {
    if (line.find(R"("cat":"call")") != std::string::npos) event = line;
  }
  std::filesystem::remove(path);

  const auto field = [&](const std::string& key) {
    const std::string lead = '"' + key + "\":\"";
    const std::string rest = event.substr(event.find(lead)).substr(lead.size());
    return rest.substr(0, rest.find('"'));
  };
  return {field("device"), field("code")};
}

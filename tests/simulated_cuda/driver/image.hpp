// The "cubin" of the simulated linker: a header with a checksum and the device's capability, then the
// PTX sources. It is one C string, because cuModuleLoadData is not told a size.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include "error.hpp"

namespace simulated_cuda {

inline constexpr std::string_view image_magic = "\177SIMULATED CUBIN ";
inline constexpr size_t hash_digits = 16;
inline constexpr char source_separator = '\f';

inline std::string content_hash(std::string_view text) {
  unsigned long long hash = 0xCBF29CE484222325;  // FNV-1a.
  for (const unsigned char c : text) hash = (hash ^ c) * 0x100000001B3;
  char digits[hash_digits + 1];
  std::snprintf(digits, sizeof digits, "%016llx", hash);
  return digits;
}

inline std::string wrap_image(const std::vector<std::string>& sources, int capability) {
  std::string body = " sm_" + std::to_string(capability);
  for (const std::string& source : sources) body.append(1, source_separator).append(source);
  return std::string(image_magic) + content_hash(body) + body;
}

// Returns the PTX sources of an image, which may also be plain PTX.
inline std::vector<std::string> unwrap_image(std::string_view image, int capability) {
  if (!image.starts_with(image_magic)) {
    require(image.find(".version") != std::string_view::npos, invalid_image);
    return {std::string(image)};
  }
  image.remove_prefix(image_magic.size());
  require(image.size() > hash_digits && image.starts_with(content_hash(image.substr(hash_digits))),
          invalid_image);
  image.remove_prefix(hash_digits);
  size_t end = image.find(source_separator);
  require(image.substr(0, end) == " sm_" + std::to_string(capability), no_binary_for_gpu);
  std::vector<std::string> sources;
  while (end != std::string_view::npos) {
    image.remove_prefix(end + 1);
    end = image.find(source_separator);
    sources.emplace_back(image.substr(0, end));
  }
  return sources;
}

// Renamed into place, so that tests running side by side never see half a file.
inline void save_ptx(const std::string& source, const std::string& directory) {
  if (directory.empty()) return;
  const std::string path = directory + "/" + content_hash(source) + ".ptx";
  const std::string temporary = path + "." + std::to_string(getpid());
  mkdir(directory.c_str(), 0777);
  std::FILE* file = std::fopen(temporary.c_str(), "w");
  const bool written = file != nullptr && std::fputs(source.c_str(), file) >= 0;
  const bool closed = file != nullptr && std::fclose(file) == 0;
  if (!written || !closed || std::rename(temporary.c_str(), path.c_str()) != 0) {
    std::fprintf(stderr, "simulated CUDA: cannot write %s\n", path.c_str());
  }
}

}  // namespace simulated_cuda

#include "picture.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>
#include <iterator>
#include <stdexcept>

namespace {

constexpr int longest_side = 16384;

int header_number(std::istream& file) {
  for (std::string comment; (file >> std::ws).peek() == '#';) std::getline(file, comment);
  int number = 0;
  file >> number;
  return number;
}

}  // namespace

Picture read_ppm(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path + ": " + std::strerror(errno));
  if (file.get() != 'P' || file.get() != '6')
    throw std::runtime_error(path + " is not a binary PPM (P6) file");
  Picture picture{header_number(file), header_number(file)};
  if (std::min(picture.width, picture.height) < 1 || std::max(picture.width, picture.height) > longest_side) {
    throw std::runtime_error(path + ": width and height must be from 1 to " + std::to_string(longest_side));
  }
  if (header_number(file) != 255) throw std::runtime_error(path + ": only 8-bit samples are supported");
  file.ignore();

  std::vector<unsigned char> bytes(std::size_t(picture.width) * picture.height * Picture::channels);
  if (!file.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes))) {
    throw std::runtime_error(path + " ends before its last pixel");
  }
  picture.samples.assign(bytes.begin(), bytes.end());
  return picture;
}

void write_ppm(const Picture& picture, const std::string& path) {
  std::ofstream file(path, std::ios::binary);
  file << "P6\n" << picture.width << ' ' << picture.height << "\n255\n";
  std::ranges::transform(picture.samples, std::ostreambuf_iterator(file),
                         [](float sample) { return char(std::lround(std::clamp(sample, 0.0F, 255.0F))); });
  if (!file.flush()) throw std::runtime_error("cannot write " + path + ": " + std::strerror(errno));
}

Picture test_picture() {
  Picture picture{1920, 1080};
  for (int y = 0; y < picture.height; ++y) {
    for (int x = 0; x < picture.width; ++x) {
      const float radius = std::hypotf(x - 0.5F * picture.width, y - 0.5F * picture.height);
      const float light = std::cos(radius * radius / 2000) > 0 ? 255 : 60;
      picture.samples.insert(picture.samples.end(),
                             {light * x / picture.width, light * y / picture.height, 0.7F * light});
    }
  }
  return picture;
}

Picture window(const Picture& picture, int left, int top, int width, int height) {
  Picture part{width, height};
  for (int y = top; y < top + height; ++y) {
    for (int x = left; x < left + width; ++x) {
      const int pixel =
          std::clamp(y, 0, picture.height - 1) * picture.width + std::clamp(x, 0, picture.width - 1);
      std::copy_n(&picture.samples[pixel * Picture::channels], Picture::channels,
                  std::back_inserter(part.samples));
    }
  }
  return part;
}

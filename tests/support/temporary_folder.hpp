#pragma once

#include <string>
#include <vector>

namespace lambdajit::test {

// A private folder that goes away with this object.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

std::string read_file(const std::string& path);
void write_file(const std::string& path, const std::string& contents);  // Makes the folders too.
std::vector<std::string> files_in(const std::string& folder);  // Sorted paths; none if it is missing.

}  // namespace lambdajit::test

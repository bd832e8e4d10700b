// Runs every algorithm on integers, and holds docs/algorithms.md to how each ran.
#include <map>
#include <set>
#include <sstream>

#include "tests/algorithms/like_library.hpp"
#include "tests/support/traced_test.hpp"

namespace lambdajit::test {
namespace {

class Table : public TracedTest {
 protected:
  enum Column { par_on_cpu = 2, par_on_gpu, no_policy };

  // By algorithm.
  static std::map<std::string, std::string> documented(Column column) {
    std::map<std::string, std::string> found;
    std::istringstream page(read_file(ALGORITHMS_PAGE));
    for (std::string line; std::getline(page, line);) {
      const std::vector<std::string> cells = split(line, '|');
      if (cells.size() != no_policy + 1 || !line.starts_with("| `")) continue;
      const std::vector<std::string> words = split(cells[1], '`');
      const std::string& cell = cells[column];
      for (std::size_t k = 1; k < words.size(); k += 2)
        found[words[k]] = cell.substr(1, cell.find_last_not_of(" *"));
    }
    return found;
  }

  static std::string word_for(const Event& call, Column column) {
    if (column == par_on_gpu) return call.device == "cuda" ? "yes" : "no";
    return call.device == "serial" ? "in order" : call.code == "jit" ? "JIT" : "oneTBB";
  }

  void check(Column column, const options& given, std::initializer_list<std::size_t> sizes) {
    std::map<std::string, std::string> unseen = documented(column);
    std::set<std::string> seen;
    for (const auto& overload : every_overload<Ranges<Integers>>()) {
      const bool with_par = column != no_policy;
      const bool exists = !with_par || overload.with_par != nullptr;
      Events events;
      for (const std::size_t count : sizes) {
        if (exists) events = observe(given, [&] { expect_like_library(overload, with_par, count); });
      }
      if (exists) {
        ASSERT_EQ(events.count("call"), 1) << overload.name << events;
        EXPECT_TRUE(events.last_call().site.ends_with("every_algorithm.hpp:" + std::to_string(overload.line)))
            << events;
        EXPECT_NE(events.last_call().reason, "") << events;
      }
      if (!seen.insert(overload.name).second) continue;
      EXPECT_EQ(exists ? word_for(events.last_call(), column) : "-", unseen[overload.name])
          << overload.name << events;
      unseen.erase(overload.name);
    }
    for (const auto& entry : unseen) ADD_FAILURE() << entry.first << " is documented but not tested";
  }

 private:
  static std::vector<std::string> split(const std::string& text, char separator) {
    std::vector<std::string> parts;
    std::istringstream stream(text);
    for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
    return parts;
  }
};

TEST_F(Table, WithParOnTheCpu) { check(par_on_cpu, jit_on_cpu(), {0, 1, 2, 17, 1000, 9001}); }

TEST_F(Table, WithParOnTheGpu) {
  check(par_on_gpu, {.device = device::cuda, .jit = jit_mode::always}, {0, 1, 33, 1500});
}

TEST_F(Table, WithNoPolicy) { check(no_policy, jit_on_cpu(), {0, 1, 2, 17, 1000, 9001}); }

}  // namespace
}  // namespace lambdajit::test

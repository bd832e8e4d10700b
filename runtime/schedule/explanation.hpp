// Why a call ran as it did. Of all that can be said, the weightiest is the reason, and the rest is details.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace lambdajit {

class Explanation {
 public:
  enum Weight : std::uint8_t {
    aside,
    placement,
    gpu_choice,  // There is a GPU, which was not worth using.
    fusion,      // In a region that the user has written.
    hindrance,   // Keeps faster code or the GPU from it, however long the program runs.
    obstacle,    // Keeps it in order.
    refusal,     // Keeps it off the device that was forced.
  };

  Explanation() = default;
  Explanation(Weight weight, std::string sentence) { add(weight, std::move(sentence)); }

  // Among equals, the first counts. An empty sentence adds nothing.
  void add(Weight weight, std::string sentence);
  void add(const Explanation& more);

  bool empty() const { return sentences_.empty(); }
  std::string reason() const;
  std::string details() const;

 private:
  struct Sentence {
    Weight weight;
    std::string text;
  };

  const Sentence* weightiest() const;

  std::vector<Sentence> sentences_;
};

}  // namespace lambdajit

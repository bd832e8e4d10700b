#include "runtime/schedule/explanation.hpp"

#include <algorithm>

namespace lambdajit {

void Explanation::add(Weight weight, std::string sentence) {
  if (!sentence.empty()) sentences_.push_back({weight, std::move(sentence)});
}

void Explanation::add(const Explanation& more) {
  sentences_.insert(sentences_.end(), more.sentences_.begin(), more.sentences_.end());
}

const Explanation::Sentence* Explanation::weightiest() const {
  return empty() ? nullptr : &*std::ranges::max_element(sentences_, {}, &Sentence::weight);
}

std::string Explanation::reason() const { return empty() ? "" : weightiest()->text; }

std::string Explanation::details() const {
  const Sentence* const reason = weightiest();
  std::string details;
  for (const Sentence& sentence : sentences_) {
    if (&sentence != reason) details += (details.empty() ? "" : "; ") + sentence.text;
  }
  return details;
}

}  // namespace lambdajit

// Cuts PTX into words (names, numbers and dotted opcodes), strings and single punctuation marks.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "error.hpp"

namespace simulated_cuda {

[[noreturn]] inline void reject(std::string_view problem, std::string_view subject) {
  throw Error{invalid_ptx, std::string(problem).append(" '").append(subject).append("'")};
}

// The position of `word` in a list separated by spaces, or -1.
inline int word_index(std::string_view list, std::string_view word) {
  for (int index = 0; !list.empty(); ++index) {
    const size_t length = std::min(list.find(' '), list.size());
    if (list.substr(0, length) == word) return index;
    list.remove_prefix(std::min(length + 1, list.size()));
  }
  return -1;
}

inline bool is_one_of(std::string_view word, std::string_view list) { return word_index(list, word) >= 0; }
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

class Tokens {
 public:
  explicit Tokens(std::string_view text) : text_(text) { next(); }

  bool at_end() const { return current_.empty(); }
  std::string_view peek() const { return current_; }

  std::string_view next() {
    previous_ = current_;
    skip_blanks();
    const size_t start = position_;
    if (position_ < text_.size()) scan();
    current_ = text_.substr(start, position_ - start);
    return previous_;
  }

  bool accept(std::string_view token) {
    if (current_ != token) return false;
    next();
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) reject("expected '" + std::string(token) + "' before", current_);
  }

  std::string_view word() {
    if (at_end() || !in_word(current_[0])) reject("syntax error near", current_);
    return next();
  }

  // For the debug directives, which have no semicolon.
  void skip_line() {
    position_ = std::min(text_.find('\n', current_.data() - text_.data()), text_.size());
    next();
  }

  void skip_past(std::string_view token) {
    while (!at_end() && current_ != token) next();
    expect(token);
  }

  long line() const { return 1 + std::ranges::count(text_.substr(0, previous_.data() - text_.data()), '\n'); }

 private:
  static bool in_word(char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' ||
           c == '%' || c == '.';
  }

  bool ahead(std::string_view prefix) const { return text_.substr(position_).starts_with(prefix); }

  void move_past(std::string_view end) {
    const size_t found = text_.find(end, position_ + 1);
    position_ = found == std::string_view::npos ? text_.size() : found + end.size();
  }

  void skip_blanks() {
    while (position_ < text_.size()) {
      if (static_cast<unsigned char>(text_[position_]) <= ' ') {
        ++position_;
      } else if (ahead("//") || ahead("/*")) {
        move_past(ahead("//") ? "\n" : "*/");
      } else {
        break;
      }
    }
  }

  void scan() {
    if (ahead("\"")) {
      move_past("\"");
    } else if (in_word(text_[position_++])) {
      while (position_ < text_.size() && (in_word(text_[position_]) || ahead("::"))) {
        position_ += text_[position_] == ':' ? 2 : 1;
      }
    }
  }

  std::string_view text_;
  std::string_view current_ = text_.substr(0, 0);
  std::string_view previous_;
  size_t position_ = 0;
};

}  // namespace simulated_cuda

// A range whose elements are computed from those of another, or looked up by them.
#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "detail/adaptor.hpp"
#include "detail/projections.hpp"

namespace lambdajit {
namespace detail {

// An iterator must be assignable and have a default, and a lambda need not.
template <class Function>
struct assignable {
  assignable() = default;
  assignable(Function given) : function(std::move(given)) {}
  assignable(const assignable&) = default;
  ~assignable() = default;
  assignable& operator=(const assignable& other) {
    if (this != &other)
      other.function ? static_cast<void>(function.emplace(*other.function)) : function.reset();
    return *this;
  }

  mutable std::optional<Function> function;
};

}  // namespace detail

template <class It, class Function>
class transform_iterator : public detail::adaptor<transform_iterator<It, Function>> {
 public:
  using iterator_category = detail::weakest_category<It>;
  using reference = detail::lasting_result<Function&, detail::reference_t<It>>;
  using value_type = std::remove_cv_t<std::remove_reference_t<reference>>;

  transform_iterator() = default;
  transform_iterator(It it, Function function) : it_(std::move(it)), held_(std::move(function)) {}

  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): only an iterator that was given nothing has none.
  reference operator*() const { return std::invoke(*held_.function, *It(it_)); }
  const It& base() const { return it_; }

 private:
  friend detail::adaptor<transform_iterator>;
  template <class Step>
  void move(Step step) {
    step(it_);
  }

  It it_;
  detail::assignable<Function> held_;
};

// Element i is `elements[indices[i]]`.
template <class Elements, class Indices>
class permutation_iterator : public detail::adaptor<permutation_iterator<Elements, Indices>> {
 public:
  using iterator_category = detail::weakest_category<Indices>;
  using reference = detail::reference_t<Elements>;
  using value_type = detail::value_t<Elements>;

  permutation_iterator() = default;
  permutation_iterator(Elements elements, Indices indices)
      : elements_(std::move(elements)), indices_(std::move(indices)) {}

  reference operator*() const {
    return *detail::advanced(elements_, static_cast<std::int64_t>(*Indices(indices_)));
  }
  const Indices& base() const { return indices_; }

 private:
  friend detail::adaptor<permutation_iterator>;
  template <class Step>
  void move(Step step) {
    step(indices_);
  }

  Elements elements_;
  Indices indices_;
};

template <class It, class Function>
transform_iterator<It, Function> make_transform_iterator(It it, Function function) {
  return {std::move(it), std::move(function)};
}

template <class Elements, class Indices>
permutation_iterator<Elements, Indices> make_permutation_iterator(Elements elements, Indices indices) {
  return {std::move(elements), std::move(indices)};
}

}  // namespace lambdajit

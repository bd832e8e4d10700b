// Several ranges as one range of tuples.
#pragma once

#include <tuple>
#include <utility>

#include "detail/adaptor.hpp"

namespace lambdajit {

// Assigning to it, or swapping it, reaches the elements.
template <class... References>
class zip_reference : public std::tuple<References...> {
  using tuple = std::tuple<References...>;
  using indices = std::index_sequence_for<References...>;

 public:
  using tuple::tuple;
  zip_reference(const zip_reference&) = default;
  zip_reference(zip_reference&&) = default;  // NOLINT(performance-noexcept-move-constructor): as its tuple's.
  ~zip_reference() = default;

  template <class... T, std::enable_if_t<(std::is_convertible_v<T&, References> && ...), int> = 0>
  zip_reference(std::tuple<T...>& values) : tuple(std::make_from_tuple<tuple>(values)) {}

  // NOLINTBEGIN(misc-unconventional-assign-operator,bugprone-unhandled-self-assignment): it stands for
  // references.
  const zip_reference& operator=(const zip_reference& other) const { return assign(other, indices{}); }
  template <class... T, std::enable_if_t<sizeof...(T) == sizeof...(References), int> = 0>
  const zip_reference& operator=(const std::tuple<T...>& other) const {
    return assign(other, indices{});
  }
  template <class... T, std::enable_if_t<sizeof...(T) == sizeof...(References), int> = 0>
  const zip_reference& operator=(std::tuple<T...>&& other) const {
    return assign(std::move(other), indices{});
  }
  // NOLINTEND(misc-unconventional-assign-operator,bugprone-unhandled-self-assignment)

  // NOLINTBEGIN(performance-noexcept-swap): the elements' own may throw.
  friend void swap(const zip_reference& a, const zip_reference& b) { a.swap_each(b, indices{}); }
  // Variables would otherwise find the swap for any type.
  friend void swap(zip_reference& a, zip_reference& b) { a.swap_each(b, indices{}); }
  // NOLINTEND(performance-noexcept-swap)

 private:
  template <class Other, std::size_t... K>
  const zip_reference& assign(Other&& other, std::index_sequence<K...>) const {
    auto& self = const_cast<zip_reference&>(*this);
    // NOLINTNEXTLINE(bugprone-use-after-move): each part moves once.
    (static_cast<void>(std::get<K>(self) = std::get<K>(std::forward<Other>(other))), ...);
    return *this;
  }
  template <std::size_t... K>
  void swap_each(const zip_reference& other, std::index_sequence<K...>) const {
    using std::swap;
    (swap(std::get<K>(const_cast<zip_reference&>(*this)), std::get<K>(const_cast<zip_reference&>(other))),
     ...);
  }
};

template <class... Its>
class zip_iterator : public detail::adaptor<zip_iterator<Its...>> {
  template <class Reference>
  using moved_from =
      std::conditional_t<std::is_reference_v<Reference>, std::remove_reference_t<Reference>&&, Reference>;

 public:
  using iterator_category = detail::weakest_category<Its...>;
  using value_type = std::tuple<detail::value_t<Its>...>;
  using reference = zip_reference<detail::reference_t<Its>...>;

  zip_iterator() = default;
  explicit zip_iterator(std::tuple<Its...> iterators) : iterators_(std::move(iterators)) {}

  reference operator*() const {
    return std::apply([](Its... its) { return reference(*its...); }, iterators_);
  }
  const std::tuple<Its...>& get_iterator_tuple() const { return iterators_; }
  const auto& base() const { return std::get<0>(iterators_); }

  friend auto iter_move(const zip_iterator& zipped) {
    return std::apply(
        [](Its... its) { return zip_reference<moved_from<detail::reference_t<Its>>...>(std::move(*its)...); },
        zipped.iterators_);
  }
  // NOLINTNEXTLINE(performance-noexcept-swap)
  friend void iter_swap(const zip_iterator& a, const zip_iterator& b) { swap(*a, *b); }

 private:
  friend detail::adaptor<zip_iterator>;
  template <class Step>
  void move(Step step) {
    std::apply([&](Its&... its) { (step(its), ...); }, iterators_);
  }

  std::tuple<Its...> iterators_;
};

template <class... Its>
zip_iterator<Its...> make_zip_iterator(std::tuple<Its...> iterators) {
  return zip_iterator<Its...>(std::move(iterators));
}

template <class... Its>
zip_iterator<Its...> make_zip_iterator(Its... iterators) {
  return zip_iterator<Its...>(std::tuple<Its...>(std::move(iterators)...));
}

}  // namespace lambdajit

// NOLINTBEGIN(bugprone-std-namespace-modification): these are meant to be specialised.
template <class... References>
struct std::tuple_size<lambdajit::zip_reference<References...>> : std::tuple_size<std::tuple<References...>> {
};
template <std::size_t K, class... References>
struct std::tuple_element<K, lambdajit::zip_reference<References...>>
    : std::tuple_element<K, std::tuple<References...>> {};

#ifdef __cpp_lib_concepts
// The algorithms of std::ranges ask for these.
template <class... A, class... B, template <class> class AsA, template <class> class AsB>
struct std::basic_common_reference<lambdajit::zip_reference<A...>, lambdajit::zip_reference<B...>, AsA, AsB> {
  using type = lambdajit::zip_reference<std::common_reference_t<A, B>...>;
};
template <class... A, class... B, template <class> class AsA, template <class> class AsB>
struct std::basic_common_reference<lambdajit::zip_reference<A...>, std::tuple<B...>, AsA, AsB> {
  using type = lambdajit::zip_reference<std::common_reference_t<A, AsB<B>>...>;
};
template <class... A, class... B, template <class> class AsA, template <class> class AsB>
struct std::basic_common_reference<std::tuple<A...>, lambdajit::zip_reference<B...>, AsA, AsB> {
  using type = lambdajit::zip_reference<std::common_reference_t<AsA<A>, B>...>;
};
#endif
// NOLINTEND(bugprone-std-namespace-modification)

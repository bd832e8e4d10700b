#pragma once

#include <type_traits>

namespace lambdajit::detail {

// A value that an algorithm takes by reference. A scalar is copied, so that no store can alias it.
template <class T>
using held_value = std::conditional_t<std::is_scalar_v<T>, T, const T&>;

}  // namespace lambdajit::detail

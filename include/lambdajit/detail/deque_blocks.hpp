// A deque's elements lie in blocks. With a block as the step, the proof has one pointer to look at for each.
#pragma once

#include "../counting_iterator.hpp"
#include "callables.hpp"
#include "map.hpp"

namespace lambdajit::detail {

template <class It>
struct visits_block {
  decltype(It::_M_node) blocks;
  std::int64_t begin, end;  // From the start of the first block.

  template <class Function>
  void operator()(Function& function, std::int64_t block) const {
    const auto size = static_cast<std::int64_t>(It::_S_buffer_size());
    const typename It::pointer elements = blocks[block];
    const std::int64_t from = begin - block * size, to = end - block * size;
    // Either loop shows the proof that it stays in its block.
    if (from <= 0 && to >= size) {
      for (std::int64_t k = 0; k < size; ++k) static_cast<void>(function(elements[k]));
      return;
    }
    for (std::int64_t k = 0; k < size && k < to; ++k) {
      if (k >= from) static_cast<void>(function(elements[k]));
    }
  }
};

template <class Context, class It, class Function>
Function for_each_in_blocks(Context context, It first, std::int64_t count, Function function) {
  const std::int64_t begin = first._M_cur - first._M_first;
  const auto size = static_cast<std::int64_t>(It::_S_buffer_size());
  auto visit =
      wrap<reference_t<It>>(std::move(function), visits_block<It>{first._M_node, begin, begin + count});
  map_kernel<counting_iterator<std::int64_t>, none, none, decltype(visit)> kernel{
      counting_iterator<std::int64_t>(0), {}, {}, std::move(visit)};
  launch(context, kernel, count, count != 0 ? (begin + count - 1) / size + 1 : 0);
  return std::move(kernel.function.function);
}

}  // namespace lambdajit::detail

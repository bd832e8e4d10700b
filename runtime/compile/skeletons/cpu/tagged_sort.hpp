// Sorts the values with a word of their key beside them, so that it is computed, or fetched, only once.
//
// The key of a text is seven of its bytes at a time, and how many are left. That it is the comparator's order
// is only a guess, so the comparator has the last word before the range is touched.
#pragma once

#include "../merge_pass.hpp"
#include "ties.hpp"

extern "C" const Index is_text;

template <class Key>
class TaggedSort {
 public:
  explicit TaggedSort(const WholeCall& call) : call_(call), elements_(elements_of(call)) {}

  // `ties` means that the comparator has another order than the text.
  Ending run() {
    const Index count = call_.count;
    if (is_text != 0 && !find_direction()) return Ending::ties;
    const Index size = round_up(count * Records::size(), 64);
    records_ = call_.allocate(call_, 2 * size + (call_.threads > 1 ? RadixSort<Records>::counts_size : 0));
    if (records_ == nullptr) return Ending::no_memory;
    spare_ = records_ + size, counts_ = spare_ + size;
    for_each(0, count, call_.threads, [](const Elements& elements, Index k, char* record) {
      char* value = LOCAL_VALUES(1);
      elements.call(load, k, value);
      copy(record + sizeof(Key), value);
    });
    if (!sort(0, count, 0, call_.threads)) return Ending::not_a_number;
    if (is_text != 0 && !agrees_with_comparator()) return Ending::ties;
    for_each(0, count, call_.threads, [](const Elements& elements, Index k, char* record) {
      char* value = LOCAL_VALUES(1);
      copy(value, record + sizeof(Key));
      elements.call(store, k, value);
    });
    return Ending::done;
  }

 private:
  using Records = TaggedValues<Key>;
  static constexpr Index piece = 8192, text_bytes = 7, deepest_word = 32;

  char* at(Index k) const { return records_ + k * Records::size(); }
  char* value_at(Index k) const { return at(k) + sizeof(Key); }

  template <class Visit>
  void for_each(Index begin, Index end, int threads, Visit visit) const {
    const auto on_piece = [&](Index, Index from, Index to) {
      const Elements elements = OWN_SLOTS(elements_);
      char* const records = records_;
#pragma clang loop unroll(disable) vectorize(disable)
      for (Index k = begin + from; k < begin + to; ++k) visit(elements, k, records + k * Records::size());
    };
    threads == 1 ? on_piece(0, 0, end - begin) : in_pieces(call_, threads, end - begin, piece, on_piece);
  }

  struct Text {
    const unsigned char* bytes;
    Word length;
  };

  static Text text_of(const Elements& elements, const char* value) {
    Text text;
    char* own = LOCAL_VALUES(1);
    copy(own, value);
    elements.call(key, 0, &text, own);
    return text;
  }

  // A value is mostly a pointer to the string, which has one to its bytes.
  static void prefetch_text(const Elements& elements, const char* record, Index records_left) {
    constexpr Index distance = 12;
    if (is_text == 0 || records_left <= 2 * distance) return;
    const void* string = nullptr;
    __builtin_memcpy(static_cast<void*>(&string), record + 2 * distance * Records::size() + sizeof(Key),
                     smaller(value_size, 8));
    __builtin_prefetch(string);
    __builtin_prefetch(text_of(elements, record + distance * Records::size() + sizeof(Key)).bytes);
  }

  static Word word_of_text(const Elements& elements, const char* value, Index word) {
    const Text text = text_of(elements, value);
    const unsigned char* bytes = text.bytes + word * text_bytes;
    const Word left = text.length - word * text_bytes;
    if (left == 0) return 0;
    if (left < 4)
      return Word{bytes[0]} << 56 | Word{bytes[left / 2]} << (56 - left / 2 * 8) |
             Word{bytes[left - 1]} << (64 - 8 * left) | left;
    const auto four_from = [&](Word place) {
      unsigned number = 0;
      __builtin_memcpy(&number, bytes + place, 4);
      return Word{__builtin_bswap32(number)} << (32 - 8 * place);
    };
    return four_from(0) | four_from((left < text_bytes ? left : text_bytes) - 4) | (left < 8 ? left : 8);
  }

  bool goes_before(const char* a, const char* b) const {
    char* pair = LOCAL_VALUES(2);
    copy(pair, a), copy(pair + value_size, b);
    bool answer = false;
    elements_.call(step, 0, &answer, pair);
    return answer;
  }

  // False if a few pairs show already that the guess is wrong.
  [[gnu::noinline]] bool find_direction() {
    char* pair = LOCAL_VALUES(2);
    Index votes[2] = {};
#pragma clang loop unroll(disable)
    for (Index k = 0; k < 32; ++k) {
      elements_.call(load, k * call_.count / 64, pair);
      elements_.call(load, (63 - k) * call_.count / 64, pair + value_size);
      const Word a = word_of_text(elements_, pair, 0), b = word_of_text(elements_, pair + value_size, 0);
      if (a != b) ++votes[goes_before(pair, pair + value_size) == (a < b) ? 0 : 1];
    }
    flip_ = votes[1] != 0 ? ~Word{0} : 0;
    return votes[0] == 0 || votes[1] == 0;
  }

  [[gnu::noinline]] bool sort(Index begin, Index end, Index word, int threads) const {
    for_each(begin, end, threads, [word, end, flip = flip_](const Elements& elements, Index k, char* record) {
      prefetch_text(elements, record, end - k);
      const char* value = record + sizeof(Key);
      const Key tag =
          Key(is_text != 0 ? word_of_text(elements, value, word) ^ flip : elements.key_of(value, word));
      __builtin_memcpy(record, &tag, sizeof tag);
    });
    if (!RadixSort<Records>(call_, counts_)
             .sort(at(begin), spare_ + begin * Records::size(), end - begin, false, threads))
      return false;
    if (is_text == 0 && word + 1 == key_words) return true;
    for_each_tie<Records>(call_, at(begin), end - begin, word, threads, [&](Index from, Index to, int team) {
      const Word left = (Records::key_of(elements_, at(begin + from), 0) ^ flip_) & 0xff;
      if (is_text == 0 || (left > text_bytes && word < deepest_word)) {
        sort(begin + from, begin + to, word + 1, team);
      } else {
        sort_by_comparator(begin + from, begin + to);
      }
    });
    return true;
  }

  // A merge sort, for what the text leaves open.
  [[gnu::noinline]] void sort_by_comparator(Index begin, Index end) const {
    Index sorted = begin + 1;
    while (sorted < end && !goes_before(value_at(sorted), value_at(sorted - 1))) ++sorted;
    if (sorted == end) return;
    const Index middle = (begin + end) / 2;
    if (middle - begin > 1) sort_by_comparator(begin, middle);
    if (end - middle > 1) sort_by_comparator(middle, end);
    char* left = static_cast<char*>(
        __builtin_memcpy(spare_ + begin * Records::size(), at(begin), (middle - begin) * Records::size()));
    for (Index out = begin, right = middle; out < right; ++out) {
      const bool takes_right = right < end && goes_before(value_at(right), left + sizeof(Key));
      Records::move(at(out), takes_right ? at(right++) : exchange(left, left + Records::size()));
    }
  }

  // Values that tie in the comparator must also have tied as texts, or they may have lost their order.
  [[gnu::noinline]] bool agrees_with_comparator() const {
    bool agrees = true;
    for_each(1, call_.count, call_.threads, [&](const Elements& elements, Index k, char* record) {
      prefetch_text(elements, record, call_.count - k);
      if (goes_before(value_at(k - 1), value_at(k))) return;
      bool ties = !goes_before(value_at(k), value_at(k - 1));
      for (Index word = 0; ties && word <= deepest_word; ++word) {
        const Word own = word_of_text(elements, value_at(k), word);
        ties = own == word_of_text(elements, value_at(k - 1), word);
        if ((own & 0xff) <= text_bytes) break;
      }
      if (!ties) __atomic_store_n(&agrees, false, __ATOMIC_RELAXED);
    });
    return agrees;
  }

  const WholeCall& call_;
  const Elements elements_;
  char *records_ = nullptr, *spare_ = nullptr, *counts_ = nullptr;
  Word flip_ = 0;
};

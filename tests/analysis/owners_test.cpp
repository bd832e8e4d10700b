// Steps that use the storage of containers, and sorts whose ties are looked at. None has a policy.
#include <cmath>
#include <deque>
#include <memory>

#include "lambdajit/algorithms/sort.hpp"
#include "tests/analysis/proof_test.hpp"

namespace lambdajit::test {
namespace {

class Owners : public ProofTest {
 protected:
  Owners() {
    for (int i = 0; i < n; ++i) {
      rows.emplace_back(in.begin() + i, in.begin() + i + 1 + index[i] % 9);
      names.emplace_back(index[i] % 30 + 1, char('a' + i % 26));
    }
  }

  // Gives whether threads shared the call, after a pass. Assignment keeps each container's storage.
  template <class Function>
  bool is_shared(Function step) {
    const auto before = std::tuple(rows, names, out);
    std::for_each(CountingIterator(0), CountingIterator(n), step);
    const auto expected = std::tuple(rows, names, out);
    std::tie(rows, names, out) = before;
    const Event call = observe(jit_on_cpu(), [&] {
                         lambdajit::for_each(CountingIterator(0), CountingIterator(n), step);
                       }).last_call();
    EXPECT_TRUE(std::tie(rows, names, out) == expected) << call;
    return call.device == "cpu" && call.why.starts_with("a pass over the pointers");
  }

  std::vector<std::vector<int>> rows;
  std::vector<std::string> names;
};

TEST_F(Owners, EachStepMayWriteItsOwnRowOrString) {
  EXPECT_TRUE(is_shared([&](int i) {
    for (int& value : rows[i]) value += int(rows[i].size());
  }));
  EXPECT_TRUE(is_shared([&](int i) {
    for (char& letter : names[i]) letter = char(letter - 'a' + 'A');
  }));
  const std::vector<std::vector<int>> source = rows;
  EXPECT_TRUE(is_shared([&](int i) {
    const std::vector<int>& from = source[i];
    std::vector<int>& to = rows[i];
    for (std::size_t k = 0; k < from.size(); ++k) out[i] = to[k] = from[k] * 3;
  }));
}

TEST_F(Owners, ANeighboursRowIsNotItsOwn) {
  rows.push_back({1});
  EXPECT_FALSE(is_shared([&](int i) {
    for (const int value : rows[i]) rows[i + 1][0] ^= value;
  }));
  EXPECT_FALSE(is_shared([&](int i) {
    for (int& value : rows[i / 2]) value = value / 2 + i;
  }));
  EXPECT_FALSE(is_shared([&](int i) {
    for (int& value : rows[index[i]]) value = value / 2 + i;
  }));
}

TEST_F(Owners, AnotherPointerMayLeadIntoTheStorage) {
  const auto add = [&](const int* extra) {
    return [this, extra](int i) {
      for (int& value : rows[i]) value += *extra % 5 + 7;
    };
  };
  EXPECT_TRUE(is_shared(add(&cell)));
  EXPECT_FALSE(is_shared(add(rows[n / 2].data())));

  const auto mark = [&](const char* letter) {
    return [this, letter](int i) {
      for (char& each : names[i]) each = char(each ^ (*letter & 3) ^ 1);
    };
  };
  names[n / 2] = std::string("ab");
  EXPECT_TRUE(is_shared(mark("x")));
  EXPECT_FALSE(is_shared(mark(names[n / 2].data())));
}

TEST_F(Owners, TheOutputMayBeOneOfTheRows) {
  const auto sum_into = [&](int* sums) {
    return [this, sums](int i) {
      int sum = 0;
      for (const int value : rows[i]) sum ^= value;
      sums[i] = sum;
    };
  };
  rows[n / 2].resize(n);
  EXPECT_TRUE(is_shared(sum_into(out.data())));
  EXPECT_FALSE(is_shared(sum_into(rows[n / 2].data())));
}

TEST_F(Owners, OnlyAUniquePointerOwnsItsTarget) {
  struct Entity {
    int health, hits;
  };
  std::vector<std::unique_ptr<Entity>> owned;
  std::vector<Entity*> borrowed;
  for (int i = 0; i < n; ++i) {
    owned.push_back(std::make_unique<Entity>(Entity{i, 0}));
    borrowed.push_back(owned[i / 2].get());
  }
  const auto hit = [](const auto& entity) { entity->health /= 2, ++entity->hits; };
  EXPECT_EQ(
      observe(jit_on_cpu(), [&] { lambdajit::for_each(owned.begin(), owned.end(), hit); }).last_call().device,
      "cpu");
  EXPECT_EQ(observe(jit_on_cpu(), [&] { lambdajit::for_each(borrowed.begin(), borrowed.end(), hit); })
                .last_call()
                .device,
            "serial");
  for (int i = 0; i < n; ++i) {
    EXPECT_EQ(owned[i]->hits, i < n / 2 ? 3 : 1);
    EXPECT_EQ(owned[i]->health, i < n / 2 ? i / 8 : i / 2);
  }
}

TEST_F(Owners, BarePointersAreComparedOneByOne) {
  std::vector<int*> targets(n), sources(n);
  const auto point = [&](auto place) {
    for (int i = 0; i < n; ++i) targets[i] = &out[place(i)], sources[i] = &in[i];
  };
  const int width = 2 + index[0] / 100;
  const auto step = [&, width](int i) {
    int* target = targets[i];
    const int* source = sources[i];
    for (int k = 0; k < width; ++k) target[k] = target[k] / 2 + source[k];
  };
  point([](int i) { return 2 * i; });
  EXPECT_TRUE(is_shared(step));
  point([](int i) { return i * 7 % n * 3; });
  EXPECT_TRUE(is_shared(step));
  sources[5] = targets[5];
  EXPECT_TRUE(is_shared(step));
  sources[5] = targets[900] - 1;
  EXPECT_FALSE(is_shared(step));
  point([](int i) { return 2 * i - (i == 700 ? 1 : 0); });
  EXPECT_FALSE(is_shared(step));
  point([](int i) { return i == n - 1 ? 0 : 2 * i; });
  EXPECT_FALSE(is_shared(step));
}

TEST_F(Owners, ADequeGoesBlockByBlock) {
  std::deque<int> queue(in.begin(), in.end());
  for (int k = 0; k < 77; ++k) queue.push_front(k);
  const auto run = [&](const int* extra) {
    const auto step = [extra](int& value) { value = value / 3 + *extra; };
    const std::vector<int> before(queue.begin(), queue.end());
    std::for_each(queue.begin() + 3, queue.end() - 5, step);
    const std::deque<int> expected = queue;
    std::ranges::copy(before, queue.begin());
    const Event call = observe(jit_on_cpu(), [&] {
                         lambdajit::for_each(queue.begin() + 3, queue.end() - 5, step);
                       }).last_call();
    EXPECT_TRUE(queue == expected) << call;
    EXPECT_EQ(call.n, std::ssize(queue) - 8);
    return call.device;
  };
  EXPECT_EQ(run(&cell), "cpu");
  EXPECT_EQ(run(&queue[2000]), "serial");
}

class Ties : public TracedTest {
 protected:
  struct Row {
    float key;
    int id;
  };

  Event sort(std::vector<Row> rows) {
    const auto by_key = [](const Row& a, const Row& b) { return a.key < b.key; };
    std::vector<Row> expected = rows;
    std::sort(expected.begin(), expected.end(), by_key);
    Event call =
        observe(jit_on_cpu(), [&] { lambdajit::sort(rows.begin(), rows.end(), by_key); }).last_call();
    EXPECT_TRUE(std::ranges::equal(rows, expected, {}, &Row::id, &Row::id)) << call;
    return call;
  }

  static std::vector<Row> distinct_rows(int count) {
    std::vector<Row> rows(count);
    for (int i = 0; i < count; ++i) rows[i] = {float(i * 7919L % count), i};
    return rows;
  }
};

TEST_F(Ties, ASortIsSharedOnlyIfItHasOneResult) {
  for (const int count : {1009, 100'003}) {
    std::vector<Row> rows = distinct_rows(count);
    EXPECT_EQ(sort(rows).device, "cpu");
    rows[count - 1] = rows[5];
    EXPECT_EQ(sort(rows).device, "cpu");
    rows[count - 2].key = -0.0F;  // The first has the other zero.
    EXPECT_NE(sort(rows).why.find("different elements that tie"), std::string::npos);
  }
}

TEST_F(Ties, APointerToAMemberIsAKey) {
  std::vector<Row> rows = distinct_rows(20'011);
  const Events events = observe(jit_on_cpu(), [&] { lambdajit::sort(rows, {}, &Row::key); });
  EXPECT_NE(events.last_call().why.find("JIT code for the comparator's key"), std::string::npos) << events;
  for (int i = 0; i < int(rows.size()); ++i) ASSERT_EQ(rows[i].key, float(i));
}

}  // namespace
}  // namespace lambdajit::test

// Runs each generated case with `std::` and then on every device and in every mode, and compares all memory.
// Prints a line of JSON for each case.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <limits>
#include <map>
#include <sstream>
#include <string>

#include "lambdajit/decisions.hpp"
#include "tests/fuzz/world.hpp"

namespace fuzz {

u32 global = 0;

namespace {

using lambdajit::device;
using lambdajit::jit_mode;
using lambdajit::math_mode;

// Each member of the world has its own seed, so that two worlds can differ in one thing, as a guard must see.
using Seeds = std::map<std::string, u64>;

class Random {
 public:
  explicit Random(u64 seed) : state_(seed) {}
  u64 next() {
    u64 z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    return z ^ (z >> 31);
  }
  int between(int low, int high) { return low + int(next() % u64(high - low + 1)); }
  template <class T>
  T one_of(std::initializer_list<T> values) {
    return values.begin()[next() % values.size()];
  }

 private:
  u64 state_;
};

template <class T>
T special(Random& random) {
  using Limits = std::numeric_limits<T>;
  return random.one_of<T>(
      {0, -T(0), 1, -1, 2, 0.5, T(0.1), Limits::infinity(), Limits::quiet_NaN(), Limits::denorm_min()});
}

template <class T>
void fill(std::vector<T>& values, std::size_t size, Random random) {
  values.resize(size);
  const int style = random.between(0, 3);
  for (T& value : values) {
    const u64 bits = random.next();
    if constexpr (std::is_integral_v<T>) {
      value = T(style == 0 ? bits % 16 : style == 1 ? bits % 1000 : bits);
    } else {
      value = style == 0 && bits % 16 == 0 ? special<T>(random) : T(int(bits >> 40) - (1 << 23)) / T(7777);
    }
  }
}

template <class T>
bool same(const std::vector<T>& a, const std::vector<T>& b) {
  const auto same_value = [](const T& x, const T& y) {
    return std::memcmp(&x, &y, sizeof x) == 0 || (std::isnan(x) && std::isnan(y));  // NOLINT: bits are meant.
  };
  return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), a.size() * sizeof(T)) == 0 ||
                                  std::ranges::equal(a, b, same_value));
}

// Five zones for each type, and one more element at the start for the cells.
struct Memory {
  std::vector<u32> words;
  std::vector<u64> longs;
  std::vector<float> floats;
  std::vector<double> doubles;
  std::vector<u8> bytes;
  std::vector<u32> vector;
  std::vector<double> results;

  const char* difference(const Memory& other) const {
    if (!same(results, other.results)) return "a result";
    if (!same(words, other.words) || !same(longs, other.longs) || !same(bytes, other.bytes))
      return "an integer";
    if (!same(floats, other.floats) || !same(doubles, other.doubles)) return "a floating-point number";
    return same(vector, other.vector) ? nullptr : "the vector";
  }
};

// A line of the log, since a region's calls are decided after they have returned.
struct Decision {
  std::string line;
  bool has(const char* text) const { return line.find(text) != std::string::npos; }
  bool is_parallel() const {
    return (has(" cpu jit ") || has(" cpu built ") || has(" cpu aot ") || has(" cuda jit ")) &&
           !has("n=0 ") && !has("n=1 ");
  }
  bool is_in_any_order() const {
    return is_parallel() && !has("ran in order") &&
           (has("proven independent") || has("vouches") || has("a pass over"));
  }
};

const std::map<std::string, const char*> remedies{
    {"with_tables", "its own table"},          {"with_ordered_writes", "are applied in order"},
    {"with_appends", "is collected"},          {"running_ahead", "no earlier one has thrown"},
    {"with_loose_reads", "is checked"},        {"with_owners", "a pass over"},
    {"with_tie_checks", "a sorted copy shows"}};

// Of one run.
struct Calls {
  std::vector<Decision> decisions;
  const std::vector<Decision>* to_reverse = nullptr;
} calls;

class Trial {
 public:
  explicit Trial(const Case& tried) : case_(tried), random_(u64(tried.seed) << 20), zone_(3 * tried.reach) {
    std::string names = tried.names;
    for (char* name = std::strtok(names.data(), " "); name != nullptr; name = std::strtok(nullptr, " ")) {
      seeds_[name];
    }
    in_parallel_.resize(tried.lambdas);
  }

  bool run(bool has_gpu, bool compiles) {
    const bool is_large = case_.most_elements > 1000;
    for (int round = 0; round < (is_large ? 2 : 12); ++round) {
      if (round % 6 == 0) fill_memory();
      change_everything();
      // A lambda's first call starts in order, and proves only the steps that are left. The second proves
      // all.
      for (int attempt = 0; attempt < 2; ++attempt) {
        const char* code = round % 3 == 1 ? "code=aot" : "code=built";
        compare("threads", {.device = device::cpu, .jit = jit_mode::off, .schedule = code});
        play_backwards();
        if (got_.difference(expected_) == nullptr) break;
      }
      judge("backwards");
    }
    compare("defaults", {});
    if (compiles) counts_["compiled_lambdas"] = case_.lambdas;
    // Compiling takes nearly all the time, so the cases take turns at the other devices.
    for (int round = 0; compiles && round < (case_.seed % 16 == 2 ? 3 : 2); ++round) {
      compare("jit", {.device = round < 2 ? device::cpu : device::serial, .jit = jit_mode::always});
      if (round == 0 && has_gpu && !case_.uses_maths_library && (case_.has_region || case_.seed % 12 == 0)) {
        compare("cuda", {.device = device::cuda, .jit = jit_mode::always});
      }
      std::next(seeds_.begin(), random_.between(0, int(seeds_.size()) - 1))->second = random_.next();
    }
    // Only the overlap changes, from none to in place to shifted, as the guards on aliasing and order must
    // see.
    for (const Overlap overlap : {Overlap::apart, Overlap::same, Overlap::behind, Overlap::ahead}) {
      overlap_ = overlap;
      if (compiles && (seeds_.contains("twin") || seeds_.contains("cell")))
        compare("jit", {.device = device::cpu, .jit = jit_mode::always});
    }
    std::printf(R"({"seed": %d, "lambdas": %d, "parallel_lambdas": %d)", case_.seed, case_.lambdas,
                int(std::ranges::count(in_parallel_, 1)));
    for (const auto& [name, count] : counts_) std::printf(R"(, "%s": %d)", name.c_str(), count);
    std::printf(", \"failure\": \"%s\"}\n", failure_.c_str());
    std::fflush(stdout);
    return failure_.empty();
  }

 private:
  enum class Overlap : std::uint8_t { apart, same, behind, ahead, any };

  bool uses_any(char letter) const {
    return std::ranges::any_of(seeds_, [&](const auto& seed) { return seed.first[0] == letter; });
  }

  void fill_memory() {
    const auto size = [&](bool is_used) { return std::size_t(is_used ? 1 + 5 * zone_ : 2); };
    fill(start_.words, size(true), Random(random_.next()));
    fill(start_.longs, size(uses_any('l')), Random(random_.next()));
    fill(start_.floats, size(case_.uses_floats), Random(random_.next()));
    fill(start_.doubles, size(uses_any('d')), Random(random_.next()));
    fill(start_.bytes, size(uses_any('b')), Random(random_.next()));
    fill(start_.vector, case_.most_elements + 64, Random(random_.next()));
  }

  void change_everything() {
    for (auto& [name, seed] : seeds_) seed = random_.next();
  }

  Random random_for(const std::string& name) const {
    const auto seed = seeds_.find(name);
    return Random(seed != seeds_.end() ? seed->second : 0);
  }

  // Where pointer `number` of a type points, in elements.
  int place(char letter, int number, int n) const {
    Random random = random_for(std::string{letter, char('0' + number)});
    const int zone = number < 3 && random.between(0, 2) == 0 ? random.between(0, 2) : number;
    const int shift = random.one_of({0, 0, 0, 1, -1, 2, -3, n, -n, n - 1, 1 - n, random.between(-n, n)});
    return 1 + zone * zone_ + zone_ / 2 + std::clamp(shift, -zone_ / 8, zone_ / 8);
  }

  template <class T>
  void point(std::initializer_list<T**> pointers, char letter, std::vector<T>& values, int n) const {
    for (int number = 0; T** pointer : pointers) {
      *pointer = values.size() > 2 ? values.data() + place(letter, number++, n) : nullptr;
    }
  }

  World world_over(Memory& memory) const {
    World w{};
    Random size = random_for("n");
    const int most = case_.most_elements;
    w.n = size.between(0, 15) == 0 ? size.between(0, 3) : size.between(most / 8, most);
    w.first = random_for("first").one_of({0, 0, 1, 3, 8});
    w.a = random_for("a").between(-3, 3);
    w.b = random_for("b").between(-3, 3);
    w.c = random_for("c").between(1, 8);
    w.m = random_for("m").between(1, 40);
    w.k = random_for("k").one_of({0, 1, w.n / 2, w.n, std::max(w.n - 1, 0), most});
    w.mask = (1 << random_for("mask").between(0, 6)) - 1;
    w.flag = random_for("flag").between(0, 1) == 1;
    Random word = random_for("s");
    w.s = word.one_of({0U, 1U, ~0U, 0x7fffffc0U, 0xffffffc0U, u32(word.next()), u32(word.next())});
    Random number = random_for("f");
    w.f = special<float>(number);
    number = random_for("g");
    w.g = special<double>(number);
    // One entry alone changes from one seed to the next, more often than not.
    Random table = random_for("table");
    w.table = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8};
    w.table.resize(table.one_of({1, 5, 5, 5, 5, 12}));
    w.table[table.next() % w.table.size()] = u32(table.next());
    Random weights = random_for("weights");
    w.weights = {0.25F, -1.5F, 0.1F, 3, 1, 0, 0.7F, -2};
    w.weights[weights.next() % 8] = special<float>(weights);

    point({&w.p0, &w.p1, &w.p2, &w.p3, &w.p4}, 'p', memory.words, w.n);
    point({&w.l0, &w.l1, &w.l2, &w.l3, &w.l4}, 'l', memory.longs, w.n);
    point({&w.f0, &w.f1, &w.f2, &w.f3, &w.f4}, 'f', memory.floats, w.n);
    point({&w.d0, &w.d1, &w.d2, &w.d3, &w.d4}, 'd', memory.doubles, w.n);
    point({&w.b0, &w.b1, &w.b2, &w.b3, &w.b4}, 'b', memory.bytes, w.n);
    for (int k = 0; u8** bytes : {&w.b0, &w.b1, &w.b2}) {
      *bytes = reinterpret_cast<u8*>(&memory.words[place('b', k, w.n)]) + random_for("b0").between(0, 3);
      ++k;
    }
    const auto word_for = [&](const char* name, u32* own) {
      Random random = random_for(name);
      return random.between(0, 3) != 0 ? own : random.one_of({w.p0, w.p0 + w.n / 2, w.p0 + w.n, &global});
    };
    w.cell = word_for("cell", memory.words.data());
    w.ref = word_for("ref", &memory.words[1]);
    choose_callees(w, [&](const char* name) { return random_for(name).next(); });
    w.twin = random_for("twin").one_of({w.p0, w.p0, w.p0, w.p0 + 1, w.p0 - 1, w.p4, w.p4});
    if (overlap_ != Overlap::any) {
      w.twin = std::array{w.p4, w.p0, w.p0 - 1, w.p0 + 1}[std::size_t(overlap_)];
      w.cell = std::array{memory.words.data(), w.ref, w.p0 + w.n / 2, w.p1 + w.n / 2}[std::size_t(overlap_)];
    }
    w.total = memory.longs.data();
    w.sum = memory.floats.data();
    return w;
  }

  void add_containers(World& w) const {
    w.appended.reserve(3 + w.k);
    w.appended.assign({1, 2, 3});
    w.peek = w.ref;
    Random pick = random_for("targets");
    const int odds = pick.one_of({3, w.n, 1 << 30, 1 << 30});
    const bool descends = pick.between(0, 1) == 0;
    for (int k = 0; k < w.n + 10 && seeds_.contains("targets"); ++k) {
      u32* hazard = pick.one_of({w.p0, w.p4}) + pick.between(0, w.n);
      w.targets.push_back(pick.between(0, odds) == 0 ? hazard : w.p4 + (descends ? w.n + 9 - k : k));
    }
    if (!seeds_.contains("rows") && !seeds_.contains("links")) return;
    Random random = random_for("rows");
    for (int k = 0; k < w.n + 10; ++k) w.rows.emplace_back(random.between(1, 4), u32(random.next()));
    if (random_for("peek").between(0, 1) == 0) w.peek = w.rows[w.n / 2].data();
    random = random_for("links");
    const int rarity = random.one_of({3, w.n, 1 << 30});
    for (int k = 0; k < w.n + 10; ++k) {
      const int place = random.between(0, w.n);
      const u32* hazard = random.between(0, 3) != 0 ? w.p0 + place : w.rows[place].data();
      w.links.push_back(random.between(0, rarity) == 0 ? hazard : &w.table[place % w.table.size()]);
    }
  }

  void play(Memory& memory, bool is_reference) const {
    memory = start_;
    World world = world_over(memory);
    world.is_reference = is_reference;
    world.vector.swap(memory.vector);
    bool found = random_for("found").between(0, 1) == 1;
    world.found = &found;
    global = u32(random_for("global").next());
    add_containers(world);
    try {
      case_.run(world);
    } catch (int thrown) {
      world.results.push_back(thrown + 0.5);
    }
    for (const std::vector<u32>& row : world.rows)
      world.results.insert(world.results.end(), row.begin(), row.end());
    world.results.insert(world.results.end(), world.appended.begin(), world.appended.end());
    world.results.push_back(double(world.appended.capacity()));
    world.results.push_back(global);
    world.results.push_back(int(found));
    world.vector.swap(memory.vector);
    memory.results = world.results;
  }

  std::string describe_world() {
    const World w = world_over(got_);
    std::ostringstream text;
    text << "n=" << w.n << " first=" << w.first << " a=" << w.a << " b=" << w.b << " c=" << w.c
         << " m=" << w.m << " k=" << w.k << " mask=" << w.mask << " s=" << w.s << " ref=p0+" << w.ref - w.p0
         << " cell=p0+" << w.cell - w.p0;
    for (const auto& [name, seed] : seeds_) {
      if (name.size() == 2) text << ' ' << name << '@' << place(name[0], name[1] - '0', w.n);
    }
    return text.str();
  }

  void judge(const std::string& mode) {
    const char* difference = got_.difference(expected_);
    if (difference == nullptr || !failure_.empty()) return;
    failure_ = mode + ": " + difference + " differs, with " + describe_world();
    for (const Decision& call : calls.decisions) failure_ += " | " + call.line;
    std::ranges::replace(failure_, '"', '\'');
  }

  void compare(const std::string& mode, lambdajit::options given) {
    play(expected_, true);
    given.threads = random_.between(2, 7);
    // With a policy, only exact maths promises the reference's bits.
    if (case_.uses_floats) given.math = math_mode::exact;
    if (!case_.uses_floats && case_.seed % 5 == 0) given.math = math_mode::relaxed;
    const lambdajit::scope scope(given);
    calls = {};
    play(got_, false);
    judge(mode);
    for (std::size_t k = 0; k < calls.decisions.size(); ++k) {
      const Decision& call = calls.decisions[k];
      const bool is_parallel = call.is_parallel() && (mode != "cuda" || call.has(" cuda jit "));
      ++counts_[mode + "_calls"];
      counts_[mode + "_parallel"] += int(is_parallel);
      if (is_parallel && k < in_parallel_.size()) in_parallel_[k] = 1;
      counts_["in_lanes"] += int(call.has("; one element per SIMD lane"));
      counts_["in_segments"] += int(call.has("row by row") || call.has("need no test of the index"));
      for (const auto& [name, words] : remedies) counts_[name] += int(call.has(words));
      counts_["fused"] += int(call.has("fused as call"));
      if (call.has("a bug in LambdaJIT") || call.has("LLVM gave up") || call.has("fusing failed")) {
        ++counts_["compiler_faults"];
        std::fprintf(stderr, "seed %d: %s\n", case_.seed, call.line.c_str());
      }
    }
  }

  // Threads rarely meet in a call this small, so a wrong proof would go unseen. Running backwards shows it.
  void play_backwards() {
    const std::vector<Decision> decisions = calls.decisions;
    const lambdajit::scope scope({.device = device::serial, .jit = jit_mode::off});
    calls = {.to_reverse = &decisions};
    play(got_, false);
    calls.decisions = decisions;
  }

  const Case& case_;
  Random random_;
  const int zone_;
  Seeds seeds_;
  Overlap overlap_ = Overlap::any;
  Memory start_, expected_, got_;
  std::map<std::string, int> counts_;
  std::vector<int> in_parallel_;
  std::string failure_;
};

}  // namespace
}  // namespace fuzz

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names.
extern "C" const char* __real_lambdajit_run(const lambdajit_call* call);

extern "C" const char* __wrap_lambdajit_run(const lambdajit_call* call) {
  auto& [decisions, to_reverse] = fuzz::calls;
  if (to_reverse == nullptr || call->part_of != nullptr || call->skeleton != lambdajit_map ||
      decisions.size() >= to_reverse->size() || !(*to_reverse)[decisions.size()].is_in_any_order()) {
    return __real_lambdajit_run(call);
  }
  for (std::int64_t i = call->steps; i > 0; --i) call->run(call->arguments, i - 1, i, nullptr, false);
  decisions.emplace_back();
  return nullptr;
}
// NOLINTEND(bugprone-reserved-identifier)

// cases [--cuda] [--quick] [--stop] [SEED]
int main(int count, char** given) {
  const std::vector<std::string> arguments(given + 1, given + count);
  const auto has = [&](const std::string& word) { return std::ranges::count(arguments, word) != 0; };
  const bool wants_all = arguments.empty() || arguments.back().starts_with("--");
  lambdajit::configure({.cache_size = 0, .log = lambdajit::log_mode::calls, .record = true});
  lambdajit::set_log_handler([](lambdajit::log_level level, std::string_view line) {
    if (level == lambdajit::log_level::info)
      fuzz::calls.decisions.push_back(
          {std::string(line) + "; " + lambdajit::last_decision().value().details});
  });
  bool all_agree = true;
  for (const fuzz::Case& each : fuzz::cases) {
    if (wants_all || has(std::to_string(each.seed)))
      all_agree = fuzz::Trial(each).run(has("--cuda"), !has("--quick") || each.seed % 2 == 0) && all_agree;
    if (!all_agree && has("--stop")) break;
  }
  return all_agree ? 0 : 1;
}

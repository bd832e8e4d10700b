// host SCENARIO: an unmodified program that does something unusual, and exits with 0 if it noticed no guest.
// It is built as with `--stdpar=all -DKernel=float`, a macro that the headers must survive.
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <fstream>
#include <map>
#include <numeric>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace {

thread_local char scratch[9 << 20];
std::atomic<int> allocations_elsewhere = 0;
const pthread_t main_thread = pthread_self();

void require(bool holds) {
  if (!holds) std::_Exit(1);
}

// Long enough to be analysed, shared between threads and compiled.
void work(int rounds = 12) noexcept {
  static unsigned divisor = 1009;
  for (int round = 0; round < rounds; ++round) {
    static unsigned values[1 << 21];
    std::fill(std::begin(values), std::end(values), 2026);
    std::transform(std::begin(values), std::end(values), values, [](unsigned v) { return v % divisor; });
    require(values[round] == 8);
  }
}

void on_thread(std::size_t stack_size, void (*run)(), bool is_cancelled = false) {
  static std::atomic<bool> may_start;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, sizeof scratch + stack_size);
  pthread_t thread;
  const auto body = [](void* code) -> void* {
    while (!may_start) sched_yield();
    reinterpret_cast<void (*)()>(code)();
    return nullptr;
  };
  require(pthread_create(&thread, &attributes, body, reinterpret_cast<void*>(run)) == 0);
  if (is_cancelled) pthread_cancel(thread);
  may_start = true;
  void* result = &thread;
  require(pthread_join(thread, &result) == 0 && result == nullptr);
}

constexpr int frame_size = 64 << 10;

[[gnu::noinline]] float read_from_depth(const float* place, int frames) {
  char frame[frame_size];
  static_cast<volatile char&>(frame[frames]) = 0;
  return (frames > 1 ? read_from_depth(place, frames - 1) : *place) +
         float(static_cast<volatile char&>(frame[frames]));
}

long resident_kilobytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

const std::map<std::string, void (*)()> scenarios{
    {"own_operator_new", [] { work(), require(allocations_elsewhere < 8); }},
    {"cancelled", [] { on_thread(1 << 20, [] { work(); }, true); }},
    {"small_stack", [] { on_thread(24 << 10, [] { work(2); }); }},
    {"deep_stack_while_calls_wait",
     [] {
       on_thread(2 << 20, [] {
         static std::vector<float> values(1 << 21, 1);
         std::transform(values.begin(), values.end(), values.begin(), [](float v) { return 2 * v; });
         require(read_from_depth(values.data(), ((2 << 20) - (32 << 10)) / frame_size) == 2);
       });
     }},
    {"large_frames",
     [] {
       std::vector<int> sizes(32, 5 << 20);
       std::transform(sizes.begin(), sizes.end(), sizes.begin(), [](int size) {
         char marks[5 << 20] = {};
         for (int k = 0; k < size; k += 1 + marks[k / 2] + k % 64) marks[k] = 1;
         return int(marks[0]);
       });
       require(sizes.back() == 1);
     }},
    {"no_room_for_threads",
     [] {
       rlimit limit{};
       require(!(std::ifstream("/proc/self/statm") >> limit.rlim_cur).fail());
       limit.rlim_cur = limit.rlim_max = limit.rlim_cur * 4096 + (14 << 20);
       require(setrlimit(RLIMIT_AS, &limit) == 0);
       work(3);
     }},
    {"waits_for_a_signal",
     [] {
       work();
       sigset_t signals;
       sigemptyset(&signals);
       sigaddset(&signals, SIGTERM);
       sigprocmask(SIG_BLOCK, &signals, nullptr);
       kill(getpid(), SIGTERM);
       usleep(20'000);
       int taken = 0;
       require(sigwait(&signals, &taken) == 0 && taken == SIGTERM);
     }},
    {"copies_in_a_handler",
     [] {
       static int from[100'000] = {7}, to[100'000];
       const std::size_t before = mallinfo2().uordblks;
       std::signal(SIGUSR1, [](int) { std::copy(std::begin(from), std::end(from), to); });
       std::raise(SIGUSR1);
       require(std::equal(std::begin(from), std::end(from), to) && mallinfo2().uordblks == before);
     }},
    {"closes_descriptors",
     [] {
       for (int round = 0; round < 20; ++round) {
         work(1);
         closefrom(3);
         const int own = open("/dev/null", O_WRONLY);
         usleep(10'000);
         require(write(own, "x", 1) == 1 && close(own) == 0);
       }
     }},
    {"forks_while_compiling",
     [] {
       for (int round = 0; round < 12; ++round) {
         work(1);
         if (fork() == 0) work(2), std::_Exit(0);
         int status = -1;
         require(wait(&status) > 0 && status == 0);
       }
     }},
    {"more_callers_than_cores",
     [] {
       const auto burst = [] {
         std::vector<std::jthread> callers;
         for (int k = 0; k < 8; ++k) {
           callers.emplace_back([] {
             std::vector<unsigned> values(100'000, 5);
             for (int call = 0; call < 3000; ++call)
               std::for_each(values.begin(), values.end(), [](unsigned& v) { v %= 77; });
           });
         }
       };
       burst(), burst();
       const long before = resident_kilobytes();
       burst(), burst();
       require(resident_kilobytes() - before < 4096);
     }},
    {"unusual_calls",
     [] {
       using It = std::vector<unsigned>::iterator;
       std::vector<unsigned> a(5), b(5);
       std::generate(a.begin(), a.end(), std::random_device{});
       std::mt19937 engine;
       std::generate<It, std::mt19937&>(a.begin(), a.end(), engine);
       std::generate<It, std::mt19937&>(b.begin(), b.end(), engine);
       require(a != b);
       const auto sort = &std::sort<It>;
       sort(a.begin(), a.end());
       require(std::is_sorted(a.begin(), a.end()));
       const std::vector<std::string> words{"one", "three"};
       std::exclusive_scan(words.begin(), words.end(), a.begin(), 0U,
                           [](auto sum, const auto& word) { return sum + word.size(); });
       require(a[1] == 3 && std::is_floating_point_v<Kernel>);
     }},
};

}  // namespace

// oneTBB calls this a few times as it starts, while the program waits.
void* operator new(std::size_t size) {
  if (pthread_equal(pthread_self(), main_thread) == 0) ++allocations_elsewhere;
  auto* bytes = static_cast<unsigned char*>(std::malloc(size));
  if (bytes == nullptr) throw std::bad_alloc();
  std::fill_n(bytes, size, 0xCD);
  return bytes;
}
void operator delete(void* bytes) noexcept { std::free(bytes); }
void operator delete(void* bytes, std::size_t) noexcept { std::free(bytes); }

int main(int count, char** arguments) {
  scratch[count] = 1;
  scenarios.at(arguments[1])();
  return scratch[2] - 1;
}

#include "runtime/schedule/site_memory.hpp"

#include <llvm/ADT/StringExtras.h>

#include <bit>

#include "runtime/base/bytes.hpp"
#include "runtime/base/process.hpp"

namespace lambdajit {
namespace {

// A site that has run for less is not worth a file. Writing one holds up a thread of the program, which adds
// up over many sites.
constexpr std::int64_t least_time = 8 * millisecond, least_time_among_many = 64 * millisecond;
constexpr std::size_t most_searches = 64;

}  // namespace

void SiteMemory::recall(const lambdajit_kernel& descriptor, const Settings& settings) {
  const std::scoped_lock lock(runtime_mutex());
  if (state != unasked) return;
  start([this, hash = llvm::toStringRef(llvm::ArrayRef(descriptor.hash)).str(), cache = settings.cache] {
    key_ = cache_key({"site", hash, processor_identity(), std::to_string(available_threads())});
    const std::string saved = cache.load(key_).value_or("");
    llvm::StringRef bytes = saved;
    std::int64_t longest = 0, unspent = 0;
    int abandoned = 0;
    bool gained_nothing = false, gained_on_gpu = false, led_region = false;
    if (!take_bytes(bytes, longest, unspent, abandoned, gained_nothing, gained_on_gpu, led_region))
      return ready;
    if (gained_on_gpu) gains_on_gpu = true;
    if (led_region) led_gainful_region = true;
    longest_run_ = longest;
    unspent_at_start_ += unspent;
    abandoned_ = abandoned;
    gained_nothing_ = gained_nothing && !has_gained_;
    const std::scoped_lock lock(runtime_mutex());
    std::uint64_t key = 0;
    for (std::string search; take_bytes(bytes, key, search);) searches_.emplace(key, search);
    return ready;
  });
}

bool SiteMemory::is_worth_saving() const {
  return time() >= (is_leading() ? least_time : least_time_among_many);
}

// Saved each time that it has doubled, so that the program's exit has nothing to do.
void SiteMemory::add_time(std::int64_t time, const Settings& settings) {
  const auto before = std::uint64_t(time_.fetch_add(time, std::memory_order_relaxed));
  if (std::bit_width(before / least_time) != std::bit_width((before + time) / least_time) &&
      is_worth_saving())
    save_later(settings);
}

void SiteMemory::note_compiling(const Settings& settings) {
  unspent_at_start_ = -time();
  ++abandoned_;
  save_now(settings);
}

void SiteMemory::note_compiled(const Settings& settings) {
  abandoned_ = 0;
  save_now(settings);
}

// One size or variant that gains outweighs the others.
void SiteMemory::note_whether_jit_gains(bool gains) {
  if (gains) has_gained_ = true;
  gained_nothing_ = !has_gained_;
}

std::string SiteMemory::search(std::uint64_t key) const {
  const std::scoped_lock lock(runtime_mutex());
  const auto found = searches_.find(key);
  return found != searches_.end() ? found->second : std::string();
}

void SiteMemory::keep_search(std::uint64_t key, std::string saved, const Settings& settings) {
  {
    const std::scoped_lock lock(runtime_mutex());
    if (searches_.size() == most_searches && !searches_.contains(key)) searches_.erase(searches_.begin());
    searches_[key] = std::move(saved);
  }
  if (settings.tune == tune_mode::full) return save_now(settings);  // The program may be about to end.
  if (is_worth_saving()) save_later(settings);
}

std::string SiteMemory::bytes() const {
  std::string bytes = to_bytes(longest_run(), unspent_time(), abandoned_.load(), gained_nothing_.load(),
                               gains_on_gpu.load(), led_gainful_region.load());
  const std::scoped_lock lock(runtime_mutex());
  for (const auto& [key, search] : searches_) append_bytes(bytes, key, search);
  return bytes;
}

void SiteMemory::save_now(const Settings& settings) const {
  if (state == ready) settings.cache.store(key_, bytes());
}

void SiteMemory::save_later(const Settings& settings) const try {
  if (state == unasked || settings.cache.size_limit == 0) return;
  const std::scoped_lock lock(runtime_mutex());
  run_in_background([this, settings] { save_now(settings); });
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): later runs can do without.
}

}  // namespace lambdajit

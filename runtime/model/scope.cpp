#include "runtime/model/scope.hpp"

#include <llvm/Support/FileSystem.h>
#include <unistd.h>

#include <atomic>
#include <forward_list>

#include "runtime/base/guest.hpp"
#include "runtime/base/process.hpp"
#include "runtime/base/trace.hpp"

int lambdajit_watchers = 0;
int lambdajit_trivial_watchers = 1;  // For the environment, until that has been read.

namespace lambdajit {
namespace {

struct Layer {
  SettingTexts texts;
  Settings settings;
  const Layer* below = nullptr;
};

// Another thread may still be reading a replaced layer, so none is freed.
constinit std::atomic<const Layer*> process_layer = nullptr;
constinit thread_local const Scope* scope_of_thread = nullptr;

void count_watcher(const Settings& settings, int change) {
  if (!settings.watches_every_call()) return;
  std::atomic_ref(lambdajit_watchers).fetch_add(change);
  std::atomic_ref(lambdajit_trivial_watchers).fetch_add(change);
}

constinit std::atomic<bool> environment_counts = true;

void stop_counting_environment() {
  if (environment_counts.exchange(false)) std::atomic_ref(lambdajit_trivial_watchers).fetch_sub(1);
}

SettingTexts overlaid(SettingTexts above, const SettingTexts& below) {
  above.insert(below.begin(), below.end());
  return above;
}

// A path counts from the folder that the program was in when it gave the path.
SettingTexts with_absolute_paths(SettingTexts texts) {
  for (auto& [name, text] : texts) {
    llvm::SmallString<128> path(llvm::StringRef(text).trim());
    if (is_path_setting(name) && !path.empty() && !llvm::sys::fs::make_absolute(path)) text = path.str();
  }
  return texts;
}

void open_files(Settings& settings) {
  const Uncancellable uncancellable;
  const auto fail = [&](const char* name, const std::string& path, std::error_code code) {
    settings.error = intern(std::string(name) + "=\"" + path + "\" cannot be written: " + code.message());
  };
  if (!settings.dump_folder.empty()) {
    if (const std::error_code code = llvm::sys::fs::create_directories(settings.dump_folder)) {
      fail("LAMBDAJIT_DUMP", settings.dump_folder, code);
    }
  }
  if (!settings.trace_path.empty()) {
    const llvm::ErrorOr<Trace*> trace = Trace::open(settings.trace_path);
    if (!trace) return fail("LAMBDAJIT_TRACE", settings.trace_path, trace.getError());
    settings.trace = *trace;
  }
}

Layer make_layer(const SettingTexts& texts, const Layer* below) {
  Layer layer{with_absolute_paths(below != nullptr ? overlaid(texts, below->texts) : texts), {}, below};
  layer.settings = parse_settings(layer.texts);
  if (layer.settings.error == nullptr) open_files(layer.settings);
  return layer;
}

// What is wrong with these texts alone. A bad variable in the environment is for the calls to report.
const char* error_in(const SettingTexts& texts) { return make_layer(texts, nullptr).settings.error; }

const Layer& publish(Layer layer) {
  const auto* published = new Layer(std::move(layer));
  count_watcher(published->settings, +1);
  if (const Layer* old = process_layer.exchange(published)) count_watcher(old->settings, -1);
  stop_counting_environment();
  return *published;
}

const Layer& process_layer_locked() {
  const Layer* layer = process_layer.load();
  return layer != nullptr ? *layer : publish(make_layer(texts_from_environment(), nullptr));
}

}  // namespace

class Scope {
 public:
  // Call with the runtime mutex held.
  Scope(const SettingTexts& texts, const Scope* outer)
      : outer(outer), texts_(with_absolute_paths(outer != nullptr ? overlaid(texts, outer->texts_) : texts)) {
    rebuild();
  }
  ~Scope() { count_watcher(layer_.load()->settings, -1); }

  const Settings& settings() const {
    if (layer_.load()->below != process_layer.load()) {
      const std::scoped_lock lock(runtime_mutex());
      rebuild();
    }
    return layer_.load()->settings;
  }

  const Scope* const outer;

 private:
  void rebuild() const {
    const Layer& layer = layers_.emplace_front(make_layer(texts_, &process_layer_locked()));
    count_watcher(layer.settings, +1);
    if (const Layer* old = layer_.exchange(&layer)) count_watcher(old->settings, -1);
  }

  const SettingTexts texts_;
  mutable std::forward_list<Layer> layers_;  // One for each `configure` that it has lived through.
  mutable std::atomic<const Layer*> layer_ = nullptr;
};

bool watches_trivial_calls() {
  if (environment_counts) {
    for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
      const llvm::StringRef text(*variable);
      if (text.starts_with("LAMBDAJIT_") && !text.starts_with("LAMBDAJIT_CACHE_")) return true;
    }
    stop_counting_environment();
  }
  return std::atomic_ref(lambdajit_trivial_watchers).load(std::memory_order_relaxed) != 0;
}

const Settings& current_settings() {
  if (scope_of_thread != nullptr) return scope_of_thread->settings();
  if (const Layer* layer = process_layer.load()) return layer->settings;
  const std::scoped_lock lock(runtime_mutex());
  return process_layer_locked().settings;
}

const char* configure_process(const SettingTexts& texts) {
  const std::scoped_lock lock(runtime_mutex());
  if (const char* error = error_in(texts)) return error;
  publish(make_layer(texts, &process_layer_locked()));
  return nullptr;
}

const char* enter_scope(const SettingTexts& texts) {
  const std::scoped_lock lock(runtime_mutex());
  if (const char* error = error_in(texts)) return error;
  scope_of_thread = new Scope(texts, scope_of_thread);
  return nullptr;
}

void leave_scope() { delete std::exchange(scope_of_thread, scope_of_thread->outer); }

const Scope* current_scope() { return scope_of_thread; }

BorrowedScope::BorrowedScope(const Scope* scope) : own_(std::exchange(scope_of_thread, scope)) {}
BorrowedScope::~BorrowedScope() { scope_of_thread = own_; }

}  // namespace lambdajit

#include "tests/support/traced_test.hpp"

#include <llvm/Support/JSON.h>
#include <llvm/Support/Regex.h>
#include <llvm/Support/ScopedPrinter.h>

#include <algorithm>
#include <ostream>

namespace lambdajit::test {
namespace {

Event parse_event(const llvm::json::Object& object) {
  Event event{object.getString("cat").value().str(), object.getString("name").value().str(),
              object.getNumber("dur").value_or(0)};
  const llvm::json::Object* args = object.getObject("args");
  if (args == nullptr) return event;
  for (const auto& [name, value] : *args) {
    event.args[name.str()] = value.getAsString() ? value.getAsString()->str() : llvm::to_string(value);
  }
  const auto text = [&](llvm::StringRef name) { return args->getString(name).value_or("").str(); };
  event.site = text("site");
  event.lambda = text("lambda");
  event.device = text("device");
  event.code = text("code");
  event.reason = text("reason");
  event.why = event.reason + (text("details").empty() ? "" : "; " + text("details"));
  event.n = args->getInteger("n").value_or(0);
  event.bytes = args->getInteger("bytes").value_or(0);
  return event;
}

// A piece of advice may follow. The user's names and paths may have any length.
void expect_one_short_sentence(const std::string& reason) {
  static const llvm::Regex names("`[^`]*`|/[^ ]*");
  std::string words = reason;
  while (names.match(words)) words = names.sub("x", words);
  EXPECT_LE(words.size(), 160) << reason;
  EXPECT_LE(std::ranges::count(words, ';'), 1) << reason;
}

}  // namespace

std::vector<Event> Events::of(const std::string& cat) const {
  std::vector<Event> chosen = all;
  std::erase_if(chosen, [&](const Event& event) { return event.cat != cat; });
  return chosen;
}

int Events::count(const std::string& cat) const { return int(std::ranges::count(all, cat, &Event::cat)); }

Event Events::last_call() const {
  const std::vector<Event> calls = of("call");
  if (calls.empty()) throw std::runtime_error("the trace has no call");
  return calls.back();
}

std::ostream& operator<<(std::ostream& stream, const Event& event) {
  stream << event.cat;
  for (const auto& [name, value] : event.args) stream << ' ' << name << '=' << value;
  return stream;
}

std::ostream& operator<<(std::ostream& stream, const Events& events) {
  for (const Event& event : events.all) stream << "\n  " << event;
  return stream;
}

Events read_trace(const std::string& path) {
  llvm::Expected<llvm::json::Value> trace = llvm::json::parse(read_file(path));
  // The compiler thread may have added an event in the middle of the reading.
  for (int tries = 0; !trace && tries < 3; ++tries) {
    llvm::consumeError(trace.takeError());
    trace = llvm::json::parse(read_file(path));
  }
  if (!trace) throw std::runtime_error(path + ": " + llvm::toString(trace.takeError()));
  Events events;
  for (const llvm::json::Value& event : *trace->getAsObject()->getArray("traceEvents")) {
    events.all.push_back(parse_event(*event.getAsObject()));
  }
  return events;
}

Events TracedTest::observe(options given, const std::function<void()>& code) {
  // A file for each observation would use up the descriptors, and a single file gets slow to parse.
  constexpr std::size_t events_per_file = 32;
  if (events_seen_ > events_per_file) {
    ++trace_number_;
    events_seen_ = 0;
  }
  const std::string path = folder_ / ("trace-" + std::to_string(trace_number_) + ".json");
  given.trace = path;
  if (!given.cache_dir) given.cache_dir = folder_ / "cache";

  const auto take_new_events = [&] {
    Events events = read_trace(path);
    const auto seen = std::ptrdiff_t(std::exchange(events_seen_, events.all.size()));
    events.all.erase(events.all.begin(), events.all.begin() + seen);
    return events;
  };
  const scope guard(given);
  take_new_events();  // Those of an observation that threw, or of a background job that ended since.
  code();
  const Events events = take_new_events();
  for (const Event& call : events.of("call")) expect_one_short_sentence(call.reason);
  return events;
}

}  // namespace lambdajit::test

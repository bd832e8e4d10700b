// LLVM's parser holds a whole document, and recurses. So this only finds where each event ends.
#include "trace_reader.hpp"

#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/MemoryBuffer.h>
#include <sys/mman.h>

namespace lambdajit::command {
namespace {

constexpr int deepest = 64;
constexpr std::size_t bytes_to_keep = 8 << 20;

class Splitter {
 public:
  explicit Splitter(llvm::StringRef text) : whole_(text), rest_(text) {}

  bool skip(llvm::StringRef mark) { return (rest_ = rest_.ltrim()).consume_front(mark); }
  std::size_t offset() const { return whole_.size() - rest_.size(); }

  llvm::Error error(const llvm::Twine& problem) const {
    return llvm::createStringError(problem + " near byte " + llvm::Twine(offset()));
  }

  // The next value or key.
  llvm::Expected<llvm::StringRef> next() {
    int depth = 0;
    bool is_quoted = false;
    for (std::size_t i = 0; i < rest_.size(); ++i) {
      const char c = rest_[i];
      if (is_quoted || c == '"') {
        if (c == '\\') ++i;
        if (c == '"') is_quoted = !is_quoted;
      } else if (c == '{' || c == '[') {
        if (++depth > deepest) return error("it is nested more than " + llvm::Twine(deepest) + " deep");
      } else if (depth == 0 && llvm::StringRef(",:]}").contains(c)) {
        return std::exchange(rest_, rest_.drop_front(i)).take_front(i).trim();
      } else if (c == '}' || c == ']') {
        --depth;
      }
    }
    return error("it is cut short");
  }

 private:
  llvm::StringRef whole_, rest_;
};

llvm::Error split(llvm::StringRef text, llvm::MemoryBuffer& file,
                  llvm::function_ref<llvm::Error(const llvm::json::Object&)> take) {
  Splitter splitter(text);
  const auto has_none = [] { return llvm::createStringError("it has no \"traceEvents\""); };
  if (!splitter.skip("{")) return has_none();
  while (!splitter.skip("\"traceEvents\"")) {
    if (llvm::Error error = splitter.next().takeError()) return error;
    if (!splitter.skip(":")) return has_none();
    if (llvm::Error error = splitter.next().takeError()) return error;
    if (!splitter.skip(",")) return has_none();
  }
  if (!splitter.skip(":") || !splitter.skip("[")) return has_none();
  std::size_t released = 0;
  for (bool is_first = true; !splitter.skip("]"); is_first = false) {
    if (!is_first && !splitter.skip(",")) return splitter.error("a comma is missing");
    llvm::Expected<llvm::StringRef> source = splitter.next();
    if (!source) return source.takeError();
    llvm::Expected<llvm::json::Value> event = llvm::json::parse(*source);
    llvm::Error error = !event                            ? event.takeError()
                        : event->getAsObject() != nullptr ? take(*event->getAsObject())
                                                          : llvm::Error::success();
    if (error) return splitter.error(llvm::toString(std::move(error)) + ", in the event");
    if (splitter.offset() - released < bytes_to_keep) continue;
    // LLVM's own `dontNeedIfMmap` does nothing with glibc.
    if (file.getBufferKind() == llvm::MemoryBuffer::MemoryBuffer_MMap)
      madvise(const_cast<char*>(file.getBufferStart()), file.getBufferSize(), MADV_DONTNEED);
    released = splitter.offset();
  }
  return llvm::Error::success();
}

}  // namespace

llvm::Error read_events(const std::string& path,
                        llvm::function_ref<llvm::Error(const llvm::json::Object&)> take) {
  const auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (!file) return llvm::createFileError(path, file.getError());
  llvm::StringRef text = (*file)->getBuffer();
  std::string converted;
  if (const llvm::ArrayRef bytes(text.data(), text.size());
      llvm::hasUTF16ByteOrderMark(bytes) && llvm::convertUTF16ToUTF8String(bytes, converted))
    text = converted;
  text.consume_front("\xEF\xBB\xBF");
  if (llvm::Error error = split(text, **file, take))
    return llvm::createStringError(path + " is not a trace: " + llvm::toString(std::move(error)));
  return llvm::Error::success();
}

}  // namespace lambdajit::command

// Copies a layout to the device and back, through a lane's staging buffers.
#pragma once

#include "runtime/device/cuda/layout.hpp"
#include "runtime/device/cuda/pool.hpp"

namespace lambdajit {
class Trace;
}

namespace lambdajit::cuda {

class Transfer {
 public:
  Transfer(Trace* trace, int threads) : trace_(trace), threads_(threads) {}

  static std::size_t upload_size(const Layout& layout);
  static std::size_t download_size(const Layout& layout);

  using Send = llvm::function_ref<llvm::Error(Address to, const char* from, std::int64_t size)>;
  using Fetch = llvm::function_ref<llvm::Error(char* to, Address from, std::int64_t size)>;
  // These call their last argument for each part. `staging` gets the parts one after the other.
  static llvm::Error for_each_read(const Layout& layout, Address buffer, Send send);
  static llvm::Error for_each_result(const Layout& layout, Address buffer, char* staging, Fetch fetch);

  // These queue their copies.
  llvm::Error upload(const Layout& layout, Address buffer, char* staging, Stream stream) const;
  llvm::Error upload(Address to, const void* from, std::size_t size, Stream stream) const;
  llvm::Error download(void* to, Address from, std::size_t size, Stream stream) const;

  // Once the download has ended: stores the bytes that elements wrote, and no others.
  void commit(const Layout& layout, const char* staging) const;

  // Between places on the host, on several threads.
  void copy(void* to, const void* from, std::int64_t size) const;
  // Likewise, but only the bytes that differ from `snapshot`, which gets them too.
  void copy_changes(char* to, const char* from, char* snapshot, std::int64_t size) const;

 private:
  void commit_marked(const Layout::Write& write, const char* data, const std::uint64_t* bits) const;
  void note(const char* direction, std::size_t size, std::int64_t start) const;

  Trace* trace_;
  int threads_;
};

}  // namespace lambdajit::cuda

#pragma once

// An in-memory store of file content, for tests that write or read tar archives.

#include <map>
#include <string>

#include "base/error.hpp"
#include "image/content.hpp"

namespace slipway::image {

// Not thread-safe.
class MemoryContents final : public ContentSource, public ContentSink {
 public:
  Digest add(const std::string& data) {
    const Digest digest = Digest::of(data);
    data_by_digest_.emplace(digest, data);
    return digest;
  }

  Digest add(Reader& data, uint64_t size) override {
    std::string bytes(size, '\0');
    if (data.fill(bytes) != size) throw Error(Fault::Input, "a file ends early");
    return add(bytes);
  }

  void read(const Digest& content, uint64_t /*size*/, uint64_t offset, std::span<char> buffer) override {
    data_by_digest_.at(content).copy(buffer.data(), buffer.size(), offset);
  }

  void copy_to(const Digest& content, uint64_t /*size*/, const Fd& file) override {
    file.write(data_by_digest_.at(content));
  }

 private:
  std::map<Digest, std::string> data_by_digest_;
};

}  // namespace slipway::image

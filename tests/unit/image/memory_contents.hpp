#pragma once

#include <map>
#include <string>

#include "base/error.hpp"
#include "image/content.hpp"

namespace slipway::image {

// For one thread.
class MemoryContents final : public ContentSource, public ContentSink {
 public:
  Digest add(const std::string& data) { return files.emplace(Digest::of(data), data).first->first; }

  Digest add(Reader& data, uint64_t size) override {
    std::string bytes(size, '\0');
    if (data.fill(bytes) != size) throw Error(Fault::Input, "a file ends early");
    return add(bytes);
  }

  void read(const Digest& content, uint64_t /*size*/, uint64_t offset, std::span<char> buffer) override {
    files.at(content).copy(buffer.data(), buffer.size(), offset);
  }

  void copy_to(const Digest& content, uint64_t /*size*/, const Fd& file) override {
    file.write(files.at(content));
  }

  std::map<Digest, std::string> files;
};

}  // namespace slipway::image

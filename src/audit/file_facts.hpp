#pragma once

#include <functional>
#include <memory>

#include "audit/elf.hpp"
#include "base/stream.hpp"

namespace slipway::audit {

// All that the rules need of one file's content, which is read once and then gone.
struct FileFacts : HostElf {
  std::optional<gpu::KpackArchive> archive;
  std::string text;    // of the few files that describe packages and search paths
  std::string secret;  // the kind of credential in it
};

// A file's content, either way.
struct Content {
  uint64_t size = 0;
  std::function<std::string(uint64_t)> start;  // as many of the first bytes; never fewer than the call before
  std::function<const Fd&()> whole;
};

// Whether the file tells of packages or search paths.
bool is_descriptive(std::string_view path);

// Equal for two paths at which the same content has the same facts.
std::string way_of_reading(std::string_view path);

// Null if there is nothing to say. Most files are not read beyond their first bytes.
std::unique_ptr<FileFacts> examine_file(std::string_view path, const Content& content);

}  // namespace slipway::audit

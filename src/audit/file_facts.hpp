#pragma once

// Extracts from one file of an audited image everything that the audit's rules need: linking tables, GPU
// code, package metadata and signs of credentials.
//
// An image's layers are streamed, so a file's bytes are available only once. The rules run later, and see
// only the FileFacts.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "audit/readers/elf.hpp"
#include "audit/readers/script.hpp"
#include "base/stream.hpp"

namespace slipway::audit {

// A new member must be added to audit/facts_encoding.cpp too.
struct FileFacts : BinaryFacts {
  std::optional<gpu::KpackArchive> kpack_archive;  // set for a .kpack archive of AMD GPU code
  std::string text;                                // kept only if is_metadata_file()
  std::string credential_kind;                     // such as "a private key"; empty if the file holds none
  std::unique_ptr<Script> script;                  // kept only if the file cannot be read again
};

// Lazy access to a file's bytes.
struct FileContent {
  uint64_t size = 0;
  // Returns up to `count` bytes from the start of the file. Successive calls must not ask for fewer bytes.
  std::function<std::string(uint64_t count)> read_prefix;
  // Returns the whole file, for random access. For a streamed file, the first call makes a temporary copy.
  // Other bytes may follow the first `size`.
  std::function<const Fd&()> open;
  // False for a streamed file. Few scripts matter to an audit, so other scripts are read later, on demand.
  bool can_be_read_again = false;
};

// Whether the file describes packages, library search paths or the system. Examples are a Python
// distribution's METADATA, dpkg's status file and ld.so.conf.
bool is_metadata_file(std::string_view path);

// How a file is examined depends on its path as well as its content.
// If two paths have the same examination key, equal content gives equal facts at both paths.
// The key is empty if no file at the path has any facts, provided that the file can be read again.
std::string examination_key(std::string_view path);

// Returns null if the file is of no interest to any rule. Most files are read only for their first bytes.
std::unique_ptr<FileFacts> examine_file(std::string_view path, const FileContent& content);

}  // namespace slipway::audit

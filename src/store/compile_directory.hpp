#pragma once

// A directory of the results of compiles. The store has such a directory, and so has a shared cache that is
// not in a registry.
//
//   XX/KEY/RECORD    one result (store/compile_encoding.hpp). XX is the first two hex digits of the key, KEY
//                    is the other digits, and RECORD is the record's digest
//
// The modification time of a result's file is the time of the result's last use.
//
// A file appears atomically and is verified when it is read, and any file may be removed at any time. So any
// number of processes and hosts can use the directory without a lock, on NFS too.

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/fd.hpp"
#include "store/compile_encoding.hpp"

namespace slipway::store {

// How many results of one key are kept. With more, a file that is compiled against many versions of its
// headers hits more often, but each lookup reads more records.
constexpr size_t kResultsPerKey = 8;

struct CompileFile {
  CompileId id;
  uint64_t size = 0;     // on disk
  int64_t last_use = 0;  // in nanoseconds since 1970
};

// Thread-safe. The functions that read a result return nullopt if the result is missing, and throw
// ErrorKind::DamagedData if the result is damaged.
class CompileDirectory {
 public:
  // Does not touch the disk. The first write() creates the directory.
  explicit CompileDirectory(fs::path root) : root_(std::move(root)) {}

  fs::path path_of(const CompileId& id) const { return directory_of(id.key) / id.record.hex(); }

  // The results of a key, the most recently used first. Sees what another host has just written.
  std::vector<CompileFile> list(const Digest& key) const;
  // The results of all keys. Those of one key are adjacent, and in the order of list().
  std::vector<CompileFile> list_all() const;

  // Also checks the file's size.
  std::optional<CompileHeader> read_header(const CompileId& id) const;
  std::optional<std::string> read_record(const CompileId& id) const;
  std::optional<std::vector<std::string>> read_files(const CompileId& id) const;
  std::optional<EncodedCompile> read(const CompileId& id) const;

  // Creates or replaces a result.
  void write(const EncodedCompile& result) const;
  // Ignores failure, since a user who may only read the directory must still be able to use the results.
  void note_use(const CompileId& id) const;

  void remove(const CompileId& id) const;
  // Removes the results of a key beyond the first kResultsPerKey.
  void remove_surplus(const Digest& key) const;
  // Removes the empty directories of keys, and the old temporary files of killed writers.
  void remove_leftovers() const;

 private:
  fs::path directory_of(const Digest& key) const { return root_ / key.hex().insert(2, "/"); }
  std::vector<Digest> list_keys() const;

  fs::path root_;
};

}  // namespace slipway::store

#pragma once

// The store's memory: small values by kind and key, in SQLite. Safe across threads and processes.
//
// A record may name files that were written just before it and are not on the disk yet. Flushing them for
// each record would cost more than a small step does, so records are numbered instead, and `sync` flushes the
// file system once and notes the number reached. A killed process loses nothing, since the kernel still has
// the files. After a restart of the machine, records above the noted number are dropped.

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.hpp"

namespace slipway::store {

// The numbers are stored.
enum class Kind {
  Content = 1,     // content digest -> the bytes of a small file, or nothing for one kept in objects/
  Step = 2,        // cache key -> the step's diff
  Shortcut = 3,    // a key that is cheap to compute -> the digest of the files that it stands for
  FileDigest = 4,  // a context file's device and inode -> its times, size and digest
  Unpacked = 5,    // a layer's diff id -> its diff
  Layer = 6,       // a diff and how it is compressed -> the layer's blob and diff id
  Piece = 7,       // part of a large file and how it is compressed -> where in a blob that already is
  Folder = 8,      // the name of a folder in trees/ -> nothing; it is complete
  Probe = 9,       // a question about this kernel -> the answer
  Download = 10,   // a URL or commit -> what it gave
  Facts = 11,      // cache key -> the step's inputs, one by one
  Slot = 12,       // a step's place in a project -> the key that it had last
  Audit = 13,      // an image and some GPUs -> the findings
};

// Names the current run of the kernel.
std::string current_boot();

class Index {
 public:
  struct Record {
    std::string key;
    std::string value;
  };

  Index(const fs::path& file, const std::string& boot);
  ~Index();

  std::optional<std::string> get(Kind kind, std::string_view key);
  bool has(Kind kind, std::string_view key);
  void put(Kind kind, std::string_view key, std::string_view value);
  void put_all(Kind kind, const std::vector<Record>& records);  // all or none
  void erase(Kind kind, std::string_view key);

  // Makes every record so far, and the files that it names, survive a power cut. Free if this process wrote
  // none.
  void sync();

 private:
  struct Database;
  std::unique_ptr<Database> database_;
};

}  // namespace slipway::store

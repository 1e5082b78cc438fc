#pragma once

// Hashes the files that compilers read, and searches them for what affects caching.
// Thousands of compiles read the same headers, so each file is read once in a step, unless the file changes.

#include <mutex>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/digest.hpp"
#include "base/once.hpp"
#include "base/redactor.hpp"
#include "compiles/file_view.hpp"

namespace slipway::compiles {

// What a text says that makes a compile depend on more than its files.
struct Mentions {
  bool date = false;              // __DATE__ or __TIME__
  bool file_time = false;         // __TIMESTAMP__
  bool pragma_once = false;       // whether two such files are one file depends on their inodes and times
  bool native_processor = false;  // as in -march=native
  bool any_variable = false;      // the function getenv of GCC's specs

  static Mentions in(std::string_view text);
};

struct FileSummary {
  Digest content;
  bool may_have_random_name = false;
  bool has_secret = false;
  Mentions mentions;
};

// Thread-safe.
class FileSummaries {
 public:
  explicit FileSummaries(const std::vector<std::string>& secrets)
      : secrets_(secrets), redactor_(secrets, {}) {}

  // `file` is a regular file.
  FileSummary of(const FoundFile& file);
  bool has_secret(std::string_view text) const { return redactor_.finds_secret_in(text); }

 private:
  // The device, the inode, the size and the change time.
  using FileVersion = std::tuple<dev_t, ino_t, off_t, time_t, long>;

  // Unlike base/once.hpp, a slot does not remember a failure, which may be temporary, as EMFILE is.
  struct Slot {
    std::mutex mutex;
    std::optional<FileSummary> summary;
  };

  FileSummary summarize(const FoundFile& file) const;

  const std::vector<std::string> secrets_;
  const Redactor redactor_;
  PerKey<FileVersion, Slot> summaries_;
};

}  // namespace slipway::compiles

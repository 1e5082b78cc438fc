#pragma once

// Measures how much a step can still write to a file system, in bytes and in inodes, within any quota.

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "base/fd.hpp"

namespace slipway::engine {

// What a file system has left, or what it holds in all. A file system may have no limit on either amount.
struct Room {
  static constexpr uint64_t kUnlimited = std::numeric_limits<uint64_t>::max();

  uint64_t bytes = kUnlimited;
  uint64_t inodes = kUnlimited;
};

// The file system of one directory.
class Disk {
 public:
  // Whether the writer may use the blocks that ext4 reserves for root.
  enum class Reserve { Usable, Unusable };

  Disk(const fs::path& directory, Reserve reserve);

  const std::string& directory() const { return directory_.name(); }
  // What the file system holds in all.
  const Room& size() const { return size_; }
  // False only if the file system is known to enforce no user or group quota.
  bool may_have_quota() const { return may_have_quota_; }

  // Takes about a microsecond. A limit that cannot be read counts as no limit.
  Room room() const;

 private:
  Fd directory_;
  Reserve reserve_;
  Room size_;
  bool may_have_quota_ = true;
  std::vector<int> quota_types_;  // USRQUOTA and GRPQUOTA, as far as they are turned on
};

}  // namespace slipway::engine

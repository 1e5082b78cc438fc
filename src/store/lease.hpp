#pragma once

// What a process is using, so that garbage collection can run beside it.
//
// A process pins a thing before it looks for it or adds it, by appending to its own file under a shared lock.
// A collector holds that lock alone while it reads all such files and removes what they do not name. So a
// thing is either gone before it is looked for, or stays. A build's log and a failed step link to the file,
// which keeps it.

#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "base/fd.hpp"
#include "store/kind.hpp"

namespace slipway::store {

using ItemId = std::pair<RecordKind, std::string>;

// Safe across threads.
class Lease {
 public:
  static constexpr const char* kFileName = "pins";

  Lease(const fs::path& local, const fs::path& own_directory);

  void pin(RecordKind kind, std::string_view key) { pin_all(kind, {key}); }
  void pin_all(RecordKind kind, const std::vector<std::string_view>& keys);
  // Makes the pins, later ones too, those of this directory as well.
  void lend_to(const fs::path& directory) const;
  // All but content, which is not remembered.
  std::set<ItemId> pins();

  // While it lives, other processes wait at their next pin, and this one's are not noted.
  class Exclusive {
   public:
    explicit Exclusive(Lease& lease);
    Exclusive(const Exclusive&) = delete;
    Exclusive& operator=(const Exclusive&) = delete;
    ~Exclusive();

   private:
    Lease& lease_;
  };

 private:
  std::mutex mutex_;
  Fd lock_;
  Fd file_;
  std::set<ItemId> pinned_;
  bool is_exclusive_ = false;
};

std::vector<ItemId> read_pins(const fs::path& directory);

}  // namespace slipway::store

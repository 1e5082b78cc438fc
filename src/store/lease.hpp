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

using Pin = std::pair<Kind, std::string>;

// Safe across threads.
class Lease {
 public:
  static constexpr const char* kFileName = "pins";

  Lease(const fs::path& local, const fs::path& own_folder);

  void pin(Kind kind, std::string_view key) { pin_all(kind, {key}); }
  void pin_all(Kind kind, const std::vector<std::string_view>& keys);
  // Makes the pins, later ones too, those of this folder as well.
  void lend_to(const fs::path& folder) const;
  // All but content, which is not remembered.
  std::set<Pin> pins();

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
  std::set<Pin> pinned_;
  bool is_exclusive_ = false;
};

std::vector<Pin> read_pins(const fs::path& folder);

}  // namespace slipway::store

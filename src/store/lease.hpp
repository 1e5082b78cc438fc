#pragma once

// Lets a process "pin" cached items such as blobs and steps. A pin tells the garbage collector (gc) that the
// item is in use, so gc can run beside builds.
//
// Each process has a pin file in its work directory. The process pins an item before it looks the item up or
// adds it, by appending to the pin file under a shared lock on gc.lock.
// The collector holds gc.lock exclusively while it reads all pin files and removes what is not pinned.
// So an item is either gone before the lookup, or stays for as long as the process lives.
//
// The directories of a build's log and of a failed step have a hard link to the pin file. Those pins outlive
// the process.

#include <compare>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.hpp"
#include "store/kind.hpp"

namespace slipway::store {

// Identifies a record of the index (Slipway's SQLite key-value table), or another item that can be pinned.
struct ItemId {
  RecordKind kind{};
  std::string key;

  auto operator<=>(const ItemId&) const = default;
};

// The pins of this process. Thread-safe.
class Lease {
 public:
  static constexpr const char* kFileName = "pins";

  // `local` is the directory that has gc.lock, which is Store::local(). The pin file is
  // created in `work_directory`.
  Lease(const fs::path& local, const fs::path& work_directory);

  // `notice` is called when this process has waited a while for a collection. It must not use the store.
  void set_wait_notice(std::function<void()> notice);

  // Waits while another process collects garbage. An interrupt ends the wait with an exception.
  void pin(RecordKind kind, std::string_view key) { pin_all(kind, {key}); }
  void pin_all(RecordKind kind, const std::vector<std::string_view>& keys);

  // Hard-links the pin file into `directory`, which then has all pins of this process, later pins included.
  void link_pins_into(const fs::path& directory) const;

  // The pins so far, except those of the kind Content, which are only written to the file.
  std::set<ItemId> pins();

  // While a Suspension lives, this process pins nothing. The process can then look at the whole store without
  // keeping anything, and without waiting for a collection.
  class Suspension {
   public:
    explicit Suspension(Lease& lease);
    Suspension(const Suspension&) = delete;
    Suspension& operator=(const Suspension&) = delete;
    ~Suspension();

   private:
    Lease& lease_;
  };

  // The collector's lock. While an Exclusive lives, other processes block at their next pin, and this process
  // pins nothing.
  class Exclusive {
   public:
    explicit Exclusive(Lease& lease);
    Exclusive(const Exclusive&) = delete;
    Exclusive& operator=(const Exclusive&) = delete;
    ~Exclusive();

   private:
    Lease& lease_;
    Suspension suspension_;
  };

 private:
  void lock_gc_file(int operation);
  void append_to_pin_file(std::string_view bytes);

  std::mutex mutex_;
  Fd gc_lock_;
  Fd pin_file_;
  std::set<ItemId> pinned_;
  bool is_suspended_ = false;
  std::function<void()> wait_notice_;
};

// Reads the pin file in `directory`. A directory without a pin file has no pins.
std::vector<ItemId> read_pins(const fs::path& directory);

}  // namespace slipway::store

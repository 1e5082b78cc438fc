#pragma once

// Avoids storing a large file twice while layers are unpacked: the layer of a `chmod -R`, for example,
// repeats the files of a lower layer. Comparing a file with its first copy costs a fraction of hashing
// and writing it.

#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <optional>

#include "base/stream.hpp"

namespace slipway::store {

// Thread-safe. Layers are unpacked in parallel, so a likely duplicate waits until the first copy is stored.
class DuplicateDetector {
 public:
  // Stores a whole file, and returns its digest.
  using StoreFile = std::function<Digest(Reader&)>;
  // Opens a file that a StoreFile has stored. Returns nullopt if the file is gone.
  using OpenStored = std::function<std::optional<Fd>(const Digest&)>;

  // Returns the digest of the `size` bytes of `data`.
  // Passes all the bytes to `store_file`, unless they equal a file that an earlier call has stored.
  Digest add(Reader& data, uint64_t size, const StoreFile& store_file, const OpenStored& open_stored);

 private:
  // Files with the same fingerprint are likely to be equal.
  struct Fingerprint {
    uint64_t size = 0;
    Digest first_block;
    auto operator<=>(const Fingerprint&) const = default;
  };
  // The digest of the first file with some fingerprint, or nullopt if storing that file failed.
  using FutureDigest = std::shared_future<std::optional<Digest>>;

  std::mutex mutex_;
  std::map<Fingerprint, FutureDigest> first_copies_;
};

}  // namespace slipway::store

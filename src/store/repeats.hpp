#pragma once

#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <optional>

#include "base/stream.hpp"

namespace slipway::store {

// Large files that come more than once, as in the layer of a `chmod -R`. Comparing a file with its first
// copy costs a fraction of hashing and writing it. Safe across threads: layers are unpacked side by side, so
// a repeat waits for its first copy.
class Repeats {
 public:
  using Keep = std::function<Digest(Reader&)>;
  using Open = std::function<std::optional<Fd>(const Digest&)>;  // what `keep` kept, unless it is gone

  // The digest of the `size` bytes of `data`. Unless they are a repeat, `keep` gets them all and gives it.
  Digest add(Reader& data, uint64_t size, const Keep& keep, const Open& open);

 private:
  std::mutex mutex_;
  // By size and by the digest of their start. A first copy that failed gives nothing.
  std::map<std::pair<uint64_t, Digest>, std::shared_future<std::optional<Digest>>> firsts_;
};

}  // namespace slipway::store

#include "store/repeats.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/units.hpp"

namespace slipway::store {
namespace {

// A stream again from its start: what matched an earlier file, the block that was read last, and the rest.
class Replay final : public Reader {
 public:
  Replay(const Fd* earlier, uint64_t matched, std::string block, Reader& rest)
      : earlier_(earlier), matched_(matched), block_(std::move(block)), rest_(rest) {}

  size_t read(std::span<char> buffer) override {
    if (position_ < matched_) {
      const size_t count =
          earlier_->read_at(buffer.first(std::min<uint64_t>(buffer.size(), matched_ - position_)), position_);
      if (count == 0) throw Error(Fault::Host, earlier_->name() + " shrank while it was read");
      position_ += count;
      return count;
    }
    const size_t count = block_.read(buffer);
    return count > 0 ? count : rest_.read(buffer);
  }

 private:
  const Fd* earlier_;
  uint64_t matched_;
  uint64_t position_ = 0;
  StringReader block_;
  Reader& rest_;
};

}  // namespace

Digest Repeats::add(Reader& data, uint64_t size, const Keep& keep, const Open& open) {
  if (size < kMiB) return keep(data);
  std::string block(64 * kKiB, '\0');
  block.resize(data.fill(block));
  const auto keep_all = [&](const Fd* earlier, uint64_t matched) {
    Replay whole(earlier, matched, std::move(block), data);
    return keep(whole);
  };

  const std::pair key(size, Digest::of(block));
  std::promise<std::optional<Digest>> promise;
  std::unique_lock lock(mutex_);
  const auto [first, is_first] = firsts_.try_emplace(key, promise.get_future());
  const auto future = first->second;
  lock.unlock();
  if (is_first) {
    try {
      const Digest content = keep_all(nullptr, 0);
      promise.set_value(content);
      return content;
    } catch (...) {
      promise.set_value(std::nullopt);
      throw;
    }
  }

  const std::optional<Digest>& content = future.get();
  const std::optional<Fd> earlier = content ? open(*content) : std::nullopt;
  if (!content || !earlier) return keep_all(nullptr, 0);
  std::string expected;
  for (uint64_t matched = 0; !block.empty(); block.resize(data.fill(block))) {
    throw_if_interrupted();
    expected.resize(block.size());
    if (earlier->read_at(expected, matched) < block.size() || expected != block)
      return keep_all(&*earlier, matched);
    matched += block.size();
  }
  return *content;
}

}  // namespace slipway::store

#include "base/stream.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <array>
#include <memory>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/units.hpp"

namespace slipway {

size_t Reader::fill(std::span<char> buffer) {
  size_t done = 0;
  while (done < buffer.size()) {
    const size_t count = read(buffer.subspan(done));
    if (count == 0) break;
    done += count;
  }
  return done;
}

std::string Reader::read_all(size_t limit, std::string_view what) {
  std::string text;
  std::array<char, 16 * kKiB> buffer;
  while (const size_t count = read(buffer)) {
    if (count > limit - text.size()) {
      throw Error(Fault::Input, fmt::format("{} is larger than the limit of {}", what, format_size(limit)));
    }
    text.append(buffer.data(), count);
  }
  return text;
}

uint64_t copy(Reader& from, Writer& to) {
  // Large enough to hide the system calls, small enough to stay in the processor's cache.
  const auto buffer = std::make_unique_for_overwrite<std::array<char, 256 * kKiB>>();
  uint64_t total = 0;
  while (const size_t count = from.read(*buffer)) {
    throw_if_interrupted();
    to.write({buffer->data(), count});
    total += count;
  }
  return total;
}

FileReader::FileReader(const fs::path& path) : file_(Fd::open(path, O_RDONLY)) {}

size_t StringReader::read(std::span<char> buffer) {
  const size_t count = data_.copy(buffer.data(), buffer.size(), position_);
  position_ += count;
  return count;
}

size_t HashingReader::read(std::span<char> buffer) {
  const size_t count = source_.read(buffer);
  hash_.update({buffer.data(), count});
  size_ += count;
  return count;
}

Digest HashingReader::finish() {
  NullWriter nowhere;
  copy(*this, nowhere);
  return hash_.finish();
}

}  // namespace slipway

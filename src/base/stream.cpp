// Basic operations on byte streams: filling a buffer, reading to the end, copying, and hashing while reading.

#include "base/stream.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <array>
#include <memory>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/units.hpp"

namespace slipway {
namespace {

// Large enough that system calls cost little, and small enough to stay in the processor's cache.
constexpr size_t kCopyBufferSize = 256 * kKiB;

}  // namespace

size_t Reader::fill(std::span<char> buffer) {
  size_t filled = 0;
  while (filled < buffer.size()) {
    const size_t count = read(buffer.subspan(filled));
    if (count == 0) break;
    filled += count;
  }
  return filled;
}

std::string Reader::read_all(size_t limit, std::string_view description) {
  std::string text;
  std::array<char, 16 * kKiB> buffer;
  while (const size_t count = read(buffer)) {
    const size_t remaining_allowance = limit - text.size();
    if (count > remaining_allowance) {
      throw Error(Fault::Input,
                  fmt::format("{} is larger than the limit of {}", description, format_size(limit)));
    }
    text.append(buffer.data(), count);
  }
  return text;
}

uint64_t copy(Reader& from, Writer& to) {
  const auto buffer = std::make_unique_for_overwrite<std::array<char, kCopyBufferSize>>();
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
  NullWriter discard;
  copy(*this, discard);
  return hash_.finish();
}

}  // namespace slipway

#include <fmt/core.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/error.hpp"
#include "base/units.hpp"
#include "image/compression.hpp"

namespace slipway::image {
namespace {

// A source with a buffer that can be looked at before it is consumed.
class Input {
 public:
  explicit Input(Reader& source) : source_(&source), buffer_(std::make_unique_for_overwrite<Buffer>()) {}

  // What is buffered: `least` bytes or more, unless the source ends first.
  std::string_view peek(size_t least = 1) {
    if (end_ - start_ < least) {
      std::memmove(buffer_->data(), buffer_->data() + start_, end_ - start_);
      end_ -= std::exchange(start_, 0);
      while (end_ < least && !ended_) {
        const size_t count = source_->read(std::span(*buffer_).subspan(end_));
        ended_ = count == 0;
        end_ += count;
      }
    }
    return {buffer_->data() + start_, end_ - start_};
  }

  void consume(size_t count) { start_ += count; }

  size_t read(std::span<char> buffer) {
    if (start_ == end_) return ended_ ? 0 : source_->read(buffer);
    const size_t count = peek().copy(buffer.data(), buffer.size());
    consume(count);
    return count;
  }

 private:
  using Buffer = std::array<char, 256 * kKiB>;
  Reader* source_;
  std::unique_ptr<Buffer> buffer_;
  size_t start_ = 0;
  size_t end_ = 0;
  bool ended_ = false;
};

Error damaged(std::string_view format, std::string_view how) {
  return {Fault::Input, fmt::format("the {} data {}", format, how)};
}

class PlainReader final : public Reader {
 public:
  explicit PlainReader(Input input) : input_(std::move(input)) {}
  size_t read(std::span<char> buffer) override { return input_.read(buffer); }

 private:
  Input input_;
};

class GzipReader final : public Reader {
 public:
  explicit GzipReader(Input input) : input_(std::move(input)) { isal_inflate_init(&state_); }

  size_t read(std::span<char> buffer) override {
    const auto room = static_cast<uint32_t>(std::min<size_t>(buffer.size(), kGiB));
    while (in_member_ || start_member()) {
      const std::string_view packed = input_.peek();
      state_.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(packed.data()));
      state_.avail_in = static_cast<uint32_t>(packed.size());
      state_.next_out = reinterpret_cast<uint8_t*>(buffer.data());
      state_.avail_out = room;
      if (isal_inflate(&state_) != ISAL_DECOMP_OK) throw damaged("gzip", "is damaged");
      input_.consume(packed.size() - state_.avail_in);
      in_member_ = state_.block_state != ISAL_BLOCK_FINISH;
      if (state_.avail_out < room) return room - state_.avail_out;
      if (in_member_ && packed.empty()) throw damaged("gzip", "ends too early");
    }
    return 0;
  }

 private:
  // The header is skipped here, since ISA-L mistakes one with optional fields that spans two reads.
  bool start_member() {
    // As with gzip itself, what follows the last member is ignored. Tapes pad with zeros.
    if (detect_compression(input_.peek(4)) != Compression::Gzip) return false;
    enum Flag : uint8_t { HeaderCrc = 2, Extra = 4, Name = 8, Comment = 16 };
    const auto flags = static_cast<uint8_t>(input_.peek(4).size() > 3 ? input_.peek(4)[3] : 0);
    skip(10);
    if ((flags & Extra) != 0) {
      const size_t low = next_byte();
      skip(low + (next_byte() << 8));
    }
    for (const Flag text : {Name, Comment}) {
      while ((flags & text) != 0 && next_byte() != 0) continue;
    }
    if ((flags & HeaderCrc) != 0) skip(2);
    isal_inflate_reset(&state_);
    state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
    in_member_ = true;
    return true;
  }

  size_t next_byte() {
    const std::string_view rest = input_.peek();
    if (rest.empty()) throw damaged("gzip", "ends too early");
    input_.consume(1);
    return static_cast<uint8_t>(rest[0]);
  }

  void skip(size_t count) {
    while (count-- > 0) next_byte();
  }

  Input input_;
  inflate_state state_{};
  bool in_member_ = false;
};

class ZstdReader final : public Reader {
 public:
  explicit ZstdReader(Input input) : input_(std::move(input)) {
    if (!context_) throw std::bad_alloc();
  }

  size_t read(std::span<char> buffer) override {
    for (;;) {
      const std::string_view packed = input_.peek();
      if (packed.empty() && !in_frame_) return 0;
      ZSTD_inBuffer in{packed.data(), packed.size(), 0};
      ZSTD_outBuffer out{buffer.data(), buffer.size(), 0};
      const size_t status = ZSTD_decompressStream(context_.get(), &out, &in);
      if (ZSTD_isError(status) != 0) {
        throw damaged("zstd", fmt::format("cannot be read: {}", ZSTD_getErrorName(status)));
      }
      input_.consume(in.pos);
      in_frame_ = status != 0;
      if (out.pos > 0) return out.pos;
      if (in_frame_ && packed.empty()) throw damaged("zstd", "ends too early");
    }
  }

 private:
  Input input_;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  bool in_frame_ = false;
};

}  // namespace

Compression detect_compression(std::string_view start) {
  if (start.starts_with("\x1f\x8b\x08")) return Compression::Gzip;
  const bool skippable_frame =
      start.size() >= 4 && (start[0] & 0xf0) == 0x50 && start.substr(1, 3) == "*M\x18";
  return skippable_frame || start.starts_with("\x28\xb5\x2f\xfd") ? Compression::Zstd : Compression::None;
}

std::unique_ptr<Reader> decompress(Reader& source) {
  Input input(source);
  switch (detect_compression(input.peek(4))) {
    case Compression::Gzip: return std::make_unique<GzipReader>(std::move(input));
    case Compression::Zstd: return std::make_unique<ZstdReader>(std::move(input));
    default: return std::make_unique<PlainReader>(std::move(input));
  }
}

}  // namespace slipway::image

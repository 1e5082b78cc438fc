#pragma once

// Writes and reads the compact binary format in which Slipway stores file trees and the values in its
// database. The format has four types of field:
//
//   number    unsigned LEB128: seven bits in each byte, the lowest bits first
//   boolean   the number 0 or 1
//   text      the length as a number, and then the bytes
//   digest    32 raw bytes
//
// Fields have no tags, so a Decoder must read the same fields, in the same order, that the Encoder wrote.

#include <cstdint>
#include <string>
#include <string_view>

#include "base/digest.hpp"

namespace slipway {

class Reader;

// Appends fields to a buffer. Calls can be chained.
class Encoder {
 public:
  Encoder& number(uint64_t value);
  Encoder& boolean(bool value) { return number(value ? 1 : 0); }
  Encoder& text(std::string_view value);
  Encoder& digest(const Digest& value);

  const std::string& bytes() const { return bytes_; }
  void clear() { bytes_.clear(); }

 private:
  std::string bytes_;
};

// Reads fields from a buffer, which must outlive the Decoder and every result of text().
// Reading past the end of the buffer throws ErrorKind::DamagedData.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : unread_(bytes) {}
  // Reads from a stream, a block at a time. A result of text() is then valid only until the next field is
  // read, and is_done() has no meaning.
  explicit Decoder(Reader& stream) : stream_(&stream) {}
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  uint64_t number();
  bool boolean() { return number() != 0; }
  std::string_view text() { return read_bytes(number()); }
  Digest digest() { return Digest::from_bytes(read_bytes(Digest::kSize)); }

  // Whether the whole buffer has been read.
  bool is_done() const { return unread_.empty(); }

 private:
  std::string_view read_bytes(uint64_t count);
  void refill(uint64_t count);

  std::string_view unread_;
  Reader* stream_ = nullptr;
  std::string stream_buffer_;  // ends with `unread_`
};

}  // namespace slipway

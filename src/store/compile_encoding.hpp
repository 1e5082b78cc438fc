#pragma once

// Writes and reads the result of one compile, in the form in which the store and the shared caches keep it.
// cache/compile_cache.hpp explains a result's "key" and "record".
//
// A result is a "head" followed by a "body". The head is enough to choose among the results of a key.
// In the fields of base/encoding.hpp:
//
//   head   text      "slipway compile 1"
//          digests   the key, and the digest of the record
//          numbers   the compile's milliseconds, the record's size, its compressed size, and the body's size
//          digests   of the body, and of all the bytes above
//          the rest  the record, compressed with zstd
//   body   numbers   the count of files, and the size of each file
//          the rest  the files, compressed with zstd
//
// Every byte is covered by a digest, so a result needs no fsync and no index: damage shows when the result
// is read. The decoding functions throw ErrorKind::DamagedData.

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/digest.hpp"

namespace slipway::store {

struct CompileId {
  Digest key;
  Digest record;  // the digest of the record

  auto operator<=>(const CompileId&) const = default;
};

// The fields at the start of a head.
struct CompileHeader {
  // No header has more bytes.
  static constexpr size_t kLargestSize = 256;

  CompileId id;
  double seconds = 0;
  uint64_t record_offset = 0;  // where the compressed record starts in the head
  uint64_t record_size = 0;    // before compression
  uint64_t head_size = 0;
  uint64_t body_size = 0;
  Digest body_digest;

  // `bytes` is the start of a head. Throws unless the result has the id `expected`.
  static CompileHeader decode(std::string_view bytes, const CompileId& expected);

  std::string decode_record(std::string_view head) const;
  void verify_body(std::string_view body) const;
  // The body must have been verified.
  static std::vector<std::string> decode_files(std::string_view body);
};

struct EncodedCompile {
  CompileId id;
  std::string head;
  std::string body;

  static EncodedCompile encode(const Digest& key, std::string_view record,
                               const std::vector<std::string>& files, double seconds);
  // Checks every byte.
  void verify() const;
};

}  // namespace slipway::store

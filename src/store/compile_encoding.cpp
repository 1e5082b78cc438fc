// Compresses the record and the files of a compile's result, and checks their digests when they are read.

#include "store/compile_encoding.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/units.hpp"
#include "image/compression.hpp"

namespace slipway::store {
namespace {

constexpr std::string_view kCompileFormat = "slipway compile 1";

// A compiler waits while its result is compressed. A higher level saves little space, and takes longer.
constexpr image::Codec kCompileCodec{.compression = image::Compression::Zstd, .level = 1};
// A larger frame compresses hardly better, and needs a larger buffer.
constexpr size_t kCompileFrameSize = 4 * kMiB;
// Bounds the memory that a result with a false size can take.
constexpr uint64_t kLargestCompileOutput = 2 * kGiB;

Error damaged_compile(const std::string& problem) {
  return Error(Fault::Host, "a compile result " + problem).kind(ErrorKind::DamagedData);
}

void append_compressed(std::string_view bytes, std::string& out) {
  std::vector<char> buffer;
  for (size_t offset = 0; offset < bytes.size(); offset += kCompileFrameSize) {
    throw_if_interrupted();
    out += image::compress(kCompileCodec, bytes.substr(offset, kCompileFrameSize), buffer);
  }
}

class ViewReader final : public Reader {
 public:
  explicit ViewReader(std::string_view bytes) : unread_(bytes) {}

  size_t read(std::span<char> buffer) override {
    const size_t count = unread_.copy(buffer.data(), buffer.size());
    unread_.remove_prefix(count);
    return count;
  }

 private:
  std::string_view unread_;
};

// Decompresses `compressed`, and cuts the bytes into pieces of the given sizes.
std::vector<std::string> decompress_pieces(std::string_view compressed, const std::vector<uint64_t>& sizes) {
  std::vector<std::string> pieces;
  ViewReader source(compressed);
  try {
    const std::unique_ptr<Reader> reader = image::decompress(source);
    for (const uint64_t size : sizes) {
      if (size > kLargestCompileOutput) throw Error(Fault::Input, "a size is too large");
      std::string& piece = pieces.emplace_back(size, '\0');
      if (reader->fill(piece) != size) throw Error(Fault::Input, "the data ends too early");
    }
  } catch (const Error& error) {
    if (error.fault() != Fault::Input) throw;
    throw damaged_compile(std::string("cannot be decompressed: ") + error.what());
  }
  return pieces;
}

// The header, up to its own digest.
std::string encode_header_fields(const CompileHeader& header, uint64_t compressed_record_size) {
  Encoder out;
  out.text(kCompileFormat).digest(header.id.key).digest(header.id.record);
  out.number(std::llround(std::max(header.seconds, 0.0) * kMillisecondsPerSecond));
  out.number(header.record_size).number(compressed_record_size).number(header.body_size);
  out.digest(header.body_digest);
  return out.bytes();
}

std::string encode_file_sizes(const std::vector<uint64_t>& sizes) {
  Encoder out;
  out.number(sizes.size());
  for (const uint64_t size : sizes) out.number(size);
  return out.bytes();
}

}  // namespace

CompileHeader CompileHeader::decode(std::string_view bytes, const CompileId& expected) {
  Decoder in(bytes);
  if (in.text() != kCompileFormat) throw damaged_compile("has no header");

  CompileHeader header;
  header.id = {.key = in.digest(), .record = in.digest()};
  header.seconds = static_cast<double>(in.number()) / kMillisecondsPerSecond;
  header.record_size = in.number();
  const uint64_t compressed_record_size = in.number();
  header.body_size = in.number();
  header.body_digest = in.digest();

  const size_t fields_size = encode_header_fields(header, compressed_record_size).size();
  if (in.digest() != Digest::of(bytes.substr(0, fields_size))) throw damaged_compile("has a damaged header");
  if (header.id != expected) throw damaged_compile("belongs to another compile");
  if (std::max(compressed_record_size, header.body_size) > kLargestCompileOutput) {
    throw damaged_compile("is too large");
  }
  header.record_offset = fields_size + Digest::kSize;
  header.head_size = header.record_offset + compressed_record_size;
  return header;
}

std::string CompileHeader::decode_record(std::string_view head) const {
  if (head.size() != head_size) throw damaged_compile("has the wrong size");
  std::string record = std::move(decompress_pieces(head.substr(record_offset), {record_size}).front());
  if (Digest::of(record) != id.record) throw damaged_compile("has a damaged record");
  return record;
}

void CompileHeader::verify_body(std::string_view body) const {
  if (Digest::of(body) != body_digest) throw damaged_compile("has damaged files");
}

std::vector<std::string> CompileHeader::decode_files(std::string_view body) {
  Decoder in(body);
  std::vector<uint64_t> sizes;
  for (uint64_t remaining = in.number(); remaining > 0; --remaining) sizes.push_back(in.number());
  return decompress_pieces(body.substr(encode_file_sizes(sizes).size()), sizes);
}

EncodedCompile EncodedCompile::encode(const Digest& key, std::string_view record,
                                      const std::vector<std::string>& files, double seconds) {
  EncodedCompile result{.id = {.key = key, .record = Digest::of(record)}};

  std::vector<uint64_t> sizes;
  for (const std::string& file : files) sizes.push_back(file.size());
  result.body = encode_file_sizes(sizes);
  for (const std::string& file : files) append_compressed(file, result.body);

  std::string compressed_record;
  append_compressed(record, compressed_record);
  const CompileHeader header{.id = result.id,
                             .seconds = seconds,
                             .record_size = record.size(),
                             .body_size = result.body.size(),
                             .body_digest = Digest::of(result.body)};
  result.head = encode_header_fields(header, compressed_record.size());
  const Digest header_digest = Digest::of(result.head);
  result.head.append(header_digest.bytes()).append(compressed_record);
  return result;
}

void EncodedCompile::verify() const {
  const CompileHeader header = CompileHeader::decode(head, id);
  header.decode_record(head);
  header.verify_body(body);
}

}  // namespace slipway::store

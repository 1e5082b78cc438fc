// Lists the AMD GPU code in clang's offload bundles, which hold code objects for several GPU targets. All
// integers in a bundle are little-endian.
//
// A plain bundle:
//
//   header     "__CLANG_OFFLOAD_BUNDLE__", and the number of entries
//   index      for each entry: the payload's offset and size, the length of an id, and the id
//   payloads   the code objects
//
// An id looks like "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+". The bundle does not record its total size.
//
// A compressed bundle is "CCOB", a version, a compression method and some sizes, followed by one zlib or zstd
// stream that contains a whole plain bundle. Only the start of the stream is needed for the index.

#include "gpu/bundle.hpp"

#include <algorithm>
#include <optional>
#include <string>

#include "base/units.hpp"
#include "gpu/decompress.hpp"

namespace slipway::gpu {
namespace {

constexpr uint64_t kPlainHeaderSize = 32;
constexpr Field kPlainEntryCount{.offset = 24, .width = 8};

// The part of an index record that comes before the id.
constexpr uint64_t kRecordHeaderSize = 24;
constexpr Field kRecordPayloadOffset{.offset = 0, .width = 8};
constexpr Field kRecordPayloadSize{.offset = 8, .width = 8};
constexpr Field kRecordIdLength{.offset = 16, .width = 8};

// This many bytes are read from the start of each bundle. A bundle with a longer index counts as damaged.
constexpr uint64_t kMaxIndexSize = 32 * kKiB;
// Bounds the memory that a crafted id can take up in a CodeList.
constexpr size_t kMaxTargetLength = 64;

constexpr Field kCompressedVersion{.offset = 4, .width = 2};
constexpr Field kCompressedMethod{.offset = 6, .width = 2};
constexpr uint64_t kMethodZlib = 0;
constexpr uint64_t kMethodZstd = 1;

// The rest of a compressed bundle's header differs between versions.
struct CompressedLayout {
  uint64_t header_size;
  std::optional<Field> total_size;  // includes the header; version 1 has no such field
  Field uncompressed_size;
};

std::optional<CompressedLayout> layout_of_version(uint64_t version) {
  switch (version) {
    case 1: return CompressedLayout{.header_size = 20, .uncompressed_size = {.offset = 8, .width = 4}};
    case 2:
      return CompressedLayout{.header_size = 24,
                              .total_size = Field{.offset = 8, .width = 4},
                              .uncompressed_size = {.offset = 12, .width = 4}};
    case 3:
      return CompressedLayout{.header_size = 32,
                              .total_size = Field{.offset = 8, .width = 8},
                              .uncompressed_size = {.offset = 16, .width = 8}};
    default: return std::nullopt;
  }
}

void add_bundle_entry(std::string_view id, uint64_t payload_size, CodeList& code) {
  if (id.starts_with("host") || payload_size == 0) return;

  const size_t hyphen = std::min(id.find("-gfx"), id.find("-amdgcnspirv"));
  if (hyphen == std::string_view::npos) {
    code.unreadable = Vendor::Amd;
    return;
  }
  code.add({.target = amd_target(id.substr(hyphen + 1, kMaxTargetLength))}, payload_size);
}

// Reads the index from `start`, the first bytes of a plain bundle that cannot be longer than `max_size`.
// Returns the size of the bundle, or nullopt if the bundle is damaged.
std::optional<uint64_t> read_plain_bundle(std::string_view start, uint64_t max_size, CodeList& code) {
  if (!start.starts_with(kPlainBundleMagic) || start.size() < kPlainHeaderSize) return std::nullopt;

  const uint64_t entry_count = read_field(start, kPlainEntryCount);
  uint64_t index_end = kPlainHeaderSize;
  uint64_t payloads_end = 0;
  for (uint64_t i = 0; i < entry_count; ++i) {
    const std::string_view record = start.substr(index_end);
    const uint64_t payload_offset = read_field(record, kRecordPayloadOffset);
    const uint64_t payload_size = read_field(record, kRecordPayloadSize);
    const uint64_t id_length = read_field(record, kRecordIdLength);
    const bool record_fits =
        record.size() >= kRecordHeaderSize && id_length <= record.size() - kRecordHeaderSize;
    const bool payload_fits = payload_offset <= max_size && payload_size <= max_size - payload_offset;
    if (!record_fits || !payload_fits) return std::nullopt;

    add_bundle_entry(record.substr(kRecordHeaderSize, id_length), payload_size, code);
    index_end += kRecordHeaderSize + id_length;
    payloads_end = std::max(payloads_end, payload_offset + payload_size);
  }
  return std::max(index_end, payloads_end);
}

// Replaces the uncompressed size of each entry with the entry's share of the compressed bundle.
void scale_to_compressed_size(CodeList& code, uint64_t uncompressed_size, uint64_t compressed_size) {
  for (auto& [kind, amount] : code.entries) {
    const double share = static_cast<double>(amount.bytes) / static_cast<double>(uncompressed_size);
    amount.bytes = static_cast<uint64_t>(std::min(1.0, share) * static_cast<double>(compressed_size));
  }
}

// Reads the compressed bundle at the start of `data`, whose first bytes are `header`, into an empty `code`.
// Returns the size of the bundle, or nullopt if the bundle is damaged.
std::optional<uint64_t> read_compressed_bundle(const FileBytes& data, std::string_view header,
                                               CodeList& code) {
  const std::optional<CompressedLayout> layout = layout_of_version(read_field(header, kCompressedVersion));
  const uint64_t method = read_field(header, kCompressedMethod);
  if (!layout || (method != kMethodZlib && method != kMethodZstd)) return std::nullopt;

  // If the header has no total size, the bundle's end is found by decompressing the whole stream.
  const bool is_size_known = layout->total_size.has_value();
  uint64_t total_size = is_size_known ? read_field(header, *layout->total_size) : data.size();
  if (total_size < layout->header_size || total_size > data.size()) return std::nullopt;

  const FileBytes stream = data.part(layout->header_size, total_size - layout->header_size);
  const Compression compression = method == kMethodZlib ? Compression::Zlib : Compression::Zstd;
  const StopAt stop_at = is_size_known ? StopAt::EndOfPrefix : StopAt::EndOfStream;
  const DecompressedPrefix prefix = decompress_prefix(stream, compression, kMaxIndexSize, stop_at);
  if (!is_size_known) total_size = layout->header_size + prefix.stream_size;
  if (total_size == layout->header_size) return std::nullopt;

  const uint64_t uncompressed_size = read_field(header, layout->uncompressed_size);
  if (!read_plain_bundle(prefix.bytes, uncompressed_size, code)) return std::nullopt;
  scale_to_compressed_size(code, uncompressed_size, total_size);
  return total_size;
}

// `start` holds the first kMaxIndexSize bytes of `data`.
std::optional<uint64_t> read_bundle(const FileBytes& data, std::string_view start, CodeList& code) {
  if (start.starts_with(kCompressedBundleMagic)) return read_compressed_bundle(data, start, code);
  return read_plain_bundle(start, data.size(), code);
}

}  // namespace

std::optional<uint64_t> read_one_bundle(const FileBytes& data, CodeList& code) {
  return read_bundle(data, data.read(0, kMaxIndexSize), code);
}

bool is_offload_bundle(std::string_view start) {
  if (start.starts_with(kPlainBundleMagic)) return true;

  // Other files may start with "CCOB" too, so the version must be a small number.
  constexpr uint64_t kMaxPlausibleVersion = 255;
  const size_t method_end = kCompressedMethod.offset + kCompressedMethod.width;
  return start.starts_with(kCompressedBundleMagic) && start.size() > method_end &&
         read_field(start, kCompressedVersion) <= kMaxPlausibleVersion;
}

void read_bundles(const FileBytes& section, CodeList& code) {
  uint64_t offset = 0;
  while (offset < section.size()) {
    const std::string start = section.read(offset, kMaxIndexSize);
    const size_t padding = count_leading_zero_bytes(start);
    if (padding > 0) {
      offset += padding;
      continue;
    }

    // The entries are collected separately, because the entries of a damaged bundle do not count.
    CodeList entries;
    const std::optional<uint64_t> bundle_size = read_bundle(section.part(offset), start, entries);
    if (!bundle_size) {
      code.unreadable = Vendor::Amd;
      return;
    }

    code.add(entries);
    offset += *bundle_size;
  }
}

}  // namespace slipway::gpu

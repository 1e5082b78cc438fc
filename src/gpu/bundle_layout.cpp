// Parses the headers and the indexes of offload bundles.

#include "gpu/bundle_layout.hpp"

#include <algorithm>

#include "gpu/bundle.hpp"

namespace slipway::gpu {
namespace {

// The part of an index record that comes before the id.
constexpr uint64_t kRecordHeaderSize = 24;
constexpr Field kRecordPayloadOffset{.offset = 0, .width = 8};
constexpr Field kRecordPayloadSize{.offset = 8, .width = 8};
constexpr Field kRecordIdLength{.offset = 16, .width = 8};

// Bounds the memory that a crafted id can take up in a CodeList.
constexpr size_t kMaxTargetLength = 64;

constexpr uint64_t kMaxCompressedHeaderSize = 32;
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

std::optional<Code> code_of_bundle_id(std::string_view id) {
  const size_t hyphen = std::min(id.find("-gfx"), id.find("-amdgcnspirv"));
  if (hyphen == std::string_view::npos) return std::nullopt;
  return Code{.target = amd_target(id.substr(hyphen + 1, kMaxTargetLength))};
}

}  // namespace

std::optional<BundleIndex> read_bundle_index(std::string_view start, uint64_t max_size) {
  if (!start.starts_with(kPlainBundleMagic) || start.size() < kPlainHeaderSize) return std::nullopt;

  const uint64_t entry_count = read_field(start, kPlainEntryCount);
  BundleIndex index{.index_end = kPlainHeaderSize};
  for (uint64_t i = 0; i < entry_count; ++i) {
    const std::string_view record = start.substr(index.index_end);
    const uint64_t payload_offset = read_field(record, kRecordPayloadOffset);
    const uint64_t payload_size = read_field(record, kRecordPayloadSize);
    const uint64_t id_length = read_field(record, kRecordIdLength);
    const bool record_fits =
        record.size() >= kRecordHeaderSize && id_length <= record.size() - kRecordHeaderSize;
    const bool payload_fits = payload_offset <= max_size && payload_size <= max_size - payload_offset;
    if (!record_fits || !payload_fits) return std::nullopt;

    const std::string_view id = record.substr(kRecordHeaderSize, id_length);
    BundleEntry& entry = index.entries.emplace_back();
    entry.record = record.substr(0, kRecordHeaderSize + id_length);
    entry.payload_offset = payload_offset;
    entry.payload_size = payload_size;
    entry.is_for_gpu = !id.starts_with("host") && payload_size > 0;
    if (entry.is_for_gpu) entry.code = code_of_bundle_id(id);

    index.index_end += entry.record.size();
    index.size = std::max(index.size, payload_offset + payload_size);
  }
  index.size = std::max(index.size, index.index_end);
  return index;
}

// Only the start of the stream is needed for the index.
std::optional<CompressedBundle> read_compressed_bundle(const FileBytes& data) {
  const std::string header = data.read(0, kMaxCompressedHeaderSize);
  const std::optional<CompressedLayout> layout = layout_of_version(read_field(header, kCompressedVersion));
  const uint64_t method = read_field(header, kCompressedMethod);
  if (!layout || (method != kMethodZlib && method != kMethodZstd)) return std::nullopt;

  CompressedBundle bundle;
  bundle.compression = method == kMethodZlib ? Compression::Zlib : Compression::Zstd;
  bundle.header_size = layout->header_size;
  bundle.size_field = layout->total_size;
  bundle.size = bundle.size_field ? read_field(header, *bundle.size_field) : data.size();
  bundle.uncompressed_size = read_field(header, layout->uncompressed_size);
  if (bundle.size < bundle.header_size || bundle.size > data.size()) return std::nullopt;

  // If the header has no total size, the bundle's end is found by decompressing the whole stream.
  const FileBytes stream = data.part(bundle.header_size, bundle.size - bundle.header_size);
  const StopAt stop_at = bundle.size_field ? StopAt::EndOfPrefix : StopAt::EndOfStream;
  const DecompressedPrefix prefix = decompress_prefix(stream, bundle.compression, kMaxIndexSize, stop_at);
  if (!bundle.size_field) bundle.size = bundle.header_size + prefix.stream_size;
  if (bundle.size == bundle.header_size) return std::nullopt;

  std::optional<BundleIndex> index = read_bundle_index(prefix.bytes, bundle.uncompressed_size);
  if (!index) return std::nullopt;
  bundle.index = std::move(*index);
  return bundle;
}

}  // namespace slipway::gpu

// Drops entries from one of AMD's offload bundles. The function is declared in gpu/prune.hpp.
//
// A dropped entry leaves the index, and zeros replace its payload. The other payloads stay where they are.
// A compressed bundle is one stream, and so is decompressed, pruned and compressed again.

#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <memory>

#include "base/md5.hpp"
#include "gpu/bundle.hpp"
#include "gpu/bundle_layout.hpp"
#include "gpu/prune.hpp"

namespace slipway::gpu {
namespace {

// A bundle is pruned in memory. A larger bundle stays as it is.
constexpr uint64_t kMaxPrunedBundleSize = 2 * kGiB;

bool has_separate_payloads(const BundleIndex& index) {
  std::vector<std::pair<uint64_t, uint64_t>> payloads;  // the offset and the size
  for (const BundleEntry& entry : index.entries) {
    if (entry.payload_size > 0) payloads.emplace_back(entry.payload_offset, entry.payload_size);
  }
  std::ranges::sort(payloads);

  uint64_t previous_end = index.index_end;
  for (const auto& [offset, size] : payloads) {
    if (offset < previous_end) return false;
    previous_end = offset + size;
  }
  return true;
}

// The entries that go. There are none unless the whole index is understood.
std::vector<const BundleEntry*> entries_to_drop(const BundleIndex& index, const KeptCode& kept) {
  if (!has_separate_payloads(index)) return {};

  std::vector<const BundleEntry*> gpu_entries;
  std::vector<std::pair<Code, uint64_t>> codes;
  for (const BundleEntry& entry : index.entries) {
    if (!entry.is_for_gpu) continue;
    if (!entry.code) return {};
    gpu_entries.push_back(&entry);
    codes.emplace_back(*entry.code, entry.payload_size);
  }

  const std::vector<bool> stays = choose_kept_entries(codes, kept);
  std::vector<const BundleEntry*> dropped;
  for (size_t i = 0; i < stays.size(); ++i) {
    if (!stays[i]) dropped.push_back(gpu_entries[i]);
  }
  return dropped;
}

// `bundle` holds the whole plain bundle. Returns the code that was dropped.
CodeList drop_bundle_entries(std::string& bundle, const BundleIndex& index,
                             const std::vector<const BundleEntry*>& dropped) {
  CodeList dropped_code;
  std::string records;
  for (const BundleEntry& entry : index.entries) {
    if (std::ranges::count(dropped, &entry) == 0) {
      records += entry.record;
      continue;
    }
    bundle.replace(entry.payload_offset, entry.payload_size, entry.payload_size, '\0');
    dropped_code.add(entry.code.value(), entry.payload_size);
  }

  records.resize(index.index_end - kPlainHeaderSize);
  bundle.replace(kPlainHeaderSize, records.size(), records);
  write_field(bundle, kPlainEntryCount, index.entries.size() - dropped.size());
  return dropped_code;
}

std::string checksum_of_bundle(const std::string& plain) {
  StringReader reader(plain);
  return md5_of(reader).substr(0, kBundleChecksumSize);
}

// Returns nullopt if the stream would be longer than `max_size`.
std::optional<std::string> compress_bundle(const std::string& plain, Compression compression,
                                           uint64_t max_size) {
  std::string stream(max_size, '\0');
  if (compression == Compression::Zlib) {
    uLongf size = stream.size();
    const int status = ::compress(reinterpret_cast<Bytef*>(stream.data()), &size,
                                  reinterpret_cast<const Bytef*>(plain.data()), plain.size());
    if (status != Z_OK) return std::nullopt;
    stream.resize(size);
    return stream;
  }

  // The code objects for two modes of one GPU are nearly equal, and lie far apart.
  const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_enableLongDistanceMatching, 1);
  const size_t size = ZSTD_compress2(context.get(), stream.data(), stream.size(), plain.data(), plain.size());
  if (ZSTD_isError(size) != 0) return std::nullopt;
  stream.resize(size);
  return stream;
}

std::optional<PrunedModule> prune_compressed_bundle(const FileBytes& data, const KeptCode& kept) {
  const std::optional<CompressedBundle> bundle = read_compressed_bundle(data);
  if (!bundle) return std::nullopt;
  PrunedModule module{.old_size = bundle->size};
  const std::vector<const BundleEntry*> dropped = entries_to_drop(bundle->index, kept);
  if (dropped.empty() || bundle->uncompressed_size > kMaxPrunedBundleSize) return module;

  const FileBytes old_stream = data.part(bundle->header_size, bundle->size - bundle->header_size);
  std::string plain =
      decompress_prefix(old_stream, bundle->compression, bundle->uncompressed_size, StopAt::EndOfPrefix)
          .bytes;
  std::string header = data.read(0, bundle->header_size);
  if (plain.size() != bundle->uncompressed_size || !header.ends_with(checksum_of_bundle(plain)))
    return module;

  const CodeList dropped_code = drop_bundle_entries(plain, bundle->index, dropped);
  const std::optional<std::string> stream = compress_bundle(plain, bundle->compression, old_stream.size());
  if (!stream) return module;

  header.replace(header.size() - kBundleChecksumSize, kBundleChecksumSize, checksum_of_bundle(plain));
  if (bundle->size_field) write_field(header, *bundle->size_field, header.size() + stream->size());
  module.bytes = header + *stream;

  // The dropped entries share the bytes that the stream has lost.
  module.dropped = dropped_code;
  scale_sizes(module.dropped, dropped_code.bytes_unusable_on({}), module.old_size - module.bytes.size());
  return module;
}

}  // namespace

std::optional<PrunedModule> prune_bundle(const FileBytes& data, const KeptCode& kept) {
  const std::string start = data.read(0, kMaxIndexSize);
  if (start.starts_with(kCompressedBundleMagic)) return prune_compressed_bundle(data, kept);

  const std::optional<BundleIndex> index = read_bundle_index(start, data.size());
  if (!index) return std::nullopt;
  PrunedModule module{.old_size = index->size};
  const std::vector<const BundleEntry*> dropped = entries_to_drop(*index, kept);
  if (dropped.empty() || index->size > kMaxPrunedBundleSize) return module;

  module.bytes = data.read(0, index->size);
  module.dropped = drop_bundle_entries(module.bytes, *index, dropped);
  return module;
}

}  // namespace slipway::gpu

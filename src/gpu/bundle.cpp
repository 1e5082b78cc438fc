// Lists the AMD GPU code in clang's offload bundles. gpu/bundle_layout.hpp describes the format.

#include "gpu/bundle.hpp"

#include <optional>
#include <string>

#include "gpu/bundle_layout.hpp"

namespace slipway::gpu {
namespace {

void add_bundle_entries(const BundleIndex& index, CodeList& code) {
  for (const BundleEntry& entry : index.entries) {
    if (entry.code) {
      code.add(*entry.code, entry.payload_size);
    } else if (entry.is_for_gpu) {
      code.unreadable = Vendor::Amd;
    }
  }
}

// Reads into an empty `code`. `start` holds the first kMaxIndexSize bytes of `data`.
// Returns the size of the bundle, or nullopt if the bundle is damaged.
std::optional<uint64_t> read_bundle(const FileBytes& data, std::string_view start, CodeList& code) {
  if (start.starts_with(kCompressedBundleMagic)) {
    const std::optional<CompressedBundle> bundle = read_compressed_bundle(data);
    if (!bundle) return std::nullopt;
    add_bundle_entries(bundle->index, code);
    scale_sizes(code, bundle->uncompressed_size, bundle->size);
    return bundle->size;
  }

  const std::optional<BundleIndex> index = read_bundle_index(start, data.size());
  if (!index) return std::nullopt;
  add_bundle_entries(*index, code);
  return index->size;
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

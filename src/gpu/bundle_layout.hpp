#pragma once

// The layout of clang's offload bundles, which hold code objects for several AMD targets.
// All integers in a bundle are little-endian.
//
// A plain bundle:
//
//   header     "__CLANG_OFFLOAD_BUNDLE__", and the number of entries
//   index      for each entry: the payload's offset and size, the length of an id, and the id
//   payloads   the code objects
//
// An id looks like "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+". The bundle does not record its total size.
//
// A compressed bundle is "CCOB", a version, a compression method, some sizes and a checksum, followed by one
// zlib or zstd stream that contains a whole plain bundle.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.hpp"
#include "gpu/code.hpp"
#include "gpu/decompress.hpp"
#include "gpu/file_bytes.hpp"

namespace slipway::gpu {

constexpr uint64_t kPlainHeaderSize = 32;
constexpr Field kPlainEntryCount{.offset = 24, .width = 8};
constexpr Field kCompressedVersion{.offset = 4, .width = 2};
constexpr Field kCompressedMethod{.offset = 6, .width = 2};
// The header of a compressed bundle ends with this many bytes of the plain bundle's MD5.
constexpr uint64_t kBundleChecksumSize = 8;
// This many bytes are read from the start of each bundle. A bundle with a longer index counts as damaged.
constexpr uint64_t kMaxIndexSize = 32 * kKiB;

struct BundleEntry {
  std::string record;  // the entry's bytes in the index
  uint64_t payload_offset = 0;
  uint64_t payload_size = 0;
  bool is_for_gpu = false;   // false for the host's entry, and for an empty entry
  std::optional<Code> code;  // unset unless the id names an AMD target
};

struct BundleIndex {
  std::vector<BundleEntry> entries;
  uint64_t index_end = 0;
  uint64_t size = 0;  // of the whole plain bundle
};

// `start` has the first bytes of a plain bundle that cannot be longer than `max_size`.
// Returns nullopt if the bundle is damaged.
std::optional<BundleIndex> read_bundle_index(std::string_view start, uint64_t max_size);

struct CompressedBundle {
  Compression compression = Compression::Zstd;
  uint64_t header_size = 0;
  std::optional<Field> size_field;  // version 1 does not record the bundle's size
  uint64_t size = 0;                // with the header
  uint64_t uncompressed_size = 0;
  BundleIndex index;
};

// Reads the header and the index of the compressed bundle at the start of `data`.
// Returns nullopt if the bundle is damaged, or has an unknown version.
std::optional<CompressedBundle> read_compressed_bundle(const FileBytes& data);

}  // namespace slipway::gpu

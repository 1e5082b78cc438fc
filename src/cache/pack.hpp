#pragma once

// Writes and reads "packs": the blobs in which file content travels to and from a shared cache (--cache-from
// and --cache-to). A "content" is the bytes of one file.
//
// A pack is a zstd stream. Decompressed, it is a sequence of contents, each written as its size (8 bytes,
// little-endian) and then its bytes. A pack has no names and no digests: the reader hashes each content.

#include <string_view>
#include <vector>

#include "image/compression.hpp"
#include "image/image.hpp"
#include "store/contents.hpp"

namespace slipway::cache {

constexpr std::string_view kPackMediaType = "application/vnd.slipway.cache.pack.v1+zstd";

// The compression of packs and of the blob that holds a cache entry's metadata. zstd's level 1 favours
// speed over size.
constexpr image::Codec kCacheCodec{.compression = image::Compression::Zstd, .level = 1};

// Divides contents into packs. A large content gets a pack of its own, so it is stored only once, however
// many entries have it. Small contents share packs, and stay in the given order.
std::vector<store::ContentList> group_into_packs(const store::ContentList& contents);

// Writes a pack of `contents` to a new file at `path`, and returns the pack's descriptor.
// A `salt` that is not empty becomes one more content, which gives the pack another digest.
image::Descriptor write_pack(const store::ContentList& contents, store::ContentStore& content_store,
                             const fs::path& path, std::string_view salt = {});

// Adds every content of a pack to `content_store`.
void read_pack(Reader& pack, store::ContentStore& content_store);

}  // namespace slipway::cache

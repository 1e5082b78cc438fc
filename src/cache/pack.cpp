// Groups file contents into "packs", and writes and reads those packs. A pack is a zstd blob that carries the
// bytes of one or more files, each preceded by its size, to or from a build cache that machines share.

#include "cache/pack.hpp"

#include <fcntl.h>

#include <array>
#include <memory>
#include <optional>
#include <string>

#include "base/units.hpp"

namespace slipway::cache {
namespace {

// Content of at least this size gets a pack of its own.
// A lower limit stores fewer bytes twice, but makes more blobs, and each blob costs a request.
constexpr uint64_t kSmallestSoloContent = 4 * kMiB;
// The most bytes in a pack that several small files share. A reader that needs a single small file fetches
// the whole pack.
constexpr uint64_t kLargestSharedPack = 32 * kMiB;
// A pack is compressed in zstd frames of about this size, which bounds the writer's memory.
constexpr size_t kFrameSize = 4 * kMiB;

using SizeHeader = std::array<char, 8>;

SizeHeader encode_size(uint64_t size) {
  SizeHeader header{};
  for (size_t i = 0; i < header.size(); ++i) header[i] = static_cast<char>((size >> (8 * i)) & 0xff);
  return header;
}

uint64_t decode_size(const SizeHeader& header) {
  uint64_t size = 0;
  for (size_t i = 0; i < header.size(); ++i) {
    const uint64_t byte = static_cast<unsigned char>(header[i]);
    size |= byte << (8 * i);
  }
  return size;
}

// Compresses its input into a file, and hashes the compressed bytes.
class PackFileWriter final : public Writer {
 public:
  explicit PackFileWriter(const fs::path& path) : file_(Fd::open(path, O_WRONLY | O_CREAT, 0600)) {}

  void write(std::string_view data) override {
    uncompressed_ += data;
    if (uncompressed_.size() >= kFrameSize) write_frame();
  }

  image::Descriptor finish() {
    if (!uncompressed_.empty()) write_frame();
    return {.media_type = std::string(kPackMediaType),
            .digest = hash_.finish(),
            .size = static_cast<uint64_t>(file_.status().st_size)};
  }

 private:
  void write_frame() {
    const std::string_view frame = image::compress(kCacheCodec, uncompressed_, frame_buffer_);
    hash_.update(frame);
    file_.write(frame);
    uncompressed_.clear();
  }

  Fd file_;
  Sha256 hash_;
  std::string uncompressed_;
  std::vector<char> frame_buffer_;
};

}  // namespace

std::vector<store::ContentList> group_into_packs(const store::ContentList& contents) {
  std::vector<store::ContentList> packs;
  std::optional<size_t> shared_pack;  // the position of the pack that is being filled
  uint64_t shared_pack_size = 0;

  for (const auto& [content, size] : contents) {
    if (size >= kSmallestSoloContent) {
      packs.push_back({{content, size}});
      continue;
    }
    if (!shared_pack || shared_pack_size + size > kLargestSharedPack) {
      shared_pack = packs.size();
      shared_pack_size = 0;
      packs.emplace_back();
    }
    packs[*shared_pack].emplace_back(content, size);
    shared_pack_size += size;
  }
  return packs;
}

image::Descriptor write_pack(const store::ContentList& contents, store::ContentStore& content_store,
                             const fs::path& path, std::string_view salt) {
  PackFileWriter writer(path);
  for (const auto& [content, size] : contents) {
    const SizeHeader header = encode_size(size);
    writer.write({header.data(), header.size()});
    copy(*content_store.open(content, size), writer);
  }
  if (!salt.empty()) {
    const SizeHeader header = encode_size(salt.size());
    writer.write({header.data(), header.size()});
    writer.write(salt);
  }
  return writer.finish();
}

void read_pack(Reader& pack, store::ContentStore& content_store) {
  const std::unique_ptr<Reader> uncompressed = image::decompress(pack);
  SizeHeader header{};
  while (uncompressed->fill(header) == header.size()) {
    // add() stores the bytes under their true digest, so a damaged pack cannot pass off wrong content.
    content_store.add(*uncompressed, decode_size(header));
  }
}

}  // namespace slipway::cache

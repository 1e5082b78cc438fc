#include "cache/backend.hpp"

#include <fcntl.h>

#include <algorithm>

#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "image/compression.hpp"
#include "image/documents.hpp"
#include "image/manifest.hpp"
#include "net/http.hpp"
#include "store/encoding.hpp"
#include "store/tree_encoding.hpp"

namespace slipway::cache {
namespace {

constexpr std::string_view kConfigType = "application/vnd.slipway.cache.config.v1+json";
constexpr std::string_view kRecordType = "application/vnd.slipway.cache.record.v1+zstd";
constexpr std::string_view kPackType = "application/vnd.slipway.cache.pack.v1+zstd";
constexpr const char* kHeadAnnotation = "slipway.cache.head";
constexpr uint64_t kAloneFrom = 4 * kMiB;
constexpr uint64_t kPackSize = 32 * kMiB;
constexpr size_t kSizeBytes = 8;  // little-endian
constexpr image::Codec kPackCodec{image::Compression::Zstd, 1};

class PackWriter final : public Writer {
 public:
  explicit PackWriter(const fs::path& path) : file_(Fd::open(path, O_WRONLY | O_CREAT, 0600)) {}

  void write(std::string_view data) override {
    plain_ += data;
    if (plain_.size() >= 4 * kMiB) flush();
  }

  image::Descriptor finish() {
    if (!plain_.empty()) flush();
    return {std::string(kPackType), hash_.finish(), static_cast<uint64_t>(file_.status().st_size)};
  }

 private:
  void flush() {
    const std::string_view frame = image::compress(kPackCodec, plain_, buffer_);
    hash_.update(frame);
    file_.write(frame);
    plain_.clear();
  }

  Fd file_;
  Sha256 hash_;
  std::string plain_;
  std::vector<char> buffer_;
};

// Says whether an entry is the wanted one, without its record.
std::string seal_of(const Digest& name, std::string_view head) {
  return KeyHasher("entry").add("name", name).add("head", head).finish().hex();
}

}  // namespace

std::optional<Entry> Backend::find(const Digest& name) {
  const std::optional<std::string> manifest = storage->find(name);
  if (!manifest) return std::nullopt;
  std::vector<image::Descriptor> parts = image::Document::parse(*manifest).parts;
  try {
    const std::unique_ptr<Reader> record = image::open_verified(*storage, parts.at(0));
    const std::string bytes = image::decompress(*record)->read_all(kGiB, "a record");
    store::Decoder in(bytes);
    Entry entry{std::string(in.text()), store::decode_tree(in.text())};
    const std::lock_guard lock(mutex_);
    if (parts[0].annotations[kHeadAnnotation] != seal_of(name, entry.head))
      throw Error(Fault::Input, "it is another's");
    std::vector<std::shared_ptr<const image::Descriptor>> packs;
    for (auto part = parts.begin() + 1; part != parts.end(); ++part) {
      if (lost_.contains(part->digest)) return std::nullopt;
      if (part->media_type == kPackType) {
        packs.push_back(std::make_shared<image::Descriptor>(*part));
      } else {
        entry.blobs.push_back(*part);
      }
    }
    for (const auto& content : store::contents_of(*entry.tree))
      packs_.emplace(content.first, packs.at(in.number()));
    return entry;
  } catch (const net::NetworkError&) {
    throw;  // the cache is down, and the entry may be sound
  } catch (const std::exception& exception) {
    throw_if_interrupted();
    if (!parts.empty()) forget(parts[0]);
    throw Error(Fault::Input, "the entry " + name.hex().substr(0, 12) + " is damaged: " + exception.what());
  }
}

bool Backend::holds(const Digest& name, std::string_view head) {
  try {
    const std::optional<std::string> manifest = storage->find(name);
    if (!manifest) return false;
    std::vector<image::Descriptor> parts = image::Document::parse(*manifest).parts;
    for (const image::Descriptor& part : parts) {
      if (!storage->still_has(part)) forget(part);
    }
    const std::lock_guard lock(mutex_);
    return !parts.empty() && parts[0].annotations[kHeadAnnotation] == seal_of(name, head) &&
           std::ranges::none_of(parts,
                                [&](const image::Descriptor& part) { return lost_.contains(part.digest); });
  } catch (const Error& error) {
    if (error.fault() != Fault::Input) throw;
    return false;
  }
}

void Backend::put(const Digest& name, const Entry& entry, image::BlobSource* source,
                  const std::function<bool()>& is_wanted) {
  put_packs(*entry.tree);
  store::Encoder record;
  record.text(entry.head).text(store::encode_tree(*entry.tree));
  image::Document manifest{
      std::string(image::kOciManifest), false, {{}}, put_text(kConfigType, R"({"schema":1})")};
  std::map<Digest, size_t> numbers;
  for (const auto& content : store::contents_of(*entry.tree)) {
    const image::Descriptor pack = pack_of(content.first).value();
    const auto [known, is_new] = numbers.emplace(pack.digest, numbers.size());
    if (is_new) manifest.parts.push_back(pack);
    record.number(known->second);
  }
  parallel_for(entry.blobs.size(), [&](size_t i) { storage->put_blob(entry.blobs[i], *source); });
  manifest.parts.insert(manifest.parts.end(), entry.blobs.begin(), entry.blobs.end());
  std::vector<char> buffer;
  manifest.parts[0] = put_text(kRecordType, std::string(image::compress(kPackCodec, record.bytes(), buffer)));
  manifest.parts[0].annotations[kHeadAnnotation] = seal_of(name, entry.head);
  {
    const std::lock_guard lock(mutex_);
    for (const image::Descriptor& part : manifest.parts) lost_.erase(part.digest);
  }
  if (!is_wanted || is_wanted()) storage->put(name, manifest.to_json());
}

// In the order of the paths, so that a directory's files are fetched together, and equal trees give equal
// packs.
void Backend::put_packs(const image::Node& tree) {
  std::vector<store::ContentList> groups;
  size_t open = 0;
  uint64_t open_size = kPackSize;
  for (const auto& [content, size] : store::contents_of(tree)) {
    if (pack_of(content)) continue;
    if (size >= kAloneFrom) {
      groups.push_back({{content, size}});
      continue;
    }
    if (open_size + size > kPackSize) {
      open = groups.size();
      open_size = 0;
      groups.emplace_back();
    }
    groups[open].emplace_back(content, size);
    open_size += size;
  }
  parallel_for(groups.size(), [&](size_t i) {
    const auto pack = std::make_shared<const image::Descriptor>(put_pack(groups[i]));
    const std::lock_guard lock(mutex_);
    for (const auto& content : groups[i]) packs_[content.first] = pack;
  });
}

image::Descriptor Backend::put_pack(const store::ContentList& contents) {
  const TempDir scratch = store_.scratch();
  const fs::path path = scratch.path() / "pack";
  PackWriter writer(path);
  for (const auto& [content, size] : contents) {
    std::string header;
    for (size_t i = 0; i < kSizeBytes; ++i) header += static_cast<char>(size >> (8 * i) & 0xff);
    writer.write(header);
    copy(*store_.contents().open(content, size), writer);
  }
  image::Descriptor pack = writer.finish();
  image::OneBlob source([&] { return std::make_unique<FileReader>(path); });
  storage->put_blob(pack, source);
  return pack;
}

image::Descriptor Backend::put_text(std::string_view type, const std::string& text) {
  image::Descriptor blob{std::string(type), Digest::of(text), text.size()};
  image::OneBlob source(text);
  storage->put_blob(blob, source);
  return blob;
}

std::optional<image::Descriptor> Backend::pack_of(const Digest& content) {
  const std::lock_guard lock(mutex_);
  const auto found = packs_.find(content);
  return found == packs_.end() ? std::nullopt : std::optional(*found->second);
}

void Backend::unpack(const image::Descriptor& pack) {
  const std::unique_ptr<Reader> packed = image::open_verified(*storage, pack);
  const std::unique_ptr<Reader> plain = image::decompress(*packed);
  for (std::array<char, kSizeBytes> header{}; plain->fill(header) == header.size();) {
    uint64_t size = 0;
    for (size_t i = 0; i < kSizeBytes; ++i)
      size |= uint64_t{static_cast<unsigned char>(header[i])} << (8 * i);
    store_.contents().add(*plain, size);  // under the digest that it really has
  }
}

void Backend::forget(const image::Descriptor& pack) {
  storage->distrust(pack.digest);
  const std::lock_guard lock(mutex_);
  lost_.insert(pack.digest);
  std::erase_if(packs_, [&](const auto& entry) { return entry.second->digest == pack.digest; });
}

}  // namespace slipway::cache

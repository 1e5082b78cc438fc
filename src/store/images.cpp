#include "store/images.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "image/layer_reader.hpp"
#include "image/layout.hpp"
#include "image/manifest.hpp"
#include "store/layers.hpp"
#include "store/remote_blobs.hpp"
#include "store/scan.hpp"
#include "store/store.hpp"

namespace slipway::store {
namespace {

using image::Image;

Fd open_input(const fs::path& path) {
  if (path == "-") {
    if (::isatty(STDIN_FILENO) == 0) return Fd::duplicate(STDIN_FILENO, "standard input");
    throw Error(Fault::Input, "standard input is a terminal").remedy("pipe a tar archive in, or name a file");
  }
  std::error_code failure;
  if (!fs::exists(path, failure) && !failure) {
    throw Error(Fault::Input, quote(path.string()) + " does not exist").remedy("check the path");
  }
  if (fs::is_directory(path, failure)) {
    throw Error(Fault::Input, quote(path.string()) + " is a directory").remedy("name a layout as oci:DIR");
  }
  return Fd::open(path, O_RDONLY);
}

// The file itself if it can be read in place, else its plain bytes in a file that has no name.
Fd open_plain(Store& store, const fs::path& path) {
  Fd file = open_input(path);
  if (S_ISREG(file.status().st_mode)) {
    std::array<char, 4> start{};
    if (image::detect_compression({start.data(), file.read_at(start, 0)}) == image::Compression::None)
      return file;
  }
  const std::string name = file.name();
  FileReader packed(std::move(file));
  const TempDir directory = store.scratch();
  Fd plain = Fd::open(directory.path() / "archive", O_RDWR | O_CREAT, 0600);
  FileWriter writer(Fd::duplicate(plain.get(), plain.name()));
  copy(*image::decompress(packed), writer);
  ::lseek(plain.get(), 0, SEEK_SET);
  return Fd::duplicate(plain.get(), name);
}

image::NodePtr read_root(Store& store, Fd file) {
  const std::string name = file.name();
  FileReader data(std::move(file));
  try {
    const image::NodePtr files = image::read_archive(data, store.contents(), Digest::of(random_hex(16)));
    if (files->children.empty()) throw Error(Fault::Input, "it holds no file");
    if (files->child("manifest.json") ? files->child("repositories") : files->child("oci-layout")) {
      throw Error(Fault::Input, "it is an image archive, not a root file system")
          .remedy("decompress it, and name it as oci-archive:FILE or docker-archive:FILE");
    }
    return image::apply_diff(image::empty_tree(), files);
  } catch (Error& error) {
    error.prefix("cannot import " + name);
    throw;
  }
}

Image image_of_tree(Store& store, const image::NodePtr& tree, image::Config config) {
  if (config.created.empty()) {
    int64_t newest = 0;
    image::walk(
        tree, [&](const RootPath&, const image::Node& node) { newest = std::max(newest, node.info.mtime); });
    config.created = format_time(newest - newest % kNanosecondsPerSecond);
  }
  const LayerFormat format;
  Layer layer = Layers(store).of_diff(store.diffs().save(tree), format);
  layer.blob.media_type = image::layer_media_type(image::MediaTypes::Oci, format.codec.compression);
  config.diff_ids = {layer.diff_id};
  config.history = {{.created = config.created, .created_by = "slipway import"}};
  Image image = image::make_image(config.to_json(), {layer.blob}, image::MediaTypes::Oci);
  image.blobs = store.blob_source();
  return copy_into(store, image);
}

// The store's blobs, for a search that may well meet one that was never fetched.
class PresentBlobs final : public image::BlobSource {
 public:
  struct Absent {};

  explicit PresentBlobs(BlobStore& blobs) : blobs_(blobs) {}
  std::unique_ptr<Reader> open(const image::Descriptor& blob) override {
    if (!blobs_.size_of(blob.digest)) throw Absent();
    return blobs_.open(blob);
  }

 private:
  BlobStore& blobs_;
};

std::optional<Image> load_if_present(Store& store, const image::Descriptor& manifest,
                                     const image::Platform& platform = image::Platform::host()) {
  try {
    Image image = image::load_image(std::make_shared<PresentBlobs>(store.blobs()), manifest, platform);
    image.blobs = store.blob_source();
    return image;
  } catch (const PresentBlobs::Absent&) {
    return std::nullopt;
  }
}

std::optional<Image> find_by_digest(Store& store, const Digest& digest,
                                    const image::Platform& platform = image::Platform::host()) {
  const std::optional<uint64_t> size = store.blobs().size_of(digest);
  if (!size || *size > image::kLargestDocument) return std::nullopt;
  try {
    return load_if_present(store, {.digest = digest, .size = *size}, platform);
  } catch (const Error& error) {
    if (error.fault() != Fault::Input) throw;
    return std::nullopt;  // a blob, but no manifest
  }
}

// An id is a manifest's digest or, for an image with a name, also its config's, or the start of either.
std::optional<Image> find_by_id(Store& store, std::string_view id) {
  if (!looks_like_id(id)) return std::nullopt;
  consume_prefix(id, "sha256:");
  if (const auto digest = Digest::try_parse("sha256:" + std::string(id))) {
    if (std::optional<Image> image = find_by_digest(store, *digest)) return image;
  }
  for (const Tag& tag : store.tags().list()) {
    std::optional<Image> image = load_if_present(store, tag.manifest);
    if (image &&
        (tag.manifest.digest.hex().starts_with(id) || image->config_blob.digest.hex().starts_with(id))) {
      return image;
    }
  }
  return std::nullopt;
}

Image open_directory(Store& store, const fs::path& directory, const image::Platform& platform) {
  if (std::error_code ignored; !fs::is_directory(directory, ignored)) {
    throw Error(Fault::Input, quote(directory.string()) + " is not a directory").remedy("check the path");
  }
  return import_root(store, directory, {.platform = platform});
}

}  // namespace

std::optional<Image> find_image(Store& store, const image::Reference& name, const image::Platform& platform) {
  if (const auto manifest = store.tags().get(name)) return load_if_present(store, *manifest);
  return name.digest() ? find_by_digest(store, *name.digest(), platform) : std::nullopt;
}

bool looks_like_id(std::string_view name) {
  constexpr size_t kShortestId = 12;
  consume_prefix(name, "sha256:");
  return name.size() >= kShortestId && name.find_first_not_of("0123456789abcdef") == std::string::npos;
}

void keep_documents(Store& store, const Image& image) {
  store.blobs().put(image.config_json);
  store.blobs().put(image.manifest_json);
}

Image copy_into(Store& store, const Image& image,
                const std::function<void(const image::Descriptor&)>& copied) {
  constexpr unsigned kDownloads = 6;
  std::vector<image::Descriptor> missing;
  for (const image::Descriptor& layer : image.layers) {
    if (store.blobs().has(layer) || std::ranges::count(missing, layer.digest, &image::Descriptor::digest) > 0)
      continue;
    missing.push_back(layer);
  }
  std::ranges::stable_sort(missing, std::greater(), &image::Descriptor::size);
  const auto copy_one = [&](size_t i) {
    try {
      store.blobs().copy_from(*image.blobs, missing[i]);
    } catch (const Error& error) {
      if (error.fault() != Fault::Input || error.place() || !can_fetch_later(store, image, missing[i])) throw;
      throw Error(Fault::Host, error.what()).remedy("the registry, or a proxy before it, has damaged it");
    }
    if (copied) copied(missing[i]);
  };
  parallel_for(missing.size(), copy_one, std::max(kDownloads, usable_cores()));
  keep_documents(store, image);
  Image stored = image;
  stored.blobs = store.blob_source();
  return stored;
}

Image import_root(Store& store, const fs::path& tar_or_directory, image::Config config) {
  std::error_code ignored;
  const image::NodePtr tree = fs::is_directory(tar_or_directory, ignored)
                                  ? scan_directory(fs::canonical(tar_or_directory), store.contents())
                                  : read_root(store, open_input(tar_or_directory));
  return image_of_tree(store, tree, std::move(config));
}

std::optional<Image> open_local_image(Store& store, const std::string& name,
                                      const image::Platform& platform) {
  std::string_view rest = name;
  if (consume_prefix(rest, "dir:")) return open_directory(store, rest, platform);
  if (consume_prefix(rest, "oci:") || consume_prefix(rest, "oci-layout://")) {
    const auto [path, selector] = image::Location::parse(rest);
    return image::open_layout(path, selector, platform);
  }
  if (consume_prefix(rest, "oci-archive:") || consume_prefix(rest, "docker-archive:")) {
    const auto [path, selector] = image::Location::parse(rest);
    return image::open_archive(open_plain(store, path), selector, platform);
  }
  if (const auto reference = image::Reference::try_parse(name)) {
    if (std::optional<Image> image = find_image(store, *reference, platform)) return image;
  }
  std::optional<Image> image = find_by_id(store, name);
  if (!image) image::Reference::parse(name);  // throws if it is no name at all
  return image;
}

Image require_local_image(Store& store, const std::string& name, const image::Platform& platform) {
  if (std::optional<Image> image = open_local_image(store, name, platform)) return std::move(*image);
  throw no_such_image(store, name);
}

std::string suggest_image(Store& store, const std::string& name, std::string otherwise) {
  std::vector<std::string> names;
  for (const Tag& tag : store.tags().list()) names.push_back(tag.name.familiar());
  const auto reference = image::Reference::try_parse(name);
  return suggest(reference ? reference->familiar() : name, names, std::move(otherwise));
}

Error no_such_image(Store& store, const std::string& name) {
  return Error(Fault::Input, "the store has no image named " + quote(name))
      .remedy(suggest_image(store, name, "slipway images lists those that it has"));
}

Image open_path(Store& store, const fs::path& path, const image::Platform& platform) {
  if (std::error_code ignored; path != "-" && fs::is_directory(path, ignored)) {
    return image::is_layout(path) ? image::open_layout(path, "", platform)
                                  : open_directory(store, path, platform);
  }
  Fd file = open_plain(store, path);
  if (image::is_image_archive(file)) return image::open_archive(std::move(file), "", platform);
  return image_of_tree(store, read_root(store, std::move(file)), {.platform = platform});
}

}  // namespace slipway::store

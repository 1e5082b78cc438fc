// Opens images in local files: OCI layouts, image archives, and root file systems. A root file system is
// imported as a single-layer image into the store, Slipway's local directory of images.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "image/compression.hpp"
#include "image/layer_reader.hpp"
#include "image/layout.hpp"
#include "image/manifest.hpp"
#include "store/image_indexes.hpp"
#include "store/images.hpp"
#include "store/layers.hpp"
#include "store/scan.hpp"
#include "store/store.hpp"

namespace slipway::store {
namespace {

bool is_existing_directory(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

// The path "-" means standard input.
Fd open_archive_file(const fs::path& path) {
  if (path == "-") {
    if (::isatty(STDIN_FILENO) == 0) return Fd::duplicate(STDIN_FILENO, "standard input");
    throw Error(Fault::Input, "standard input is a terminal").remedy("pipe a tar archive in, or name a file");
  }

  // Other failures, such as a lack of permission, are left for open() to report.
  std::error_code failure;
  if (!fs::exists(path, failure) && !failure) {
    throw Error(Fault::Input, quote(path.string()) + " does not exist").remedy("check the path");
  }
  if (is_existing_directory(path)) {
    throw Error(Fault::Input, quote(path.string()) + " is a directory").remedy("name a layout as oci:DIR");
  }
  return Fd::open(path, O_RDONLY);
}

bool is_uncompressed_regular_file(const Fd& file) {
  if (!S_ISREG(file.status().st_mode)) return false;
  std::array<char, 4> magic{};
  const size_t count = file.read_at(magic, 0);
  return image::detect_compression({magic.data(), count}) == image::Compression::None;
}

// Reading an image archive needs random access, so a pipe or a compressed file is first decompressed into a
// temporary file. The temporary file is unlinked before this function returns.
Fd open_seekable_archive(Store& store, const fs::path& path) {
  Fd file = open_archive_file(path);
  if (is_uncompressed_regular_file(file)) return file;

  const std::string name = file.name();
  FileReader reader(std::move(file));
  const TempDir directory = store.scratch();
  const Fd temporary = Fd::open(directory.path() / "archive", O_RDWR | O_CREAT, 0600);
  FileWriter writer(Fd::duplicate(temporary.get(), temporary.name()));
  copy(*image::decompress(reader), writer);

  ::lseek(temporary.get(), 0, SEEK_SET);
  // Error messages should show the user's path, and not the temporary path.
  return Fd::duplicate(temporary.get(), name);
}

// `docker save` writes both "manifest.json" and "repositories". An OCI archive has "oci-layout".
bool has_files_of_image_archive(const image::Node& root) {
  if (root.child("manifest.json")) return root.child("repositories") != nullptr;
  return root.child("oci-layout") != nullptr;
}

// Reads a tar archive of a root file system, and adds the files' content to the store.
image::NodePtr read_root_archive(Store& store, Fd file) {
  const std::string name = file.name();
  FileReader reader(std::move(file));
  try {
    const Digest link_group_salt = Digest::of(random_hex(16));
    const image::NodePtr files = image::read_archive(reader, store.contents(), link_group_salt);
    if (files->children.empty()) throw Error(Fault::Input, "the archive holds no file");
    if (has_files_of_image_archive(*files)) {
      throw Error(Fault::Input, "the file is an image archive, not a root file system")
          .remedy("decompress the file, and name it as oci-archive:FILE or docker-archive:FILE");
    }
    return image::apply_diff(image::empty_tree(), files);
  } catch (Error& error) {
    error.prefix("cannot import " + name);
    throw;
  }
}

// Rounded down to a whole second.
int64_t newest_mtime(const image::NodePtr& tree) {
  int64_t newest = 0;
  const auto visit = [&](const RootPath&, const image::Node& node) {
    newest = std::max(newest, node.info.mtime);
  };
  image::walk(tree, visit);
  return newest - newest % kNanosecondsPerSecond;
}

image::Image make_single_layer_image(Store& store, const image::NodePtr& tree, image::Config config) {
  if (config.created.empty()) config.created = format_time(newest_mtime(tree));

  const LayerFormat format;
  Layer layer = Layers(store).of_diff(store.diffs().save(tree), format);
  layer.blob.media_type = image::layer_media_type(image::MediaTypes::Oci, format.codec.compression);

  config.diff_ids = {layer.diff_id};
  config.history = {{.created = config.created, .created_by = "slipway import"}};
  image::Image image = image::make_image(config.to_json(), {layer.blob}, image::MediaTypes::Oci);
  image.blobs = store.blob_source();
  return copy_into(store, image);
}

image::Image import_directory(Store& store, const fs::path& directory, const image::Platform& platform) {
  if (!is_existing_directory(directory)) {
    throw Error(Fault::Input, quote(directory.string()) + " is not a directory").remedy("check the path");
  }
  return import_root(store, directory, {.platform = platform});
}

std::optional<image::Image> find_by_name_or_id(Store& store, const std::string& name,
                                               const image::Platform& platform) {
  if (const auto reference = image::Reference::try_parse(name)) {
    if (std::optional<image::Image> image = find_image(store, *reference, platform)) return image;
  }
  if (std::optional<image::Image> image = find_image_by_id(store, name)) return image;

  image::Reference::parse(name);  // throws if the name is malformed
  return std::nullopt;
}

}  // namespace

image::Image import_root(Store& store, const fs::path& tar_or_directory, image::Config config) {
  image::NodePtr tree;
  if (is_existing_directory(tar_or_directory)) {
    tree = scan_directory(fs::canonical(tar_or_directory), store.contents());
  } else {
    tree = read_root_archive(store, open_archive_file(tar_or_directory));
  }
  return make_single_layer_image(store, tree, std::move(config));
}

std::optional<image::Image> open_local_image(Store& store, const std::string& name,
                                             const image::Platform& platform) {
  std::string_view location = name;
  if (consume_prefix(location, "dir:")) return import_directory(store, location, platform);

  if (consume_prefix(location, "oci:") || consume_prefix(location, "oci-layout://")) {
    const auto [path, selector] = image::Location::parse(location);
    return image::open_layout(path, selector, platform);
  }
  if (consume_prefix(location, "oci-archive:") || consume_prefix(location, "docker-archive:")) {
    const auto [path, selector] = image::Location::parse(location);
    return image::open_archive(open_seekable_archive(store, path), selector, platform);
  }
  return find_by_name_or_id(store, name, platform);
}

std::vector<image::Image> open_all_in_file(Store& store, const std::string& name) {
  std::string_view location = name;
  if (consume_prefix(location, "oci:") || consume_prefix(location, "oci-layout://")) {
    const auto [path, selector] = image::Location::parse(location);
    return image::open_all_in_layout(path, selector);
  }
  if (consume_prefix(location, "oci-archive:") || consume_prefix(location, "docker-archive:")) {
    const auto [path, selector] = image::Location::parse(location);
    return image::open_all_in_archive(open_seekable_archive(store, path), selector);
  }
  return {require_local_image(store, name, image::Platform::host())};
}

image::Image require_local_image(Store& store, const std::string& name, const image::Platform& platform) {
  std::optional<image::Image> image = open_local_image(store, name, platform);
  if (!image) throw no_such_image(store, name);
  return std::move(*image);
}

image::Image open_path(Store& store, const fs::path& path, const image::Platform& platform) {
  if (path != "-" && is_existing_directory(path)) {
    if (image::is_layout(path)) return image::open_layout(path, "", platform);
    return import_directory(store, path, platform);
  }

  Fd file = open_seekable_archive(store, path);
  if (image::is_image_archive(file)) return image::open_archive(std::move(file), "", platform);

  const image::NodePtr tree = read_root_archive(store, std::move(file));
  return make_single_layer_image(store, tree, {.platform = platform});
}

}  // namespace slipway::store

// Opens an image in the older format of `docker save`, and builds the OCI manifest that this format lacks. A
// `selector` is the tag or name with which the user chose among the saved images, and may be empty.

#include "image/docker_save.hpp"

#include <array>
#include <map>
#include <vector>

#include "base/error.hpp"
#include "image/documents.hpp"
#include "image/manifest.hpp"
#include "image/selector.hpp"

namespace slipway::image {
namespace {

DockerSaveEntry select_saved_image(const LayoutFiles& files, const std::string& selector) {
  const std::vector<DockerSaveEntry> entries = parse_docker_save_json(files.read_json_text(kDockerSaveFile));
  std::vector<ImageNames> names;
  for (const DockerSaveEntry& entry : entries) names.push_back(entry.repo_tags);

  const std::vector<size_t> matches = select_images(names, selector);
  if (matches.size() > 1) {
    throw Error(Fault::Input, "the layout or archive holds several images")
        .remedy("after the path, write a colon and NAME:TAG");
  }
  return entries[matches.front()];
}

Compression detect_file_compression(const LayoutFiles& files, const std::string& path) {
  std::array<char, kCompressionMagicSize> first_bytes{};
  const size_t count = files.open(path)->fill(first_bytes);
  return detect_compression({first_bytes.data(), count});
}

// manifest.json gives no digest, size or media type for a layer, so all three come from the layer's file.
Descriptor describe_saved_layer(const LayoutFiles& files, const std::string& path, const Digest& diff_id) {
  const Compression compression = detect_file_compression(files, path);
  Descriptor layer{.media_type = layer_media_type(MediaTypes::Oci, compression),
                   .size = files.size_of(path).value_or(0)};

  if (compression == Compression::None) {
    // A diff id is the digest of the uncompressed layer, so the file need not be hashed here.
    layer.digest = diff_id;
  } else {
    const std::unique_ptr<Reader> data = files.open(path);
    layer.digest = HashingReader(*data).finish();
  }
  return layer;
}

// Records the name by which the image was selected. With an empty selector, the first name is recorded.
void annotate_with_name(Descriptor& manifest, const ImageNames& names, const std::string& selector) {
  for (const std::string& name : names) {
    if (selector.empty() || name_matches_selector(name, selector)) {
      manifest.annotations[kNameAnnotation] = name;
      return;
    }
  }
}

}  // namespace

Image open_docker_save(const LayoutFilesPtr& files, const std::string& selector) {
  const DockerSaveEntry entry = select_saved_image(*files, selector);
  std::string config_json = files->read_json_text(entry.config_path);
  const std::vector<Digest> diff_ids = Config::parse(config_json).diff_ids;
  if (diff_ids.size() != entry.layer_paths.size()) {
    throw Error(Fault::Input, "manifest.json and the image's config differ in their number of layers");
  }

  std::map<Digest, std::string> blob_paths;
  blob_paths[Digest::of(config_json)] = entry.config_path;
  std::vector<Descriptor> layers;
  for (size_t i = 0; i < diff_ids.size(); ++i) {
    const std::string& path = entry.layer_paths[i];
    const Descriptor layer = describe_saved_layer(*files, path, diff_ids[i]);
    blob_paths[layer.digest] = path;
    layers.push_back(layer);
  }

  Image image = make_image(std::move(config_json), std::move(layers), MediaTypes::Oci);
  image.blobs = std::make_shared<LayoutBlobs>(files, std::move(blob_paths));
  annotate_with_name(image.manifest, entry.repo_tags, selector);
  return image;
}

}  // namespace slipway::image

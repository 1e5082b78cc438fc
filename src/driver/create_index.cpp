// Joins images that were built on their own hosts in one OCI index.
// The layers of an image in a registry are not downloaded, unless an output or another registry needs them.

#include "driver/create_index.hpp"

#include <fmt/core.h>

#include <set>
#include <utility>

#include "base/text.hpp"
#include "importer/image_finder.hpp"
#include "site/settings.hpp"
#include "store/images.hpp"
#include "store/remote_blobs.hpp"

namespace slipway::driver {
namespace {

// The images of the future index, and their attestation manifests.
class IndexMembers {
 public:
  explicit IndexMembers(const exporter::PushLog& log) : log_(log) {}

  void add_source(const std::string& source, const std::vector<image::Image>& manifests) {
    std::set<std::string> image_digests;
    for (const image::Image& manifest : manifests) {
      if (image::is_attestation_entry(manifest.manifest)) continue;
      add_image(source, manifest);
      image_digests.insert(manifest.manifest.digest.str());
    }
    if (image_digests.empty()) {
      throw Error(Fault::Input, quote(source) + " holds no container image")
          .remedy("name an image, or an index of images");
    }

    for (const image::Image& manifest : manifests) {
      if (!image::is_attestation_entry(manifest.manifest)) continue;
      const std::string& subject = manifest.manifest.annotations.at(image::kReferenceDigestAnnotation);
      if (image_digests.contains(subject)) attestations_.push_back(manifest);
    }
  }

  // The images come first, because some runtimes take the first entry if no platform fits.
  std::vector<image::Image> manifests() const {
    std::vector<image::Image> all;
    for (const Member& member : images_) all.push_back(member.image);
    all.insert(all.end(), attestations_.begin(), attestations_.end());
    return all;
  }

 private:
  struct Member {
    std::string source;
    image::Platform platform;
    image::Image image;
  };

  void add_image(const std::string& source, const image::Image& image) {
    const image::Platform platform = image.manifest.platform.value_or(image.config.platform);
    const std::string platform_text = printable(platform.str());
    for (const Member& member : images_) {
      if (!image::is_same_platform(member.platform, platform)) continue;
      throw Error(Fault::Input, fmt::format("{} and {} both have an image for {}", quote(member.source),
                                            quote(source), platform_text))
          .remedy(
              "an index has one image for each platform: leave one out, or give the images separate tags");
    }
    images_.push_back({.source = source, .platform = platform, .image = image});
    log_(fmt::format("{} {} from {}\n", platform_text, image.manifest.digest.str(), printable(source)));
  }

  const exporter::PushLog& log_;
  std::vector<Member> images_;
  std::vector<image::Image> attestations_;
};

std::vector<image::Image> find_index_source(importer::ImageFinder& finder, const std::string& source,
                                            bool pull) {
  try {
    return finder.find_all(source, pull ? importer::PullPolicy::Always : importer::PullPolicy::Missing);
  } catch (Error& error) {
    if (error.fault() != Fault::Interrupted) error.prefix("cannot read " + printable(source));
    throw;
  }
}

}  // namespace

Digest create_index(const IndexRequest& request, const exporter::PushLog& log) {
  registry::Registries registries(site::Settings::load());
  store::Store store(store::default_store_path());
  exporter::Options options = request.outputs;
  options.registries = &registries;
  exporter::Exporter exporter(store, std::move(options));

  importer::ImageFinder finder(store, registries);
  IndexMembers members(log);
  for (const std::string& source : request.sources)
    members.add_source(source, find_index_source(finder, source, request.pull));

  // The index must stay usable after a layout or an archive has been deleted.
  std::vector<image::Image> manifests = members.manifests();
  for (image::Image& manifest : manifests) {
    const bool is_in_store_or_registry =
        dynamic_cast<const store::RemoteBlobs*>(manifest.blobs.get()) != nullptr;
    if (!is_in_store_or_registry) manifest = store::copy_into(store, manifest);
  }

  const image::Index index = image::make_index(std::move(manifests), {});
  const exporter::Result result = exporter.finish(index.manifests.front(), index);
  store.index().sync();
  exporter.push(log);
  return result.root().digest;
}

}  // namespace slipway::driver

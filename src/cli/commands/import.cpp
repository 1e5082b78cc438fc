// `slipway import`: copies an image into the store (Slipway's local directory of images), tags the image,
// and prints the digest of its manifest.
// Depending on its source, the command takes the place of `docker load`, `docker import` or `docker tag`.
// The source "bootstrap:SUITE" creates a minimal Debian image from an apt repository.
// make_import_command() is declared in cli/commands.hpp.

#include <fmt/core.h>

#include <optional>
#include <string_view>
#include <utility>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/diagnostics.hpp"
#include "cli/image_arguments.hpp"
#include "image/manifest.hpp"
#include "importer/bootstrap.hpp"
#include "importer/image_finder.hpp"
#include "site/settings.hpp"
#include "store/image_indexes.hpp"
#include "store/images.hpp"
#include "store/store.hpp"

namespace slipway::cli {
namespace {

// The name that an archive or an OCI layout records for its image, if there is a valid name.
std::optional<image::Reference> name_from_annotation(const image::Image& image) {
  const auto annotation = image.manifest.annotations.find(image::kNameAnnotation);
  if (annotation == image.manifest.annotations.end()) return std::nullopt;
  return image::Reference::try_parse(annotation->second);
}

// Matches "app.tar", "app.tgz", and names such as "app.tar.zst".
bool has_archive_extension(const fs::path& path) {
  return path.extension() == ".tar" || path.extension() == ".tgz" || path.stem().extension() == ".tar";
}

image::Image bootstrap_debian(store::Store& store, const std::string& suite,
                              const image::Platform& platform) {
  const image::Platform host = image::Platform::host();
  if (!platform.accepts(host)) throw Error(Fault::Input, "a base can be bootstrapped only for " + host.str());

  const auto print_output = [](std::string_view text) {
    for (const std::string& line : split(trim(text), '\n')) fmt::print(stderr, "{}\n", printable(line));
  };
  return importer::fetch_or_bootstrap(store, site::Settings::load(), suite, /*cached_image=*/std::nullopt,
                                      print_output);
}

class ImportCommand final : public Command {
 public:
  Description describe() const override {
    return {.name = "import",
            .summary = "Add an image, a root file system or a bootstrapped Debian base image to the store",
            .example = "slipway import bootstrap:bookworm debian:12"};
  }

  void declare(Arguments& arguments) override {
    arguments.required("SOURCE", source_,
                       "A tar archive, an OCI layout, a directory, - for standard input, an image name, "
                       "oci:DIR[:TAG], oci-archive:FILE, docker-archive:FILE, dir:DIR or bootstrap:SUITE");
    arguments.optional("NAME", name_, "The image's name in the store; by default the name in the archive");
    arguments.repeated("-t,--tag", "NAME", tags_, "An additional name for the image");
    platform_.declare(arguments);
  }

  int run() override {
    std::vector<image::Reference> names;
    if (!name_.empty()) names.push_back(image::parse_tag(name_));
    for (const std::string& tag : tags_) names.push_back(image::parse_tag(tag));

    registry::Registries registries(site::Settings::load());
    store::Store store(store::default_store_path());
    const image::Image image = store::copy_into(store, open_source(store, registries));

    const std::optional<image::Reference> recorded_name = name_from_annotation(image);
    if (names.empty() && recorded_name) names.push_back(*recorded_name);

    // A second name for an index of the store names the whole index.
    image::Descriptor root = image.manifest;
    if (!platform_.is_set() && !source_is_path()) root = store::find_own_index(store, source_).value_or(root);
    for (const image::Reference& name : names) store.tags().set(name, root);
    store.persist();

    const std::string digest = root.digest.str();
    if (names.empty() && !source_is_tag_in(store)) {
      print_warning({.message = "the image has no name, and is known only by its digest",
                     .remedy = "slipway import " + digest + " NAME"});
    }
    for (const image::Reference& name : names) fmt::print(stderr, "imported {}\n", name.familiar());
    fmt::print("{}\n", digest);
    return 0;
  }

 private:
  // True after an import from the store or from a registry, when the image already has the source's name.
  bool source_is_tag_in(store::Store& store) const {
    const std::optional<image::Reference> name = image::Reference::try_parse(source_);
    return name && !is_file(source_) && store.tags().get(*name);
  }

  // An existing path takes precedence over an image with the same name.
  bool source_is_path() const {
    std::error_code ignored;
    return source_ == "-" || fs::exists(source_, ignored) || !image::Reference::try_parse(source_);
  }

  image::Image open_source(store::Store& store, registry::Registries& registries) const {
    const image::Platform platform = platform_.value();

    std::string_view suite = source_;
    if (consume_prefix(suite, "bootstrap:")) return bootstrap_debian(store, std::string(suite), platform);
    if (image::has_transport(source_)) return store::require_local_image(store, source_, platform);
    if (source_is_path()) return store::open_path(store, source_, platform);

    importer::ImageFinder finder(store, registries);
    std::optional<image::Image> stored_image = finder.find_local(source_, platform);
    if (stored_image) return std::move(*stored_image);

    // A misspelt file name such as "ap.tar" is also a valid image name, but should not be sent to Docker Hub.
    if (has_archive_extension(source_)) {
      throw Error(Fault::Input, quote(source_) + " is neither a file nor an image of the store")
          .remedy("check the path; slipway images lists the store's images");
    }
    return finder.from_registry(image::Reference::parse(source_), platform);
  }

  std::string source_;
  std::string name_;
  std::vector<std::string> tags_;
  PlatformFlag platform_;
};

}  // namespace

std::unique_ptr<Command> make_import_command() { return std::make_unique<ImportCommand>(); }

}  // namespace slipway::cli

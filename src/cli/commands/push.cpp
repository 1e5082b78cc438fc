// `slipway push`: uploads an image to a registry, and prints the digest of its manifest or index.
// Unlike `docker push`, the command takes a destination, so the image needs no tag with that name.
// make_push_command() is declared in cli/commands.hpp.

#include <fmt/core.h>

#include <optional>
#include <utility>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/image_arguments.hpp"
#include "exporter/pusher.hpp"
#include "importer/image_finder.hpp"
#include "store/images.hpp"

namespace slipway::cli {
namespace {

class PushCommand final : public Command {
 public:
  Description describe() const override {
    return {.name = "push",
            .summary = "Upload an image to a registry",
            .example = "slipway push trainer:1 registry.example.org/team/trainer:1"};
  }

  void declare(Arguments& arguments) override {
    arguments.required("IMAGE", image_, kImageHelp);
    arguments.optional("DESTINATION", destination_,
                       "Where to push, as [REGISTRY/]NAME[:TAG]; by default the name of IMAGE");
    platform_.declare(arguments);
    arguments.flag("-q,--quiet", quiet_, "Hide the progress output");
  }

  int run() override {
    const image::Reference destination = parse_destination();
    registry::Registries registries(site::Settings::load());
    store::Store store(store::default_store_path());

    const auto print_progress = [this](const std::string& line) {
      if (!quiet_) fmt::print(stderr, "{}", line);
    };
    exporter::Uploads uploads(store, registries);
    const auto push = [&](const auto& image_or_index, const Digest& digest) {
      exporter::push(store, registries, uploads, image_or_index, destination, registry::Security::Verified,
                     print_progress);
      store.persist();
      fmt::print("{}\n", digest.str());
    };

    importer::ImageFinder finder(store, registries);
    if (const std::optional<image::Index> index = platform_.whole_index(finder, image_)) {
      push(*index, index->descriptor.digest);
    } else {
      const image::Image image = find_source_image(store, finder);
      push(image, image.manifest.digest);
    }
    return 0;
  }

 private:
  image::Reference parse_destination() const {
    if (!destination_.empty()) return image::Reference::parse(destination_);

    const bool is_path_or_id = image::has_transport(image_) || store::looks_like_id(image_);
    if (is_path_or_id) {
      throw Error(Fault::Input, quote(image_) + " does not say where to push")
          .remedy("add a destination, REGISTRY/NAME:TAG");
    }
    return image::Reference::parse(image_);
  }

  // Without --platform, a locally stored image is pushed as it is, even if the image is for another platform.
  image::Platform source_platform(store::Store& store) const {
    const std::optional<image::Reference> name = image::Reference::try_parse(image_);
    if (name && !platform_.is_set()) {
      const std::optional<image::Image> stored_image = store::find_image(store, *name);
      if (stored_image) return stored_image->config.platform;
    }
    return platform_.value();
  }

  image::Image find_source_image(store::Store& store, importer::ImageFinder& finder) const {
    const image::Platform platform = source_platform(store);

    // With a destination, the command may copy an image from one registry to another.
    if (!destination_.empty()) return finder.find(image_, platform);

    // Without a destination, a pull would only fetch the image from the place where the image is to go.
    std::optional<image::Image> local_image = finder.find_local(image_, platform);
    if (!local_image) throw store::no_such_image(store, image_);
    return std::move(*local_image);
  }

  std::string image_;
  std::string destination_;
  PlatformFlag platform_;
  bool quiet_ = false;
};

}  // namespace

std::unique_ptr<Command> make_push_command() { return std::make_unique<PushCommand>(); }

}  // namespace slipway::cli

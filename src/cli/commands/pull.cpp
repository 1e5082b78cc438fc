// `slipway pull`: downloads an image into the local image store, and prints the digest of its manifest.
// A build downloads a layer only when a step needs the layer. This command downloads every layer,
// for offline use.
// make_pull_command() is declared in cli/commands.hpp.

#include <fmt/core.h>

#include "base/units.hpp"
#include "cli/commands.hpp"
#include "cli/image_arguments.hpp"
#include "importer/image_finder.hpp"
#include "store/images.hpp"

namespace slipway::cli {
namespace {

class PullCommand final : public Command {
 public:
  Description describe() const override {
    return {.name = "pull",
            .summary = "Download an image and all its layers from a registry",
            .example = "slipway pull registry.example.org/team/base:1"};
  }

  void declare(Arguments& arguments) override {
    arguments.required("NAME", name_, "The image, as [REGISTRY/]NAME[:TAG][@DIGEST]");
    platform_.declare(arguments);
    arguments.flag("-q,--quiet", quiet_, "Hide the progress output");
  }

  int run() override {
    const image::Reference name = image::Reference::parse(name_);
    const image::Platform platform = platform_.value();
    registry::Registries registries(site::Settings::load());
    store::Store store(store::default_store_path());

    // The layers are downloaded before the tag is set, so a failed pull leaves the previous image in place.
    const auto download_layers = [&](const image::Image& remote_image) {
      store::copy_into(store, remote_image, [this](const image::Descriptor& layer) { report_layer(layer); });
    };
    importer::ImageFinder finder(store, registries);
    const image::Image image = finder.from_registry(name, platform, download_layers);

    if (!quiet_) fmt::print(stderr, "pulled {}\n", name.familiar());
    fmt::print("{}\n", image.manifest.digest.str());
    return 0;
  }

 private:
  // Called from several threads.
  void report_layer(const image::Descriptor& layer) const {
    if (quiet_) return;

    constexpr size_t kShortDigestSize = 12;
    const std::string short_digest = layer.digest.hex().substr(0, kShortDigestSize);
    fmt::print(stderr, "{} {:>8}  downloaded\n", short_digest, format_size(layer.size));
  }

  std::string name_;
  PlatformFlag platform_;
  bool quiet_ = false;
};

}  // namespace

std::unique_ptr<Command> make_pull_command() { return std::make_unique<PullCommand>(); }

}  // namespace slipway::cli

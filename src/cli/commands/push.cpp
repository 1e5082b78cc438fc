#include <fmt/core.h>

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
    return {"push", "Send an image to a registry",
            "slipway push trainer:1 registry.example.org/team/trainer:1"};
  }

  void declare(Arguments& arguments) override {
    arguments.required("IMAGE", image_, kImageHelp);
    arguments.optional("DESTINATION", destination_, "[REGISTRY/]NAME[:TAG]; by default the image's own name");
    platform_.declare(arguments);
    arguments.flag("-q,--quiet", quiet_, "Show no progress");
  }

  int run() override {
    if (destination_.empty() && (image::has_transport(image_) || store::looks_like_id(image_))) {
      throw Error(Fault::Input, quote(image_) + " does not say where to push")
          .remedy("add a destination, REGISTRY/NAME:TAG");
    }
    const image::Reference name = image::Reference::parse(destination_.empty() ? image_ : destination_);
    registry::Registries registries(site::Settings::load());
    store::Store store(store::default_store_path());
    const image::Image image = find_source(store, registries);
    exporter::Uploads uploads(store, registries);
    exporter::push(store, registries, uploads, image, name, registry::Security::Verified,
                   [&](const std::string& line) {
                     if (!quiet_) fmt::print(stderr, "{}", line);
                   });
    store.index().sync();
    fmt::print("{}\n", image.manifest.digest.str());
    return 0;
  }

 private:
  image::Image find_source(store::Store& store, registry::Registries& registries) const {
    image::Platform platform = platform_.value();
    // A name of the store goes as the variant that it stands for.
    if (const auto name = image::Reference::try_parse(image_); name && !platform_.is_given()) {
      if (const auto stored = store::find_image(store, *name)) platform = stored->config.platform;
    }
    importer::ImageFinder finder(store, registries);
    if (!destination_.empty()) return finder.find(image_, platform);
    if (std::optional<image::Image> image = finder.find_local(image_, platform)) return std::move(*image);
    throw store::no_such_image(store, image_);
  }

  std::string image_;
  std::string destination_;
  PlatformFlag platform_;
  bool quiet_ = false;
};

}  // namespace

std::unique_ptr<Command> make_push_command() { return std::make_unique<PushCommand>(); }

}  // namespace slipway::cli

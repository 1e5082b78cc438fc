#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/image_arguments.hpp"
#include "importer/image_finder.hpp"
#include "store/images.hpp"

namespace slipway::cli {
namespace {

class PullCommand final : public Command {
 public:
  Description describe() const override {
    return {"pull", "Get an image from its registry, with all its layers",
            "slipway pull registry.example.org/team/base:1"};
  }

  void declare(Arguments& arguments) override {
    arguments.required("NAME", name_, "[REGISTRY/]NAME[:TAG][@DIGEST]");
    platform_.declare(arguments);
    arguments.flag("-q,--quiet", quiet_, "Show no progress");
  }

  int run() override {
    const image::Reference name = image::Reference::parse(name_);
    const image::Platform platform = platform_.value();
    registry::Registries registries(site::Settings::load());
    store::Store store(store::default_store_path());
    const auto fetched = [&](const image::Descriptor& layer) {
      if (!quiet_)
        fmt::print(stderr, "{} {:>8}  downloaded\n", layer.digest.hex().substr(0, 12),
                   format_size(layer.size));
    };
    const image::Image image = importer::ImageFinder(store, registries)
                                   .from_registry(name, platform, [&](const image::Image& found) {
                                     store::copy_into(store, found, fetched);
                                   });
    if (!quiet_) fmt::print(stderr, "pulled {}\n", name.familiar());
    fmt::print("{}\n", image.manifest.digest.str());
    return 0;
  }

 private:
  std::string name_;
  PlatformFlag platform_;
  bool quiet_ = false;
};

}  // namespace

std::unique_ptr<Command> make_pull_command() { return std::make_unique<PullCommand>(); }

}  // namespace slipway::cli

#include "build/bootstrap.hpp"

#include "site/bootstrap.hpp"
#include "store/images.hpp"

namespace slipway::build {
namespace {

image::Config bootstrap_config() {
  image::Config config;
  image::set_variable(config.env, "PATH", image::kDefaultPath);
  config.cmd = {"bash"};
  return config;
}

}  // namespace

image::Image bootstrap_image(store::Store& store, const site::Settings& settings, const std::string& suite,
                             const std::function<void(std::string_view)>& log) {
  const TempDir scratch = store.scratch();
  const fs::path tar = scratch.path() / "root.tar";
  site::bootstrap_root(settings, suite, tar, log);
  return store::import_root(store, tar, bootstrap_config());
}

image::Image unmade_bootstrap() {
  image::Image image{.config = bootstrap_config()};
  image.config.platform = image::Platform::host();
  image.config.diff_ids = {Digest::of(random_hex(Digest::kSize))};
  return image;
}

}  // namespace slipway::build

#include "build/bootstrap.hpp"

#include "site/bootstrap.hpp"
#include "store/images.hpp"

namespace slipway::build {

image::Image bootstrap_image(store::Store& store, const site::Settings& settings, const std::string& suite,
                             const std::function<void(std::string_view)>& log) {
  const TempDir scratch = store.scratch();
  const fs::path tar = scratch.path() / "root.tar";
  site::bootstrap_root(settings, suite, tar, log);
  image::Config config;
  image::set_variable(config.env, "PATH", image::kDefaultPath);
  config.cmd = {"bash"};
  return store::import_root(store, tar, std::move(config));
}

}  // namespace slipway::build

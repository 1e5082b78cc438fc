#include "build/bootstrap.hpp"

#include "build/doctor.hpp"
#include "sandbox/container.hpp"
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

image::Image fetch_or_bootstrap(store::Store& store, const site::Settings& settings, const std::string& suite,
                                const std::optional<image::Image>& shared,
                                const std::function<void(std::string_view)>& log) {
  try {
    if (shared) return store::copy_into(store, *shared);
  } catch (const Error& error) {
    if (error.fault() == Fault::Interrupted) throw;
    log(std::string("the shared cache's base is of no use, so one is made: ") + error.what() + "\n");
  }
  require_containers(store);
  const TempDir scratch = store.scratch();
  const fs::path tar = scratch.path() / "root.tar";
  site::bootstrap_root(settings, suite, tar, log, [&](const Command& command) {
    return sandbox::run_as_root(command, store.owners().table());
  });
  return store::import_root(store, tar, bootstrap_config());
}

image::Image unmade_bootstrap() {
  image::Image image{.config = bootstrap_config()};
  image.config.platform = image::Platform::host();
  image.config.diff_ids = {Digest::of(random_hex(Digest::kSize))};
  return image;
}

}  // namespace slipway::build

#include "importer/bootstrap.hpp"

#include "base/environment.hpp"
#include "doctor/host_checks.hpp"
#include "importer/debian_root.hpp"
#include "sandbox/container.hpp"
#include "store/images.hpp"

namespace slipway::importer {
namespace {

image::Config bootstrap_config() {
  image::Config config;
  set_variable(config.env, "PATH", image::kDefaultPath);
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
  doctor::require_containers(store);
  const TempDir scratch = store.scratch();
  const fs::path tar = scratch.path() / "root.tar";
  bootstrap_root(settings, suite, tar, log, [&](const Command& command) {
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

}  // namespace slipway::importer

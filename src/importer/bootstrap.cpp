// Provides the base image bootstrap://SUITE, a minimal Debian, in the store (Slipway's local directory of
// images). The image is copied from a build cache that several machines share, or else built with mmdebstrap.

#include "importer/bootstrap.hpp"

#include "base/environment.hpp"
#include "doctor/host_checks.hpp"
#include "importer/debian_root.hpp"
#include "sandbox/container.hpp"
#include "store/images.hpp"

namespace slipway::importer {
namespace {

// The PATH and the CMD of Debian's official container images.
image::Config debian_image_config() {
  image::Config config;
  set_variable(config.env, "PATH", image::kDefaultPath);
  config.cmd = {"bash"};
  return config;
}

image::Image bootstrap_image(store::Store& store, const site::Settings& settings, const std::string& suite,
                             const std::function<void(std::string_view)>& log) {
  doctor::require_containers(store);

  // Installing packages needs root. For a rootless user, the sandbox emulates root and file ownership.
  const auto run_as_root = [&](const Command& command) {
    return sandbox::run_as_root(command, store.owners().table());
  };

  const TempDir scratch = store.scratch();
  const fs::path tar_file = scratch.path() / "root.tar";
  bootstrap_root(settings, suite, tar_file, log, run_as_root);
  return store::import_root(store, tar_file, debian_image_config());
}

}  // namespace

image::Image fetch_or_bootstrap(store::Store& store, const site::Settings& settings, const std::string& suite,
                                const std::optional<image::Image>& cached_image,
                                const std::function<void(std::string_view)>& log) {
  if (cached_image) {
    try {
      return store::copy_into(store, *cached_image);
    } catch (const Error& error) {
      if (error.fault() == Fault::Interrupted) throw;
      log(std::string("cannot use the shared cache's base image, so a new base is bootstrapped: ") +
          error.what() + "\n");
    }
  }
  return bootstrap_image(store, settings, suite, log);
}

image::Image placeholder_bootstrap_image() {
  image::Image placeholder{.config = debian_image_config()};
  placeholder.config.platform = image::Platform::host();
  placeholder.config.diff_ids = {Digest::of(random_hex(Digest::kSize))};
  return placeholder;
}

}  // namespace slipway::importer

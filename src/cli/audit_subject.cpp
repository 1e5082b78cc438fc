#include "cli/audit_subject.hpp"

#include <fmt/core.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/messages.hpp"
#include "cli/progress/modes.hpp"
#include "driver/build_files.hpp"
#include "image/layout.hpp"
#include "image/transport.hpp"
#include "importer/image_finder.hpp"
#include "store/images.hpp"
#include "store/store.hpp"

namespace slipway::cli {
namespace {

// Reading a directory needs no store, so none is made, and one that cannot be opened has no names.
bool names_a_stored_image(const std::string& name) {
  const auto reference = image::Reference::try_parse(name);
  if (!reference || image::has_transport(name)) return false;
  try {
    const fs::path path = store::default_store_path();
    std::error_code ignored;
    return fs::exists(path, ignored) && store::Store(path).tags().find(*reference);
  } catch (const Error&) {
    return false;
  }
}

audit::Inventory inventory_of_directory(const fs::path& directory, audit::Hashing hashing) {
  if (image::is_layout(directory))
    return audit::take_inventory(image::open_layout(directory, "", image::Platform::host()), hashing);
  audit::Inventory inventory = audit::take_inventory(directory, hashing);
  if (inventory.is_system()) return inventory;
  if (const std::vector<std::string> names = driver::build_files_in(directory); !names.empty())
    show(render(Warning{.message = fmt::format("this reads the files in {}, not the image that its {} builds",
                                               quote(directory.string()), names[0]),
                        .remedy = "for that, give the image's name; slipway images lists them"}));
  return inventory;
}

audit::Inventory inventory_of_file(const std::string& name, audit::Hashing hashing) {
  if (name.ends_with(".whl"))
    throw Error(Fault::Input, quote(name) + " is a wheel, and those are not looked into")
        .remedy("install it, as with pip install --target DIR, and give that directory");
  store::Store store(store::default_store_path());
  return audit::take_inventory(store::open_path(store, name, image::Platform::host()), hashing);
}

}  // namespace

audit::Inventory inventory_of(const std::string& name, audit::Hashing hashing) {
  const fs::path directory = name.starts_with("dir:") ? name.substr(4) : name;
  if (const bool is_directory = fs::is_directory(directory); is_directory || is_file(name)) {
    if (!names_a_stored_image(name))
      return is_directory ? inventory_of_directory(directory, hashing) : inventory_of_file(name, hashing);
    show(render(Warning{.message = quote(name) + " is both an image and a path; this reads the image",
                        .remedy = "write ./" + name + " for the path, or add the image's tag"}));
  } else if (name.starts_with('/') || name.starts_with('.') || name.starts_with("dir:")) {
    throw Error(Fault::Input, "there is no directory " + quote(directory.string())).remedy("check the path");
  }
  registry::Registries registries(site::Settings::load());
  store::Store store(store::default_store_path());
  return audit::take_inventory(importer::ImageFinder(store, registries).find(name, image::Platform::host()),
                               hashing);
}

}  // namespace slipway::cli

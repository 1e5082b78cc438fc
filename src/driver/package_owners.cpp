// Finds the package that installed each file of an image, so that the exporter can divide the files into
// layers by package.

#include "driver/package_owners.hpp"

#include <memory>

#include "audit/packages.hpp"
#include "base/text.hpp"

namespace slipway::driver {
namespace {

// Empty if the file belongs to no package.
std::string owner_of_file(const audit::Inventory& inventory, const audit::Packages& packages,
                          const RootPath& file) {
  if (const audit::Package* package = packages.owner(file)) return package->name + " (" + package->kind + ")";
  if (!inventory.site_packages_of(file)) return "";

  // Some installers do not list their own files in NAME-VERSION.dist-info.
  // The owner of such a file is NAME, without the version.
  const std::string directory = file.parent().name();
  if (directory.ends_with(".dist-info")) {
    return normalize_python_name(cut(directory, '-').before) + " (python)";
  }
  return packages.name_for(file) + " (python)";
}

}  // namespace

exporter::PackageOwnerLookup package_owners(store::Store& store, const image::NodePtr& tree) {
  const auto open = [&](const image::FileInfo& file) {
    return store.contents().open_file(file.content, file.size);
  };
  const auto inventory = std::make_shared<audit::Inventory>(audit::take_package_inventory(tree, open));
  const auto packages = std::make_shared<audit::Packages>(*inventory);
  return [inventory, packages](const std::string& path) {
    return owner_of_file(*inventory, *packages, RootPath(path));
  };
}

}  // namespace slipway::driver

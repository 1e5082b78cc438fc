#include "cli/audit_subject.hpp"

#include <fmt/core.h>

#include "audit/secrets.hpp"
#include "base/text.hpp"
#include "cli/build_input.hpp"
#include "cli/messages.hpp"
#include "cli/progress_modes.hpp"
#include "cli/progress_text.hpp"
#include "image/layout.hpp"
#include "image/transport.hpp"
#include "store/images.hpp"
#include "store/unpack.hpp"

namespace slipway::cli {
namespace {

// Reading a folder needs no store, so none is made, and one that cannot be opened has no names.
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

audit::Inventory inventory_of_folder(const fs::path& folder, audit::Hashing hashing) {
  if (image::is_layout(folder))
    return audit::take_inventory(image::open_layout(folder, "", image::Platform::host()), hashing);
  audit::Inventory inventory = audit::take_inventory(folder, hashing);
  if (inventory.is_system()) return inventory;
  if (const std::vector<std::string> names = build_files_in(folder); !names.empty())
    show(render(Warning{.message = fmt::format("this reads the files in {}, not the image that its {} builds",
                                               quote(folder.string()), names[0]),
                        .remedy = "for that, give the image's name; slipway images lists them"}));
  return inventory;
}

audit::Inventory inventory_of_file(const std::string& name, audit::Hashing hashing) {
  if (name.ends_with(".whl"))
    throw Error(Fault::Input, quote(name) + " is a wheel, and those are not looked into")
        .remedy("install it, as with pip install --target DIR, and give that folder");
  store::Store store(store::default_store_path());
  return audit::take_inventory(store::open_path(store, name, image::Platform::host()), hashing);
}

}  // namespace

audit::Inventory inventory_of(const std::string& name, audit::Hashing hashing) {
  const fs::path folder = name.starts_with("dir:") ? name.substr(4) : name;
  if (const bool is_folder = fs::is_directory(folder); is_folder || is_file(name)) {
    if (!names_a_stored_image(name))
      return is_folder ? inventory_of_folder(folder, hashing) : inventory_of_file(name, hashing);
    show(render(Warning{.message = quote(name) + " is both an image and a path; this reads the image",
                        .remedy = "write ./" + name + " for the path, or add the image's tag"}));
  } else if (name.starts_with('/') || name.starts_with('.') || name.starts_with("dir:")) {
    throw Error(Fault::Input, "there is no folder " + quote(folder.string())).remedy("check the path");
  }
  registry::Registries registries(site::Settings::load());
  store::Store store(store::default_store_path());
  return audit::take_inventory(build::ImageFinder(store, registries).find(name, image::Platform::host()),
                               hashing);
}

audit::Inventory inventory_of(store::Store& store, const build::Result& built,
                              const std::optional<image::Image>& image, bool is_recut) {
  std::vector<audit::Layer> layers;
  if (const auto& base = built.snapshot->image()) {
    const std::vector<std::string> steps = audit::steps_of(base->config);
    for (image::NodePtr& diff : store::unpack_layers(store, *base))
      layers.push_back({std::move(diff), steps.size() == base->layers.size() ? steps[layers.size()] : "",
                        base->layers[layers.size()].size});
  }
  const std::vector<store::SnapshotPtr> chain = store::chain_of(built.snapshot);
  for (size_t i = 1; i < chain.size(); ++i) {
    const store::DiffRef& diff = chain[i]->step().diff;
    if (!diff.empty)
      layers.push_back(
          {store.diffs().load(diff),
           audit::without_secrets(built.config.history.at(built.history_of_step.at(i - 1)).created_by)});
  }
  for (size_t i = 0; !is_recut && image && image->layers.size() == layers.size() && i < layers.size(); ++i)
    layers[i].size = image->layers[i].size;
  audit::Inventory inventory = audit::take_inventory(
      std::move(layers), built.config,
      [&](const image::FileInfo& info) { return store.contents().open_file(info.content, info.size); });
  inventory.is_recut = is_recut;
  return inventory;
}

exporter::OwnerOf owners_in(store::Store& store, const image::NodePtr& tree) {
  const auto inventory = std::make_shared<audit::Inventory>(audit::take_package_inventory(
      tree,
      [&](const image::FileInfo& info) { return store.contents().open_file(info.content, info.size); }));
  return [inventory, packages = std::make_shared<audit::Packages>(*inventory)](const std::string& text) {
    const RootPath path(text);
    const audit::Package* owner = packages->owner(path);
    if (owner != nullptr) return owner->name + " (" + owner->kind + ")";
    if (!inventory->site_of(path)) return std::string();
    // Not every installer records its own notes, whose folder has the version in its name.
    const std::string folder = path.parent().name();
    return (folder.ends_with(".dist-info") ? python_name(cut(folder, '-').before)
                                           : packages->name_for(path)) +
           " (python)";
  };
}

std::string coverage_text(const audit::Report& report) {
  const std::vector<gpu::Target> columns = report.columns();
  const auto rows = report.table(columns);
  size_t width = 7;
  for (const auto& row : rows) width = std::max(width, std::min<size_t>(40, row.first.size()));
  if (rows.empty()) return "There is no GPU code.\n\n";
  constexpr size_t kColumnsABlock = 10;
  std::string text;
  for (size_t first = 0; first < std::max<size_t>(1, columns.size()); first += kColumnsABlock) {
    const auto add_row = [&](const std::string& name, const auto& cell) {
      std::string line = fmt::format("{:{}}", fit(clean_text(printable(name)), width), width);
      for (size_t i = first; i < std::min(columns.size(), first + kColumnsABlock); ++i)
        line += fmt::format("  {:{}}", cell(i), std::max<size_t>(7, columns[i].name().size()));
      text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    };
    add_row("PACKAGE", [&](size_t i) { return columns[i].name(); });
    for (const auto& row : rows) add_row(row.first, [&](size_t i) { return name_of(row.second[i]); });
    text += "\n";
  }
  return text + report.summary() + "\n\n";
}

}  // namespace slipway::cli

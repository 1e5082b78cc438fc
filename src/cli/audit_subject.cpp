#include "cli/audit_subject.hpp"

#include <fmt/core.h>

#include "audit/secrets.hpp"
#include "base/text.hpp"
#include "cli/progress_text.hpp"
#include "image/layout.hpp"
#include "store/images.hpp"
#include "store/unpack.hpp"

namespace slipway::cli {

audit::Inventory inventory_of(const std::string& name, audit::Hashing hashing) {
  const fs::path folder = name.starts_with("dir:") ? name.substr(4) : name;
  const image::Platform platform = image::Platform::host();
  if (fs::is_directory(folder))
    return image::is_layout(folder) ? audit::take_inventory(image::open_layout(folder, "", platform), hashing)
                                    : audit::take_inventory(folder, hashing);
  const bool is_path = name.starts_with('/') || name.starts_with('.') || name.starts_with("dir:");
  if (is_path && !is_file(name))
    throw Error(Fault::Input, "there is no folder " + quote(folder.string())).remedy("check the path");
  registry::Registries registries(site::Settings::load());
  store::Store store(store::default_store_path());
  return audit::take_inventory(is_file(name) ? store::open_path(store, name, platform)
                                             : build::ImageFinder(store, registries).find(name, platform),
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
  std::string text;
  const auto add_row = [&](const std::string& name, const auto& cell) {
    std::string line = fmt::format("{:{}}", fit(clean_text(printable(name)), width), width);
    for (size_t i = 0; i < columns.size(); ++i)
      line += fmt::format("  {:{}}", cell(i), std::max<size_t>(7, columns[i].name().size()));
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  };
  if (!rows.empty()) add_row("PACKAGE", [&](size_t i) { return columns[i].name(); });
  for (const auto& row : rows) add_row(row.first, [&](size_t i) { return name_of(row.second[i]); });
  text += rows.empty() ? "There is no GPU code.\n\n" : "\n" + report.summary() + "\n\n";
  return text;
}

}  // namespace slipway::cli

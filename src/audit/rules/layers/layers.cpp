// Runs the audit rules that need an image's individual layers, and not just its final tree: wasted
// space, credentials, a replaced torch, large owner ids, and too large or too many layers. check_layers() is
// declared in audit/rules/rules.hpp.
//
// A layer cannot remove anything from earlier layers. A deleted or overwritten file is only hidden, and is
// still downloaded with the image. Hidden files therefore waste space, and can leak credentials.

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "audit/rules/layers/credentials.hpp"
#include "audit/rules/layers/torch_replacement.hpp"
#include "audit/rules/layers/waste.hpp"
#include "audit/rules/rules.hpp"
#include "base/units.hpp"

namespace slipway::audit {
namespace {

// Many registries refuse a larger layer.
constexpr uint64_t kMaxLayerSize = 10'000'000'000;
// Docker cannot run an image with many more layers.
constexpr size_t kMaxLayerCount = 125;
// A user usually has 65,536 subordinate ids, and cannot unpack a layer with a larger id.
constexpr uint32_t kMaxOwnerId = 65535;
// A longer command is cut short in messages and reports.
constexpr size_t kMaxStepLength = 160;

// Turns a history entry into one short line, without the text that Docker and BuildKit add to a command.
std::string shorten_step(std::string step) {
  static const RE2 builder_additions(R"(/bin/sh -c (?:#\(nop\) )?)"  // the default shell
                                     R"(| # buildkit$)"
                                     R"(|^RUN \|\d+ (?:\w+=\S* )*)");  // the values of build arguments
  static const RE2 white_space(R"(\s+)");
  RE2::GlobalReplace(&step, builder_additions, "");
  RE2::GlobalReplace(&step, white_space, " ");
  if (step.size() <= kMaxStepLength) return step;

  const std::string ellipsis = "...";
  return step.substr(0, kMaxStepLength - ellipsis.size()) + ellipsis;
}

// How messages refer to a layer, such as "layer 4 (RUN make)".
std::string layer_label(size_t layer_number, const std::string& step) {
  if (step.empty()) return fmt::format("layer {}", layer_number);
  return fmt::format("layer {} ({})", layer_number, step);
}

// Checks the layers one by one. Must be given the layers in order, from the lowest.
class LayerWalker {
 public:
  LayerWalker(AuditContext& context, CredentialCheck& credential_check)
      : context_(context), credential_check_(credential_check), torch_check_(context) {}

  void check_next_layer(const Layer& layer) {
    LayerWaste waste{.layer_number = context_.report.layer_waste.size() + 1,
                     .step = shorten_step(layer.step),
                     .size = total_file_size(*layer.diff)};
    const std::string label = layer_label(waste.layer_number, waste.step);

    // With `--layers packages`, the export regroups the files into new layers, and the build steps' own
    // layers never go into the image. Such a layer has no blob, and so has no size. The base image's layers
    // go into the image in any case.
    const bool is_shipped_as_is = !context_.inventory.is_regrouped_on_export || layer.size != 0;
    const image::NodePtr tree_with_layer = image::apply_diff(tree_, layer.diff);
    if (is_shipped_as_is) count_hidden_bytes(*tree_, tree_with_layer, waste);
    tree_ = tree_with_layer;

    torch_check_.start_layer(label);
    image::walk(layer.diff, [&](const RootPath& path, const image::Node& node) {
      const bool has_large_id = std::max(node.info.uid, node.info.gid) > kMaxOwnerId;
      if (has_large_id && (is_shipped_as_is || keeps_its_owner(path, node)))
        report_large_id(path, node, label);
      if (node.info.type != image::FileType::Regular) return;
      const FileVisibility visibility = visibility_of(path, node);
      if (visibility == FileVisibility::Visible) count_unneeded_file(path, node.info.size, waste);

      const FileFacts* facts = context_.inventory.facts_of(node);
      if (facts == nullptr) return;
      const bool is_shipped = is_shipped_as_is || visibility == FileVisibility::Visible;
      if (is_shipped) credential_check_.check_file(path, *facts, label, visibility);
      torch_check_.check_file(path, *facts);
    });

    report_layer_waste(context_, waste, label);
    check_blob_size(layer, label);
    context_.report.layer_waste.push_back(std::move(waste));
  }

 private:
  FileVisibility visibility_of(const RootPath& path, const image::Node& file) const {
    const image::NodePtr final_node = image::find(context_.inventory.root, path);
    if (final_node.get() == &file) return FileVisibility::Visible;
    return FileVisibility::HiddenByLaterLayer;
  }

  bool keeps_its_owner(const RootPath& path, const image::Node& file) const {
    const image::NodePtr final_node = image::find(context_.inventory.root, path);
    return final_node && final_node->info.uid == file.info.uid && final_node->info.gid == file.info.gid;
  }

  // One finding for each layer is enough.
  void report_large_id(const RootPath& path, const image::Node& file, const std::string& label) {
    if (std::exchange(label_with_large_id_, label) == label) return;
    context_.add_finding({
        .rule = "LargeOwnerId",
        .severity = Severity::Warning,
        .message = fmt::format("{} gives {} the owner {}:{}, which rootless runtimes usually cannot unpack",
                               label, path.str(), file.info.uid, file.info.gid),
        .remedy = "use ids up to 65535: extract archives with tar --no-same-owner, or chown in the same step",
        .path = path.str(),
    });
  }

  void check_blob_size(const Layer& layer, const std::string& label) {
    if (layer.size <= kMaxLayerSize) return;
    context_.add_finding({
        .rule = "LargeLayer",
        .severity = Severity::Warning,
        .message = fmt::format("{} is {}, over the 10 GB that many registries allow", label,
                               format_size(layer.size)),
        .remedy = "split the step, or build with --max-layer-size",
        .path = "/",
    });
  }

  AuditContext& context_;
  CredentialCheck& credential_check_;
  TorchReplacementCheck torch_check_;
  std::string label_with_large_id_;
  image::NodePtr tree_ = image::empty_tree();  // the result of the layers so far
};

void check_layer_count(AuditContext& context) {
  const size_t count = context.inventory.layers.size();
  if (count <= kMaxLayerCount) return;
  context.add_finding({
      .rule = "ManyLayers",
      .severity = Severity::Warning,
      .message =
          fmt::format("the image has {} layers; Docker runs no more than about {}", count, kMaxLayerCount),
      .remedy = "combine steps, so that the image has fewer layers",
      .path = "/",
  });
}

}  // namespace

void check_layers(AuditContext& context) {
  const Inventory& inventory = context.inventory;
  CredentialCheck credential_check(context);
  const bool is_directory = !inventory.config;
  if (is_directory) {
    credential_check.check_directory();
    return;
  }

  LayerWalker walker(context, credential_check);
  for (const Layer& layer : inventory.layers) walker.check_next_layer(layer);
  credential_check.check_config(*inventory.config);
  check_layer_count(context);
}

}  // namespace slipway::audit

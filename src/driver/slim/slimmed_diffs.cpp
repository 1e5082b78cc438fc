// The passes of slimming: take the inventory, plan, edit each diff, correct the records, and compare the
// audit's verdicts. The result is cached, so that a build that changed nothing reads no file.

#include "driver/slim/slimmed_diffs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "audit/report.hpp"
#include "base/encoding.hpp"
#include "base/text.hpp"
#include "driver/program_id.hpp"
#include "driver/slim/package_records.hpp"
#include "driver/slim/slim_record.hpp"
#include "driver/stored_inventory.hpp"

namespace slipway::driver {
namespace {

// The base image's layers, and then the steps.
std::vector<audit::Layer> layers_and_steps_of(store::Store& store, const store::SnapshotPtr& top) {
  std::vector<audit::Layer> layers;
  if (top->image()) layers = unpacked_layers_of(store, *top->image());
  for (const store::SnapshotPtr& snapshot : store::chain_of(top)) {
    if (!snapshot->parent()) continue;
    const store::DiffRef& diff = snapshot->step().diff;
    layers.push_back({.diff = diff.empty ? image::empty_tree() : store.diffs().load(diff)});
    store.contents().gather(*layers.back().diff);
  }
  return layers;
}

gpu::KeptCode code_to_keep(const SlimRequest& request, const image::Config& config) {
  std::vector<gpu::Target> gpus = request.gpus;
  for (const std::string& variable : config.env) {
    // A suffix such as "_1" limits the variable to one device.
    if (!variable.starts_with("HSA_OVERRIDE_GFX_VERSION")) continue;
    const std::optional<gpu::Target> disguise =
        gpu::amd_override_target(cut(variable, '=').after.value_or(""));
    if (disguise) gpus.push_back(*disguise);
  }
  return gpu::KeptCode(gpus);
}

// The verdict of each file or kernel directory on each GPU, by a phrase such as "/lib/libfoo.so on sm_90".
std::map<std::string, gpu::Verdict> verdicts_of(const audit::Inventory& inventory,
                                                const SlimRequest& request) {
  const audit::Report report = audit::survey(inventory, request.gpus);
  std::map<std::string, gpu::Verdict> verdicts;
  for (const audit::CodeUnit& unit : report.units) {
    for (const gpu::Target& gpu : report.gpus) {
      verdicts[unit.path + " on " + gpu.name()] = unit.verdict_for(gpu);
      for (const auto& [path, code] : unit.shared_files) verdicts[path + " on " + gpu.name()] = code.on(gpu);
    }
  }
  return verdicts;
}

void require_equal_verdicts(const std::map<std::string, gpu::Verdict>& before,
                            const std::map<std::string, gpu::Verdict>& after) {
  if (before == after) return;
  std::vector<std::pair<std::string, gpu::Verdict>> differences;
  std::ranges::set_symmetric_difference(before, after, std::back_inserter(differences));
  const std::string& subject = differences.front().first;
  const auto verdict_in = [&](const std::map<std::string, gpu::Verdict>& verdicts) {
    return verdicts.contains(subject) ? gpu::name_of(verdicts.at(subject)) : "none";
  };
  throw Error(Fault::Step, fmt::format("slimming would change the audit's verdict for {} from {} to {}",
                                       printable(subject), verdict_in(before), verdict_in(after)))
      .remedy("build without slimming, and report this message as a bug of Slipway");
}

// The diff of another tool's layer has no owner and mode for a hard link into a lower layer, or for a
// directory without an entry of its own. A runtime would apply the defaults that Slipway writes for those
// two. `tree` is the file system with the diff applied.
image::NodePtr with_complete_headers(const image::NodePtr& diff, const image::NodePtr& tree) {
  image::TreeEditor editor(diff);
  image::walk(diff, [&](const RootPath& path, const image::Node& node) {
    const bool is_link = node.info.type == image::FileType::HardLinkToLower;
    const bool is_emptied_directory = node.info.merge == image::Merge::Implied && node.children.empty();
    if (!is_link && !is_emptied_directory) return;

    image::FileInfo info = image::find(tree, path)->info;
    if (is_link) {
      info = {.type = node.info.type,
              .mode = info.mode,
              .uid = info.uid,
              .gid = info.gid,
              .mtime = info.mtime,
              .target = node.info.target};
    }
    editor.put(path, image::make_node(info));
  });
  return editor.finish();
}

ChangedFiles changes_between(const image::NodePtr& original, const image::NodePtr& slimmed) {
  ChangedFiles changed;
  image::walk(image::diff_trees(original, slimmed), [&](const RootPath& path, const image::Node& node) {
    if (!node.is_directory()) changed[path] = image::find(slimmed, path);
  });
  return changed;
}

SlimmedDiffs compute_slimmed_diffs(store::Store& store, const SlimRequest& request,
                                   const store::SnapshotPtr& top, const image::Config& config) {
  std::vector<audit::Layer> layers = layers_and_steps_of(store, top);
  const audit::Inventory inventory = take_stored_inventory(store, layers, config);
  const SlimPlan plan = plan_slimming(store, layers, inventory, code_to_keep(request, config), request.also);
  const image::NodePtr original = top->tree(store);

  SlimmedDiffs result{.report = describe_slimming(original, plan)};
  if (plan.removed.empty() && plan.pruned.empty()) return result;
  for (const auto& [content, pruned] : plan.pruned)
    result.new_contents.emplace_back(pruned.content, pruned.size);

  image::NodePtr slimmed = image::empty_tree();
  for (audit::Layer& layer : layers) {
    const image::NodePtr edited = plan.apply_to(layer.diff);
    result.replaced.emplace_back();
    slimmed = image::apply_diff(slimmed, edited);
    if (edited == layer.diff) continue;
    layer.diff = with_complete_headers(edited, slimmed);
    result.replaced.back() = store.diffs().save(layer.diff);
  }

  image::NodePtr finished =
      with_corrected_records(slimmed, changes_between(original, slimmed), store.contents());
  finished = with_slim_record(finished, original, plan, request, store.contents());
  layers.push_back({.diff = image::diff_trees(slimmed, finished)});
  result.records = store.diffs().save(layers.back().diff);
  std::ranges::copy(store::contents_of(*layers.back().diff), std::back_inserter(result.new_contents));

  require_equal_verdicts(verdicts_of(inventory, request),
                         verdicts_of(take_stored_inventory(store, layers, config), request));
  return result;
}

std::string encode_slimmed_diffs(const SlimmedDiffs& diffs) {
  Encoder out;
  const auto write_diff = [&](const std::optional<store::DiffRef>& diff) {
    out.text(diff ? diff->encode() : "");
  };
  out.number(diffs.replaced.size());
  std::ranges::for_each(diffs.replaced, write_diff);
  write_diff(diffs.records);
  out.number(diffs.new_contents.size());
  for (const auto& [content, size] : diffs.new_contents) out.digest(content).number(size);
  out.text(diffs.report.summary);
  for (const Warning& warning : diffs.report.warnings) out.text(warning.message).text(warning.remedy);
  return out.bytes();
}

// The record does not keep gc from removing the diffs. Returns nullopt if anything is gone.
std::optional<SlimmedDiffs> decode_slimmed_diffs(store::Store& store, std::string_view record) {
  Decoder in(record);
  bool is_complete = true;
  const auto read_diff = [&]() -> std::optional<store::DiffRef> {
    const std::string_view encoded = in.text();
    if (encoded.empty()) return std::nullopt;
    store.lease().pin(store::RecordKind::Diff, encoded);
    const store::DiffRef diff = store::DiffRef::decode(encoded);
    is_complete = is_complete && store.contents().has(diff.encoded_digest, diff.encoded_size);
    return diff;
  };

  SlimmedDiffs diffs;
  for (uint64_t left = in.number(); left > 0; --left) diffs.replaced.push_back(read_diff());
  diffs.records = read_diff();
  for (uint64_t left = in.number(); left > 0; --left) {
    const Digest content = in.digest();
    const uint64_t size = in.number();
    is_complete = is_complete && store.contents().has(content, size);
  }
  diffs.report.summary = in.text();
  while (!in.is_done()) {
    Warning& warning = diffs.report.warnings.emplace_back();
    warning.message = in.text();
    warning.remedy = in.text();
  }
  if (!is_complete) return std::nullopt;
  return diffs;
}

}  // namespace

SlimmedDiffs slimmed_diffs(store::Store& store, const SlimRequest& request, const store::SnapshotPtr& top,
                           const image::Config& config) {
  KeyHasher hash = key_for_this_program("slim");
  hash.add("files", top->id()).add_all("env", config.env);
  hash.add("gpus", names_of_gpus(request)).add_all("also", request.also);
  const Digest key = hash.finish();

  if (const auto record = store.index().get(store::RecordKind::Shortcut, key.bytes())) {
    if (std::optional<SlimmedDiffs> cached = decode_slimmed_diffs(store, *record)) return std::move(*cached);
  }
  SlimmedDiffs diffs = compute_slimmed_diffs(store, request, top, config);
  store.index().put(store::RecordKind::Shortcut, key.bytes(), encode_slimmed_diffs(diffs));
  return diffs;
}

}  // namespace slipway::driver

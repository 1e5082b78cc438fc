// Lists the files of the final image that slimming has pruned or removed. docs/slim.md gives the JSON's keys.

#include "driver/slim/slim_record.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <set>

#include "base/json.hpp"
#include "base/text.hpp"
#include "exporter/fixed_mtimes.hpp"
#include "store/tree_files.hpp"

namespace slipway::driver {
namespace {

constexpr const char* kSlimRecordPath = "/usr/share/slipway/slim.json";

struct SlimmedFile {
  RootPath path;
  bool is_removed = false;
  std::map<std::string, uint64_t> dropped_bytes;  // by target
};

std::vector<SlimmedFile> list_slimmed_files(const image::NodePtr& original, const SlimPlan& plan) {
  std::vector<SlimmedFile> files;
  image::walk(original, [&](const RootPath& path, const image::Node& node) {
    if (plan.removed.contains(path)) {
      files.push_back({path, true, {{plan.removed.at(path), node.info.size}}});
    } else if (node.info.type == image::FileType::Regular && plan.pruned.contains(node.info.content)) {
      files.push_back({path, false, plan.pruned.at(node.info.content).dropped_bytes});
    }
  });
  return files;
}

}  // namespace

std::string names_of_gpus(const SlimRequest& request) {
  std::set<std::string> names;
  for (const gpu::Target& gpu : request.gpus) names.insert(gpu.device().name());
  return join({names.begin(), names.end()}, ",");
}

image::NodePtr with_slim_record(const image::NodePtr& tree, const image::NodePtr& original,
                                const SlimPlan& plan, const SlimRequest& request,
                                store::ContentStore& contents) {
  Json files = Json::array();
  for (const SlimmedFile& file : list_slimmed_files(original, plan)) {
    files.push_back(
        {{"path", file.path.str()}, {"removed", file.is_removed}, {"dropped", file.dropped_bytes}});
  }
  Json record{{"schema", 1},
              {"gpus", split(names_of_gpus(request), ',')},
              {"also", request.also},
              {"files", files},
              {"left_for_licence", plan.licensed_bytes}};

  const RootPath usual_path(kSlimRecordPath);
  if (const std::optional<std::string> earlier = store::read_tree_file(tree, usual_path, contents)) {
    record["earlier"] = parse_json(*earlier, kSlimRecordPath);
  }

  const std::string text = dump_json(record) + "\n";
  image::TreeEditor editor(tree);
  const RootPath path = editor.resolve(usual_path, image::FinalSymlink::Keep);
  editor.make_directories(path.parent(), {.mtime = exporter::kPackageFileMtime});
  editor.put(path, image::make_node({.type = image::FileType::Regular,
                                     .mode = 0644,
                                     .mtime = exporter::kPackageFileMtime,
                                     .size = text.size(),
                                     .content = contents.add(text)}));
  return editor.finish();
}

SlimReport describe_slimming(const image::NodePtr& original, const SlimPlan& plan) {
  const std::vector<SlimmedFile> files = list_slimmed_files(original, plan);
  const size_t removed_count = std::ranges::count(files, true, &SlimmedFile::is_removed);
  uint64_t total = 0;
  for (const SlimmedFile& file : files) {
    for (const auto& [target, bytes] : file.dropped_bytes) total += bytes;
  }

  SlimReport report;
  report.summary = fmt::format("dropped {} for other GPUs; files pruned: {}, removed: {}\n",
                               format_size(total), files.size() - removed_count, removed_count);
  if (files.empty()) report.summary = "found nothing to drop\n";
  for (const auto& [name, bytes] : plan.licensed_bytes) {
    report.summary +=
        fmt::format("left {} for other GPUs in {}, whose licence bars changes (see --slim-also)\n",
                    format_size(bytes), printable(name));
  }
  for (const std::string& pattern : plan.unused_patterns) {
    report.warnings.push_back(
        {.message = "--slim-also " + quote(pattern) + " matches no package or file with GPU code",
         .remedy = "use a name from the lines that start with \"left\""});
  }
  return report;
}

}  // namespace slipway::driver

// Completes the diff of a step (the tree of files that the step changed), so that the step's layer keeps hard
// links and Python's bytecode valid.
//
// The result depends only on the step and on earlier steps. So a layer can be made while later steps run, and
// stays valid when later steps change.

#include "exporter/step_layer.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include "base/parallel.hpp"
#include "exporter/bytecode.hpp"
#include "store/unpack.hpp"

namespace slipway::exporter {
namespace {

using NodeTest = std::function<bool(const std::string& name, const image::FileInfo& info)>;

bool has_entry_below(const image::Node& directory, const NodeTest& test) {
  return std::ranges::any_of(directory.children, [&](const auto& entry) {
    return test(entry.first, entry.second->info) || has_entry_below(*entry.second, test);
  });
}

// Adds a file to a diff. Missing ancestors get the metadata that they have in `after`.
void add_with_ancestors(image::TreeEditor& diff, const RootPath& path, const image::NodePtr& file,
                        const image::NodePtr& after) {
  const RootPath parent = path.parent();
  if (!diff.find(parent))
    add_with_ancestors(diff, parent, image::make_node(image::find(after, parent)->info), after);
  diff.put(path, file);
}

// Whether the steps may have moved one name of a hard-linked file. A move shows in the diff as a deletion,
// unless the step puts another file at the old name. That rare case is looked for only if the search needs no
// download of the base image.
bool may_have_moved_a_link(store::Store& store, const LayerSteps& steps) {
  const auto is_linked = [](const std::string& /*name*/, const image::FileInfo& info) {
    return info.link_group != 0;
  };
  const auto is_deletion = [](const std::string& /*name*/, const image::FileInfo& info) {
    return info.type == image::FileType::Deleted;
  };
  if (!has_entry_below(*steps.diff, is_linked)) return false;
  return has_entry_below(*steps.diff, is_deletion) || !steps.base.image() ||
         store::is_unpacked(store, *steps.base.image());
}

bool has_python_files(const image::Node& diff) {
  return has_entry_below(diff, [](const std::string& name, const image::FileInfo& /*info*/) {
    return name.ends_with(".py") || name.ends_with(".pyc");
  });
}

// Works out which .pyc files a layer must rewrite, when the build's layers clamp their mtimes.
class BytecodeUpdate {
 public:
  BytecodeUpdate(store::Store& store, const LayerSteps& steps, int64_t latest_time)
      : contents_(store.contents()),
        base_(steps.base.tree(store)),
        before_(steps.before.tree(store)),
        after_(steps.after.tree(store)),
        latest_time_(latest_time) {}

  image::NodePtr apply_to(const image::NodePtr& diff) const {
    const std::vector<Bytecode> bytecode = find_all_bytecode(after_);
    std::vector<image::NodePtr> rewritten(bytecode.size());
    parallel_for(bytecode.size(), [&](size_t i) { rewritten[i] = file_for_layer(bytecode[i], diff); });

    image::TreeEditor editor(diff);
    for (size_t i = 0; i < bytecode.size(); ++i) {
      if (rewritten[i]) add_with_ancestors(editor, bytecode[i].path, rewritten[i], after_);
    }
    return editor.finish();
  }

 private:
  // The .pyc file as the exported image must show it. The base image's layers keep their mtimes.
  image::NodePtr exported_file(const Bytecode& bytecode) const {
    const image::NodePtr source_in_base = image::find(base_, bytecode.source_path);
    if (source_in_base && source_in_base->info == bytecode.source->info) return bytecode.file;
    return redate_bytecode(bytecode, std::min(bytecode.source->info.mtime, latest_time_), contents_);
  }

  // Returns null if the diff or a lower layer already has the right file.
  image::NodePtr file_for_layer(const Bytecode& bytecode, const image::NodePtr& diff) const {
    image::NodePtr provided = image::find(diff, bytecode.path);
    if (!provided) {
      const std::optional<Bytecode> earlier = find_bytecode(before_, bytecode.path);
      if (earlier && earlier->source->info == bytecode.source->info) return nullptr;
      if (earlier) provided = exported_file(*earlier);
    }

    // Without an earlier source, the lower layers may hold any version of the file.
    image::NodePtr wanted = exported_file(bytecode);
    if (provided && provided->info.content == wanted->info.content) return nullptr;
    return wanted;
  }

  store::ContentStore& contents_;
  image::NodePtr base_;
  image::NodePtr before_;
  image::NodePtr after_;
  int64_t latest_time_;
};

}  // namespace

std::vector<RootPath> other_names_of_linked_files(const image::NodePtr& diff, const image::NodePtr& after) {
  std::map<uint64_t, const image::FileInfo*> file_by_group;
  image::walk(diff, [&](const RootPath& /*path*/, const image::Node& node) {
    if (node.info.link_group != 0) file_by_group.emplace(node.info.link_group, &node.info);
  });
  if (file_by_group.empty()) return {};

  std::vector<RootPath> names;
  image::walk(after, [&](const RootPath& path, const image::Node& node) {
    const auto linked = file_by_group.find(node.info.link_group);
    const bool is_same_file = linked != file_by_group.end() && *linked->second == node.info;
    if (is_same_file && !image::find(diff, path)) names.push_back(path);
  });
  return names;
}

image::NodePtr files_of_step_layer(store::Store& store, const LayerSteps& steps,
                                   std::optional<int64_t> latest_time) {
  image::NodePtr diff = steps.diff;
  if (may_have_moved_a_link(store, steps)) {
    const image::NodePtr after = steps.after.tree(store);
    image::TreeEditor editor(diff);
    for (const RootPath& path : other_names_of_linked_files(diff, after)) {
      add_with_ancestors(editor, path, image::find(after, path), after);
    }
    diff = editor.finish();
  }

  if (latest_time && has_python_files(*diff))
    diff = BytecodeUpdate(store, steps, *latest_time).apply_to(diff);
  return diff;
}

}  // namespace slipway::exporter

// Merges the files for `build --resume`. A failed attempt (one execution of a RUN) turned the tree
// `old_start` into `attempt_end`, and the earlier steps now produce `new_start`. The merge applies the
// changes between the two starts to `attempt_end`.

#include "engine/run/resume.hpp"

#include <memory>
#include <string>

#include "base/units.hpp"

namespace slipway::engine {
namespace {

// Ignores times and link groups, which change whenever a step runs again, even if its files are equal.
bool is_equivalent(image::FileInfo first, const image::FileInfo& second) {
  first.mtime = second.mtime;
  first.link_group = second.link_group;
  return first == second;
}

// `merged` starts with the children of the attempt's directory. `old_start` may be null.
void carry_over_children(image::Node& merged, const image::NodePtr& old_start, const image::Node& new_start,
                         int64_t time) {
  const auto merge_child = [&](const std::string& name, const image::NodePtr& old_child) {
    image::NodePtr child = carry_over(merged.child(name), old_child, new_start.child(name), time);
    if (child) {
      merged.children[name] = std::move(child);
    } else {
      merged.children.erase(name);
    }
  };

  if (old_start) {
    for (const auto& [name, old_child] : old_start->children) merge_child(name, old_child);
  }
  for (const auto& [name, new_child] : new_start.children) {
    const bool is_new = !old_start || !old_start->child(name);
    if (is_new) merge_child(name, nullptr);
  }
}

}  // namespace

// The recursion calls this function for each path. A null node means that the path does not exist.
image::NodePtr carry_over(const image::NodePtr& attempt_end, const image::NodePtr& old_start,
                          const image::NodePtr& new_start, int64_t time) {
  if (old_start == new_start) return attempt_end;
  if (!new_start) return nullptr;

  // If the earlier steps did not change the entry itself, the command's version of the entry stands.
  // Within a directory that the command has left in place, the children may still have changed.
  const bool is_unchanged = old_start && is_equivalent(old_start->info, new_start->info);
  const bool is_directory_in_both = new_start->is_directory() && attempt_end && attempt_end->is_directory();
  if (is_unchanged && !is_directory_in_both) return attempt_end;

  auto merged = std::make_shared<image::Node>();
  if (is_unchanged) {
    merged->info = attempt_end->info;
  } else {
    merged->info = new_start->info;
    merged->info.mtime = time;
  }

  if (new_start->is_directory()) {
    if (attempt_end) merged->children = attempt_end->children;
    carry_over_children(*merged, old_start, *new_start, time);
  }
  return merged;
}

store::SnapshotPtr resumed_snapshot(store::Store& store, const image::NodePtr& attempt_end,
                                    const image::NodePtr& old_start_tree, const store::SnapshotPtr& new_start,
                                    const image::NodePtr& new_start_tree) {
  const image::NodePtr merged = carry_over(attempt_end, old_start_tree, new_start_tree, now());

  const store::DiffRef diff = store.diffs().save(image::diff_trees(new_start_tree, merged));
  return store::Snapshot::on_top(new_start, {.diff = diff, .resumed = true});
}

}  // namespace slipway::engine

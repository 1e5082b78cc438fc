#include "engine/copy/placement.hpp"

#include <sys/stat.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::engine {

using image::FileType;
using image::LastLink;
using image::Merge;
using image::Node;
using image::NodePtr;

Placement::Placement(NodePtr tree, Destination destination, const Digest& salt, int64_t time)
    : editor_(std::move(tree)), destination_(std::move(destination)), salt_(salt), time_(time) {
  if (destination_.chmod.empty()) return;
  mode_ = dockerfile::FileMode::parse(destination_.chmod);
  // As in BuildKit, an octal mode also goes to the directories that are created on the way, under a umask of
  // 022.
  if (const auto octal = parse_number<uint16_t>(destination_.chmod, 8)) parent_mode_ = *octal & 0755;
}

RootPath Placement::make_directories(const RootPath& path, uint16_t mode) {
  RootPath at;
  for (const auto& part : editor_.resolve(path, LastLink::Follow).parts()) {
    const image::FileInfo above = editor_.find(at)->info;
    at = at / part;
    if (const NodePtr existing = editor_.find(at)) {
      if (existing->is_directory()) continue;
      throw Error(Fault::Step,
                  "cannot make the directory " + quote(path.str()) + ": " + quote(at.str()) + " is a file")
          .remedy(
              "remove that file in an earlier step; if this COPY has several sources, end its destination "
              "with /");
    }
    const bool inherits = (above.mode & S_ISGID) != 0;
    const Owner owner = destination_.owner.value_or(Owner{0, inherits ? above.gid : 0});
    put(at, image::make_node({.mode = static_cast<uint16_t>(mode | (inherits ? S_ISGID : 0)),
                              .uid = owner.uid,
                              .gid = owner.gid,
                              .mtime = time_}));
  }
  return at;
}

// Nodes that need no change are shared, so a plain copy of a large directory costs no memory.
NodePtr Placement::adapted(const NodePtr& node, const dockerfile::FileMode* mode) const {
  image::FileInfo info = node->info;
  if (destination_.owner && info.merge != Merge::Implied) {
    info.uid = destination_.owner->uid;
    info.gid = destination_.owner->gid;
  }
  if (mode != nullptr && info.type != FileType::Symlink)
    info.mode = mode->apply(info.mode, node->is_directory());
  // A second copy of linked files must not be linked to the first.
  if (info.link_group != 0) info.link_group = (info.link_group ^ salt_.prefix()) | 1;

  std::shared_ptr<Node> changed =
      info == node->info ? nullptr : std::make_shared<Node>(Node{info, node->children});
  for (const auto& [name, child] : node->children) {
    NodePtr result = adapted(child, mode);
    if (result == child) continue;
    if (!changed) changed = std::make_shared<Node>(*node);
    changed->children[name] = std::move(result);
  }
  return changed ? changed : node;
}

void Placement::set_time(const RootPath& directory, int64_t time) {
  image::FileInfo info = editor_.find(directory)->info;
  if (std::exchange(info.mtime, time) != time) editor_.set_directory_info(directory, std::move(info));
}

void Placement::put(const RootPath& path, NodePtr node) {
  editor_.put(path, std::move(node));
  if (!path.parent().is_root()) set_time(path.parent(), time_);
}

// While an archive is unpacked, the destination is the root of the links in it.
RootPath Placement::follow_below(const RootPath& top, const RootPath& path) const {
  const RootPath inside(path.str().substr(top.is_root() ? 0 : top.str().size()));
  return top / image::resolve_links(editor_.find(top), inside, LastLink::Follow).relative();
}

void Placement::merge(const RootPath& top, const RootPath& directory, const Node& from, Clash clash) {
  for (const auto& [name, node] : from.children) {
    // An archive that has no entry for a directory writes through a link of that name.
    const bool implied = node->info.merge == Merge::Implied;
    const RootPath path = implied ? follow_below(top, directory / name) : directory / name;
    const NodePtr existing = editor_.find(path);
    if (existing && existing->is_directory() && node->is_directory()) {
      merge(top, path, *node, clash);
      if (!implied) editor_.set_directory_info(path, node->info);
    } else if (existing && existing->is_directory() != node->is_directory() && clash == Clash::Refuse) {
      throw Error(Fault::Step,
                  node->is_directory()
                      ? "cannot copy a directory over " + quote(path.str()) + ", which is not one"
                      : "cannot copy a file over the directory " + quote(path.str()))
          .remedy("remove it in an earlier step, or copy to where it leads if it is a link");
    } else if (clash == Clash::Replace) {
      const image::FileInfo above = editor_.find(make_directories(path.parent(), 0755))->info;
      put(path, node->is_directory() ? image::apply_diff(image::empty_tree(), node) : node);
      if (implied && (above.mode & S_ISGID) != 0)
        editor_.set_directory_info(path, {.gid = above.gid, .mtime = time_});
    } else {
      put(path, node);
    }
  }
}

void Placement::copy(const SelectedFile& item) {
  salt_ = Digest::of(salt_.bytes());
  const NodePtr node = adapted(item.node, mode_ ? &*mode_ : nullptr);
  if (node->is_directory()) {
    const RootPath top = make_directories(destination_.path, parent_mode_);
    merge(top, top, *node, Clash::Refuse);
    if (!top.is_root()) set_time(top, node->info.mtime);
    return;
  }

  make_directories(destination_.is_directory ? destination_.path : destination_.path.parent(), parent_mode_);
  RootPath path = editor_.resolve(destination_.path, LastLink::Follow);
  if (const NodePtr existing = editor_.find(path); existing && existing->is_directory())
    path = path / item.name;
  image::FileInfo alone = node->info;
  alone.link_group = 0;
  const Node parent{{}, {{path.name(), image::make_node(std::move(alone))}}};
  const RootPath top = make_directories(path.parent(), parent_mode_);
  merge(top, top, parent, Clash::Refuse);
}

void Placement::unpack(const NodePtr& archive) {
  salt_ = Digest::of(salt_.bytes());
  const RootPath top = make_directories(destination_.path, 0755);
  merge(top, top, *adapted(archive, nullptr), Clash::Replace);
}

}  // namespace slipway::engine

// Builds a file tree from the entries of a tar archive.
//
// The entries are applied in order, much as `tar -x` would apply them. The format allows several surprises:
//   - A file may come before its directory, or the directory may have no entry at all.
//   - A path may occur twice. The later entry wins, except that two directories are merged.
//   - A path may pass through a symlink that an earlier entry created.
//   - A hard link is an entry that names an earlier entry. In a layer, it may name a file of a lower layer.
//   - In a layer, whiteouts (empty files named ".wh.NAME") delete files from the lower layers.

#include "image/layer_reader.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "image/compression.hpp"
#include "image/tar_reader.hpp"
#include "image/whiteout.hpp"

namespace slipway::image {
namespace {

// This limit is Linux's PATH_MAX.
constexpr size_t kMaxPathLength = 4096;

enum class ArchiveKind { Layer, Ordinary };

RootPath parse_entry_path(const std::string& text) {
  RootPath path(text);
  if (path.str().size() > kMaxPathLength) {
    throw Error(Fault::Input, fmt::format("the path {} in the tar archive exceeds the limit of {} bytes",
                                          quote(text), kMaxPathLength));
  }
  return path;
}

// Docker's old aufs storage driver left private files in layers, under directories such as ".wh..wh.plnk".
bool is_aufs_directory(const RootPath& directory) {
  return directory.str().find("/.wh.") != std::string::npos;
}

class TreeBuilder {
 public:
  TreeBuilder(ArchiveKind kind, ContentSink& contents, const Digest& salt)
      : is_layer_(kind == ArchiveKind::Layer), contents_(contents), salt_(salt) {}

  NodePtr build(TarReader& tar) {
    while (std::optional<TarEntry> entry = tar.next_entry()) add_entry(*entry, tar);
    return tree_.finish();
  }

 private:
  void add_entry(TarEntry& entry, Reader& data) {
    const RootPath unresolved_path = parse_entry_path(entry.path);
    if (unresolved_path.is_root()) return;

    const RootPath parent = resolve_directory(unresolved_path.parent());
    const std::string name = unresolved_path.name();
    if (is_layer_ && is_aufs_directory(parent)) return;
    ensure_directory(parent);

    if (is_layer_ && name.starts_with(kWhiteoutPrefix)) {
      add_whiteout(parent, name);
    } else if (entry.hard_link_target) {
      add_hard_link(parent / name, *entry.hard_link_target);
    } else if (entry.info.type == FileType::Directory) {
      add_directory(parent / name, std::move(entry.info));
    } else {
      add_file(parent / name, entry, data);
    }
  }

  // Resolves the symlinks in a directory's path. The direct lookup is a fast path for the usual case.
  RootPath resolve_directory(const RootPath& path) const {
    const NodePtr existing = tree_.find(path);
    if (existing && existing->is_directory()) return path;
    return tree_.resolve(path, FinalSymlink::Follow);
  }

  // Creates a directory and its ancestors, if the archive has had no entries for them. Such a directory is
  // marked Merge::Implied, so that it keeps the owner and mode that it has in the lower layers.
  void ensure_directory(const RootPath& path) {
    const NodePtr existing = tree_.find(path);
    if (existing && existing->is_directory()) return;
    if (existing && existing->info.type != FileType::Deleted) {
      throw Error(Fault::Input,
                  "the tar archive has entries below " + quote(path.str()) + ", which is a file");
    }

    ensure_directory(path.parent());
    // A directory that takes the place of a whiteout must still hide the lower layers' files.
    const Merge merge = existing ? Merge::Opaque : Merge::Implied;
    tree_.put(path, make_node({.merge = merge}));
  }

  void add_directory(const RootPath& path, FileInfo info) {
    const NodePtr existing = tree_.find(path);
    info.merge = Merge::Merge;

    // An existing directory keeps its children, and stays opaque if it was opaque.
    if (existing && existing->is_directory()) {
      if (existing->info.merge == Merge::Opaque) info.merge = Merge::Opaque;
      tree_.set_directory_info(path, std::move(info));
      return;
    }

    // An earlier file or whiteout at this path hid the lower layers' directory, which must stay hidden.
    if (existing && is_layer_) info.merge = Merge::Opaque;
    tree_.put(path, make_node(std::move(info)));
  }

  // Adds a regular file, a symlink, a device or a FIFO.
  void add_file(const RootPath& path, TarEntry& entry, Reader& data) {
    if (entry.info.type == FileType::Regular) {
      entry.info.content = contents_.add_with_path(entry.path, data, entry.info.size);
    }
    tree_.put(path, make_node(std::move(entry.info)));
  }

  // A whiteout affects only the lower layers. It never deletes a file of its own layer, whatever the order of
  // the two entries.
  void add_whiteout(const RootPath& parent, const std::string& whiteout_name) {
    if (whiteout_name == kOpaqueMarker) {
      make_opaque(parent);
      return;
    }

    // Other names with a double prefix are metadata of aufs.
    const std::string deleted_name = whiteout_name.substr(kWhiteoutPrefix.size());
    if (deleted_name.starts_with(kWhiteoutPrefix)) return;
    if (deleted_name.empty() || deleted_name == "." || deleted_name == "..") {
      const RootPath whiteout_path = parent / whiteout_name;
      throw Error(Fault::Input, "the layer's whiteout " + quote(whiteout_path.str()) + " names no file");
    }

    // If this layer has a file at the path, that file already hides the lower layers' file.
    const RootPath deleted_path = parent / deleted_name;
    const NodePtr existing = tree_.find(deleted_path);
    if (!existing) {
      tree_.put(deleted_path, make_node({.type = FileType::Deleted, .mode = 0}));
    } else if (existing->is_directory()) {
      make_opaque(deleted_path);
    }
  }

  void make_opaque(const RootPath& directory) {
    FileInfo info = tree_.find(directory)->info;
    info.merge = Merge::Opaque;
    tree_.set_directory_info(directory, std::move(info));
  }

  void add_hard_link(const RootPath& path, const std::string& unresolved_target) {
    const RootPath target_path = tree_.resolve(parse_entry_path(unresolved_target), FinalSymlink::Keep);
    NodePtr file = tree_.find(target_path);

    // The target may be in a lower layer. apply_diff() looks it up there.
    if (!file && is_layer_) {
      tree_.put(path, make_node({.type = FileType::HardLinkToLower, .mode = 0, .target = target_path.str()}));
      return;
    }
    if (!file || file->is_directory() || file->info.type == FileType::Deleted) {
      throw Error(Fault::Input, fmt::format("{} is a hard link to {}, which is not a file in the tar archive",
                                            quote(path.str()), quote(unresolved_target)));
    }
    if (target_path == path) return;

    // A link group is the number that all hard links to one file share, like an inode number. A file gets its
    // group when it gets its second path.
    const bool needs_link_group = file->info.link_group == 0 && file->info.type != FileType::HardLinkToLower;
    if (needs_link_group) {
      FileInfo info = file->info;
      info.link_group = new_link_group();
      file = make_node(std::move(info));
      tree_.put(target_path, file);
    }
    tree_.put(path, file);
  }

  uint64_t new_link_group() {
    ++link_group_count_;
    const Digest hash = KeyHasher("link group").add("salt", salt_).add("n", link_group_count_).finish();
    // The lowest bit is set because the group 0 means "not hard-linked".
    return hash.prefix() | 1;
  }

  bool is_layer_;
  ContentSink& contents_;
  Digest salt_;
  TreeEditor tree_{make_node({.merge = Merge::Implied})};
  uint64_t link_group_count_ = 0;
};

}  // namespace

NodePtr read_layer(Reader& uncompressed_tar, ContentSink& contents, const Digest& salt) {
  TarReader tar(uncompressed_tar, TarReader::Filters::None);
  return TreeBuilder(ArchiveKind::Layer, contents, salt).build(tar);
}

NodePtr read_archive(Reader& archive, ContentSink& contents, const Digest& salt) {
  const std::unique_ptr<Reader> decompressed = decompress(archive);
  TarReader tar(*decompressed, TarReader::Filters::Bzip2AndXz);
  NodePtr tree = TreeBuilder(ArchiveKind::Ordinary, contents, salt).build(tar);

  // The checksum of a compressed stream is at the stream's end, and is verified only if the end is read.
  NullWriter discard;
  copy(*decompressed, discard);
  return tree;
}

bool is_tar_archive(Reader& file) {
  try {
    const std::unique_ptr<Reader> decompressed = decompress(file);
    TarReader tar(*decompressed, TarReader::Filters::Bzip2AndXz);
    return tar.next_entry().has_value();
  } catch (const Error& error) {
    if (error.fault() != Fault::Input) throw;
    return false;
  }
}

}  // namespace slipway::image

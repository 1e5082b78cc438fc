#include "image/layer_reader.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "image/compression.hpp"
#include "image/tar_input.hpp"
#include "image/whiteout.hpp"

namespace slipway::image {
namespace {

constexpr size_t kLongestPath = 4096;

enum class Dialect { Layer, Archive };

RootPath checked_path(const std::string& text) {
  RootPath path(text);
  if (path.str().size() > kLongestPath) {
    throw Error(Fault::Input, fmt::format("the path {} in the tar archive passes the limit of {} bytes",
                                          quote(text), kLongestPath));
  }
  return path;
}

class TreeReader {
 public:
  TreeReader(Dialect dialect, ContentSink& contents, const Digest& salt)
      : dialect_(dialect), contents_(contents), salt_(salt) {}

  NodePtr read(TarInput& tar) {
    while (std::optional<TarEntry> entry = tar.next()) add(*entry, tar);
    return tree_.finish();
  }

 private:
  void add(TarEntry& entry, Reader& data) {
    const RootPath written = checked_path(entry.path);
    if (written.is_root()) return;
    const RootPath parent = resolve_directory(written.parent());
    const std::string name = written.name();
    // Directories with such names hold the private files of aufs.
    if (dialect_ == Dialect::Layer && parent.str().find("/.wh.") != std::string::npos) return;
    make_directory(parent);
    if (dialect_ == Dialect::Layer && name.starts_with(kWhiteoutPrefix)) return add_whiteout(parent, name);

    const RootPath path = parent / name;
    if (entry.hard_link) return add_hard_link(path, *entry.hard_link);
    if (entry.info.type == FileType::Directory) return add_directory(path, std::move(entry.info));
    if (entry.info.type == FileType::Regular)
      entry.info.content = contents_.add_named(entry.path, data, entry.info.size);
    tree_.put(path, make_node(std::move(entry.info)));
  }

  RootPath resolve_directory(const RootPath& path) const {
    const NodePtr present = tree_.find(path);
    return present && present->is_directory() ? path : tree_.resolve(path, LastLink::Follow);
  }

  void make_directory(const RootPath& path) {
    const NodePtr present = tree_.find(path);
    if (present && present->is_directory()) return;
    if (present && present->info.type != FileType::Deleted) {
      throw Error(Fault::Input,
                  "the tar archive has entries below " + quote(path.str()) + ", which is a file");
    }
    make_directory(path.parent());
    tree_.put(path, make_node({.merge = present ? Merge::Replace : Merge::Implied}));
  }

  void add_directory(const RootPath& path, FileInfo info) {
    const NodePtr present = tree_.find(path);
    const bool merges = present && present->is_directory();
    const bool hides = merges ? present->info.merge == Merge::Replace : present && dialect_ == Dialect::Layer;
    info.merge = hides ? Merge::Replace : Merge::Merge;
    if (merges) {
      tree_.set_directory_info(path, std::move(info));
    } else {
      tree_.put(path, make_node(std::move(info)));
    }
  }

  // A whiteout acts on the layers below, never on its own, wherever it stands in the archive.
  void add_whiteout(const RootPath& parent, const std::string& name) {
    if (name == kOpaqueMarker) return make_opaque(parent);
    const std::string hidden = name.substr(kWhiteoutPrefix.size());
    if (hidden.starts_with(kWhiteoutPrefix)) return;
    if (hidden.empty() || hidden == "." || hidden == "..") {
      throw Error(Fault::Input, "the layer's whiteout " + quote((parent / name).str()) + " names no file");
    }
    const NodePtr present = tree_.find(parent / hidden);
    if (!present) tree_.put(parent / hidden, make_node({.type = FileType::Deleted, .mode = 0}));
    if (present && present->is_directory()) make_opaque(parent / hidden);
  }

  void make_opaque(const RootPath& directory) {
    FileInfo info = tree_.find(directory)->info;
    info.merge = Merge::Replace;
    tree_.set_directory_info(directory, std::move(info));
  }

  void add_hard_link(const RootPath& path, const std::string& written_target) {
    const RootPath target = tree_.resolve(checked_path(written_target), LastLink::Keep);
    NodePtr file = tree_.find(target);
    if (!file && dialect_ == Dialect::Layer) {
      return tree_.put(path, make_node({.type = FileType::LowerLink, .mode = 0, .target = target.str()}));
    }
    if (!file || file->is_directory() || file->info.type == FileType::Deleted) {
      throw Error(Fault::Input, fmt::format("{} is a hard link to {}, which is no file of the tar archive",
                                            quote(path.str()), quote(written_target)));
    }
    if (target == path) return;
    if (file->info.link_group == 0 && file->info.type != FileType::LowerLink) {
      FileInfo info = file->info;
      info.link_group = KeyHasher("link group").add("salt", salt_).add("n", ++groups_).finish().prefix() | 1;
      file = make_node(std::move(info));
      tree_.put(target, file);
    }
    tree_.put(path, file);
  }

  Dialect dialect_;
  ContentSink& contents_;
  Digest salt_;
  TreeEditor tree_{make_node({.merge = Merge::Implied})};
  uint64_t groups_ = 0;
};

}  // namespace

NodePtr read_layer(Reader& plain_tar, ContentSink& contents, const Digest& salt) {
  TarInput tar(plain_tar, TarInput::Filters::None);
  return TreeReader(Dialect::Layer, contents, salt).read(tar);
}

NodePtr read_archive(Reader& archive, ContentSink& contents, const Digest& salt) {
  const std::unique_ptr<Reader> plain = decompress(archive);
  TarInput tar(*plain, TarInput::Filters::Bzip2AndXz);
  NodePtr tree = TreeReader(Dialect::Archive, contents, salt).read(tar);
  // The compression's checksum comes last.
  NullWriter nowhere;
  copy(*plain, nowhere);
  return tree;
}

bool is_tar_archive(Reader& file) {
  try {
    const std::unique_ptr<Reader> plain = decompress(file);
    return TarInput(*plain, TarInput::Filters::Bzip2AndXz).next().has_value();
  } catch (const Error& error) {
    if (error.fault() != Fault::Input) throw;
    return false;
  }
}

}  // namespace slipway::image

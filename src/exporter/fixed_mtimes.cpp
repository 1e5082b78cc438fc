// Sets the mtime of every file that a build added or changed to one fixed time, which makes layers
// reproducible. Also patches Python's .pyc files, which record the mtime of their source file.
//
// A .pyc file starts with four little-endian 32-bit words (PEP 552):
//
//   offset 0    a magic number, which identifies the Python version
//   offset 4    flags
//   offset 8    the source file's mtime, in seconds
//   offset 12   the source file's size
//
// On import, Python compares the last two words with the source file, and recompiles if they differ.
// Changing the mtimes of the sources alone would therefore invalidate all the bytecode in an image.
//
// If the flags are not 0, the last two words hold a hash of the source instead. Such a file needs no change.

#include "exporter/fixed_mtimes.hpp"

#include <optional>
#include <vector>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/units.hpp"

namespace slipway::exporter {
namespace {

using image::Node;
using image::NodePtr;

constexpr size_t kPycWordSize = 4;
constexpr size_t kPycFlagsOffset = 4;
constexpr size_t kPycMtimeOffset = 8;
constexpr size_t kPycHeaderSize = 16;

// A .pyc file is rewritten in memory, so a file above this size is left alone.
constexpr uint64_t kMaxPycSize = 256 * kMiB;

// Encodes the low 32 bits of a number in little-endian order.
std::string pyc_word(int64_t number) {
  std::string bytes;
  for (size_t i = 0; i < kPycWordSize; ++i) bytes += static_cast<char>((number >> (8 * i)) & 0xff);
  return bytes;
}

bool has_pyc_word(const std::string& bytes, size_t offset, int64_t number) {
  return bytes.compare(offset, kPycWordSize, pyc_word(number)) == 0;
}

// `base_node` is the node at the same path in the base image, or null.
NodePtr set_mtime_of_changed_nodes(const NodePtr& base_node, const NodePtr& node, int64_t mtime) {
  if (base_node == node) return node;
  const bool has_same_metadata = base_node && base_node->info == node->info;
  if (has_same_metadata && !node->is_directory()) return node;

  auto result = std::make_shared<Node>(*node);
  for (auto& [name, child] : result->children) {
    const NodePtr base_child = base_node ? base_node->child(name) : nullptr;
    child = set_mtime_of_changed_nodes(base_child, child, mtime);
  }

  const bool is_unchanged_directory = has_same_metadata && base_node->children == result->children;
  if (is_unchanged_directory) return base_node;
  result->info.mtime = mtime;
  return result;
}

// A .pyc file whose source has been given a new mtime.
struct AffectedPyc {
  RootPath path;
  image::FileInfo info;
  int64_t old_source_mtime;
};

bool is_pyc_file(const RootPath& path, const image::FileInfo& info) {
  return info.size >= kPycHeaderSize && info.size <= kMaxPycSize && path.str().ends_with(".pyc");
}

// Returns the path of a .pyc file's source with symlinks resolved, or nullopt if the symlinks form a loop.
std::optional<RootPath> resolve_source(const NodePtr& tree, const RootPath& pyc_path) {
  try {
    const RootPath source_path(python_source_path(pyc_path.str()));
    return image::resolve_symlinks(tree, source_path, image::FinalSymlink::Follow);
  } catch (const Error&) {
    return std::nullopt;
  }
}

// The two trees differ only in their mtimes.
// The whole tree is searched, because a step may have touched the source of a .pyc file in the base image.
std::vector<AffectedPyc> find_affected_pyc_files(const NodePtr& old_tree, const NodePtr& new_tree) {
  std::vector<AffectedPyc> affected;
  image::walk(new_tree, [&](const RootPath& path, const Node& node) {
    if (!is_pyc_file(path, node.info)) return;
    const std::optional<RootPath> source_path = resolve_source(old_tree, path);
    if (!source_path) return;

    const NodePtr old_source = image::find(old_tree, *source_path);
    if (!old_source || old_source->info.type != image::FileType::Regular) return;
    const NodePtr new_source = image::find(new_tree, *source_path);
    if (new_source->info.mtime == old_source->info.mtime) return;

    affected.push_back({.path = path, .info = node.info, .old_source_mtime = old_source->info.mtime});
  });
  return affected;
}

// Stores a patched copy of the file's content, and updates `pyc.info` to refer to the copy.
void rewrite_pyc_header(AffectedPyc& pyc, int64_t mtime, store::ContentStore& contents) {
  std::string bytes = contents.read_all(pyc.info.content, pyc.info.size);
  const bool is_hash_based = !has_pyc_word(bytes, kPycFlagsOffset, 0);
  if (is_hash_based) return;

  // A stale file gets a time that is one second off, so that Python still rejects the file.
  const bool was_up_to_date =
      has_pyc_word(bytes, kPycMtimeOffset, pyc.old_source_mtime / kNanosecondsPerSecond);
  int64_t recorded_seconds = mtime / kNanosecondsPerSecond;
  if (!was_up_to_date) ++recorded_seconds;
  bytes.replace(kPycMtimeOffset, kPycWordSize, pyc_word(recorded_seconds));

  pyc.info.content = contents.add(bytes);
  pyc.info.mtime = mtime;
}

}  // namespace

NodePtr with_fixed_mtimes(const NodePtr& base, const NodePtr& tree, int64_t mtime,
                          store::ContentStore& contents) {
  const NodePtr new_tree = set_mtime_of_changed_nodes(base, tree, mtime);

  std::vector<AffectedPyc> pyc_files = find_affected_pyc_files(tree, new_tree);
  parallel_for(pyc_files.size(), [&](size_t i) { rewrite_pyc_header(pyc_files[i], mtime, contents); });

  image::TreeEditor editor(new_tree);
  for (const AffectedPyc& pyc : pyc_files) editor.put(pyc.path, image::make_node(pyc.info));
  return editor.finish();
}

std::string python_source_path(const std::string& path) {
  if (!path.ends_with(".pyc")) return path;

  // In the legacy layout, DIR/NAME.pyc lies beside DIR/NAME.py.
  const RootPath directory = RootPath(path).parent();
  if (directory.name() != "__pycache__") return path.substr(0, path.size() - 1);

  // Otherwise the path is DIR/__pycache__/NAME.TAG[.opt-N].pyc, with a tag such as "cpython-312".
  fs::path name_and_tag = fs::path(path).stem();
  if (name_and_tag.extension().string().starts_with(".opt-")) name_and_tag = name_and_tag.stem();
  const std::string source_name = name_and_tag.stem().string() + ".py";
  return (directory.parent() / source_name).str();
}

}  // namespace slipway::exporter

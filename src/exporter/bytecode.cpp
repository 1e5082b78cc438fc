// Finds Python's bytecode files (.pyc) and their sources, and rewrites the source's mtime in a file's header.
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

#include "exporter/bytecode.hpp"

#include <utility>

#include "base/error.hpp"
#include "base/units.hpp"

namespace slipway::exporter {
namespace {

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

bool is_pyc_file(const RootPath& path, const image::FileInfo& info) {
  return info.size >= kPycHeaderSize && info.size <= kMaxPycSize && path.str().ends_with(".pyc");
}

bool is_regular_node(const image::NodePtr& node) {
  return node && node->info.type == image::FileType::Regular;
}

}  // namespace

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

std::optional<Bytecode> find_bytecode(const image::NodePtr& tree, const RootPath& path) {
  Bytecode bytecode{.path = path, .file = image::find(tree, path)};
  if (!bytecode.file || !is_pyc_file(path, bytecode.file->info)) return std::nullopt;

  bytecode.source_path = RootPath(python_source_path(path.str()));
  bytecode.source = image::find(tree, bytecode.source_path);
  if (bytecode.source && bytecode.source->info.type == image::FileType::Symlink) {
    try {
      bytecode.source_path = image::resolve_symlinks(tree, bytecode.source_path, image::FinalSymlink::Follow);
    } catch (const Error&) {
      return std::nullopt;  // Python cannot import a symlink loop either
    }
    bytecode.source = image::find(tree, bytecode.source_path);
  }
  if (!is_regular_node(bytecode.source)) return std::nullopt;
  return bytecode;
}

std::vector<Bytecode> find_all_bytecode(const image::NodePtr& tree) {
  std::vector<Bytecode> found;
  image::walk(tree, [&](const RootPath& path, const image::Node& node) {
    if (!is_pyc_file(path, node.info)) return;
    if (std::optional<Bytecode> bytecode = find_bytecode(tree, path)) found.push_back(std::move(*bytecode));
  });
  return found;
}

image::NodePtr redate_bytecode(const Bytecode& bytecode, int64_t new_source_mtime,
                               store::ContentStore& contents) {
  const int64_t old_source_mtime = bytecode.source->info.mtime;
  if (new_source_mtime == old_source_mtime) return bytecode.file;

  image::FileInfo info = bytecode.file->info;
  std::string bytes = contents.read_all(info.content, info.size);
  const bool is_hash_based = !has_pyc_word(bytes, kPycFlagsOffset, 0);
  if (is_hash_based) return bytecode.file;

  // A stale file gets a time that is one second off, so that Python still rejects the file.
  const bool was_up_to_date = has_pyc_word(bytes, kPycMtimeOffset, old_source_mtime / kNanosecondsPerSecond);
  int64_t recorded_seconds = new_source_mtime / kNanosecondsPerSecond;
  if (!was_up_to_date) ++recorded_seconds;
  if (has_pyc_word(bytes, kPycMtimeOffset, recorded_seconds)) return bytecode.file;

  bytes.replace(kPycMtimeOffset, kPycWordSize, pyc_word(recorded_seconds));
  info.content = contents.add(bytes);
  return image::make_node(std::move(info));
}

}  // namespace slipway::exporter

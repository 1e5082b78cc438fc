// Lists and reads the files of a project's source in a directory or an archive, without unpacking the archive
// to disk. Patches are applied to single files, as those files are read.

#include "stack/lock/source_files.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "image/layer_reader.hpp"
#include "stack/lock/zip_files.hpp"

namespace slipway::stack {
namespace {

// A compressed tar archive can only be read from start to end, and which files are wanted is known only
// later. So this sink keeps all the small files in memory, and discards the other files.
class SmallFileSink final : public image::ContentSink {
 public:
  Digest add(Reader& data, uint64_t size) override {
    std::string buffer(std::min(size, kLargestKeptFile), '\0');
    uint64_t remaining = size;
    while (remaining > 0) {
      const uint64_t chunk_size = std::min(remaining, kLargestKeptFile);
      if (data.fill({buffer.data(), chunk_size}) == 0) throw Error(Fault::Input, "the archive is truncated");
      remaining -= chunk_size;
    }

    // Discarded files all get one placeholder digest, which saves hashing them.
    const bool is_small = size <= kLargestKeptFile;
    if (is_small) small_file_bytes_ += size;
    if (!is_small || small_file_bytes_ > kMostKeptBytes) return Digest::of("not kept");

    const Digest digest = Digest::of(buffer);
    contents_.emplace(digest, std::move(buffer));
    return digest;
  }

  // Returns an empty string for a discarded file.
  std::string content_of(const Digest& digest) const {
    const auto content = contents_.find(digest);
    if (content == contents_.end()) return "";
    return content->second;
  }

 private:
  // These limits bound the memory for one archive. A project's metadata files are far below the first limit.
  static constexpr uint64_t kLargestKeptFile = 512 * kKiB;
  static constexpr uint64_t kMostKeptBytes = 512 * kMiB;

  std::map<Digest, std::string> contents_;
  uint64_t small_file_bytes_ = 0;
};

bool is_tar_file(const fs::path& path) {
  FileReader reader(path);
  return image::is_tar_archive(reader);
}

image::NodePtr strip_single_top_directory(const image::NodePtr& root) {
  if (root->children.size() != 1) return root;
  const image::NodePtr& only_child = root->children.begin()->second;
  return only_child->is_directory() ? only_child : root;
}

SourceFiles files_of_tar(const fs::path& archive) {
  const auto small_files = std::make_shared<SmallFileSink>();
  FileReader reader(archive);
  const image::NodePtr root = strip_single_top_directory(image::read_archive(reader, *small_files, {}));

  SourceFiles files;
  image::walk(root, [&](const RootPath& path, const image::Node& /*node*/) {
    files.paths.push_back(path.relative());
  });
  files.read = [root, small_files](const std::string& path) -> std::optional<std::string> {
    const RootPath real_path = image::resolve_symlinks(root, RootPath(path), image::FinalSymlink::Follow);
    const image::NodePtr node = image::find(root, real_path);
    if (!node || node->info.type != image::FileType::Regular) return std::nullopt;
    return small_files->content_of(node->info.content);
  };
  return files;
}

// Applies the part of a patch that concerns one file.
// `content` and the result are nullopt if the file does not exist, since a patch can create or delete a file.
std::optional<std::string> apply_patch_to_file(const std::string& patch, const std::string& path,
                                               std::optional<std::string> content) {
  const bool patch_mentions_file = patch.find("/" + path) != std::string::npos;
  const bool is_outside_source = path.starts_with("..") || path.starts_with('/');
  if (!patch_mentions_file || is_outside_source) return content;

  const TempDir scratch;
  const fs::path file = scratch.path() / path;
  fs::create_directories(file.parent_path());
  if (content) write_file(file, *content);

  // GIT_DIR keeps git from finding a repository above the scratch directory.
  // The exit status is ignored, because the build reports a patch that does not apply.
  run_command({.args = {"git", "apply", "--ignore-whitespace", "--include=" + path},
               .env = {"GIT_DIR=/dev/null"},
               .directory = scratch.path(),
               .input = patch});

  // A patch can create a symlink, which must not lead the read to a file of the host.
  if (!fs::is_regular_file(fs::symlink_status(file))) return std::nullopt;
  return read_file(file);
}

// Returns nullopt for a commit, and for a missing file.
std::optional<std::string> text_of_patch(const Patch& patch, const fs::path& stack_directory) {
  if (patch.is_commit) return std::nullopt;
  if (patch.text) return patch.text;

  const fs::path file = stack_directory / patch.name;
  if (!is_file(file)) return std::nullopt;
  return read_patch_file(file);
}

}  // namespace

SourceFiles files_of_directory(const fs::path& directory) {
  // Local sources are listed again each time that Slipway checks a lock file, so listing must be fast. Beyond
  // this number of paths, no further directory is entered. The limit bounds the time for a huge tree, at the
  // risk of overlooking files.
  constexpr size_t kMostPaths = 20'000;

  SourceFiles files;
  fs::recursive_directory_iterator entry(directory, fs::directory_options::skip_permission_denied);
  for (; entry != fs::recursive_directory_iterator(); ++entry) {
    const bool is_hidden = entry->path().filename().string().starts_with('.');
    if (is_hidden || files.paths.size() > kMostPaths) entry.disable_recursion_pending();
    files.paths.push_back(entry->path().lexically_relative(directory));
  }

  files.read = [directory](const std::string& path) -> std::optional<std::string> {
    if (!is_file(directory / path)) return std::nullopt;
    return read_file(directory / path);
  };
  return files;
}

SourceFiles files_of_archive(const fs::path& archive) {
  if (is_zip_archive(archive)) return files_of_zip(archive);
  if (is_tar_file(archive)) return files_of_tar(archive);
  throw Error(Fault::Input, "the file is neither a tar archive nor a zip archive")
      .remedy("give a .tar.gz, .tar.xz, .tar.bz2, .tar.zst or .zip");
}

SourceFiles with_patches(SourceFiles files, const std::vector<Patch>& patches,
                         const fs::path& stack_directory) {
  // Each patch wraps the previous read function.
  // So the patches apply in order, and only to the files that are read.
  for (const Patch& patch : patches) {
    const std::optional<std::string> text = text_of_patch(patch, stack_directory);
    if (!text) continue;
    files.read = [read_unpatched = files.read, patch_text = *text](const std::string& path) {
      return apply_patch_to_file(patch_text, path, read_unpatched(path));
    };
  }
  return files;
}

// kit/compile/patch.sh normalises a patch in the same way.
std::string read_patch_file(const fs::path& path) {
  const std::string bytes = read_file(path);
  const std::optional<std::string_view> text = as_utf8(bytes);
  if (!text) {
    throw Error(Fault::Input, "the patch " + quote(path.string()) + " is saved as UTF-16")
        .remedy("save the patch as UTF-8, or let git write the file: git diff --output=FILE");
  }

  // A patch for a source with CRLF must keep the CRLF in its hunks, but its header has plain LF.
  // So a CR before the first hunk shows that the whole file was converted.
  const std::string_view header = text->substr(0, text->find("\n@@ "));
  if (header.ends_with('\r')) return replace_all(*text, "\r\n", "\n");
  return std::string(*text);
}

Error no_such_patch(const Patch& patch) {
  return Error(Fault::Input, "there is no patch " + quote(patch.name))
      .at(patch.place)
      .remedy("paths start at the stack's directory");
}

}  // namespace slipway::stack

// Lists and reads the files of a project's source in a directory or an archive, without unpacking the archive
// to disk. Patches are applied to single files, as those files are read.

#include "stack/lock/source_files.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <set>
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
// later. So this sink keeps the small files in memory. Any other file takes another pass over the archive.
class SmallFileSink final : public image::ContentSink {
 public:
  // With `wanted_files`, the sink keeps only those files, even if they are not small.
  explicit SmallFileSink(std::set<Digest> wanted_files = {}) : wanted_files_(std::move(wanted_files)) {}

  // The result identifies the file by its position in the archive, which saves hashing the content.
  Digest add(Reader& data, uint64_t size) override {
    const Digest id = Digest::of(std::to_string(file_count_++));
    const bool is_wanted = wanted_files_.empty() ? size <= kLargestKeptFile : wanted_files_.contains(id);
    const bool is_kept = is_wanted && kept_bytes_ + size <= kMostKeptBytes;

    std::string buffer(is_kept ? size : std::min(size, kLargestKeptFile), '\0');
    uint64_t remaining = size;
    while (remaining > 0) {
      const uint64_t chunk_size = std::min<uint64_t>(remaining, buffer.size());
      if (data.fill({buffer.data(), chunk_size}) == 0) throw Error(Fault::Input, "the archive is truncated");
      remaining -= chunk_size;
    }

    if (is_kept) {
      kept_bytes_ += size;
      contents_.emplace(id, std::move(buffer));
    }
    return id;
  }

  // Returns nullopt for a file that was not kept.
  std::optional<std::string> content_of(const Digest& id) const {
    const auto content = contents_.find(id);
    if (content == contents_.end()) return std::nullopt;
    return content->second;
  }

 private:
  // These limits bound the memory for one archive. A project's metadata files rarely exceed the first limit.
  static constexpr uint64_t kLargestKeptFile = 512 * kKiB;
  static constexpr uint64_t kMostKeptBytes = 512 * kMiB;

  std::set<Digest> wanted_files_;
  std::map<Digest, std::string> contents_;
  uint64_t file_count_ = 0;
  uint64_t kept_bytes_ = 0;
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

class TarFiles {
 public:
  explicit TarFiles(fs::path archive)
      : archive_(std::move(archive)), root_(strip_single_top_directory(read_into(small_files_))) {}

  Strings paths() const {
    Strings paths;
    image::walk(root_,
                [&](const RootPath& path, const image::Node& /*node*/) { paths.push_back(path.relative()); });
    return paths;
  }

  // Takes at most one pass over the archive, and forgets the files of the previous call.
  void prefetch(const Strings& paths) {
    std::set<Digest> wanted;
    for (const std::string& path : paths) {
      const image::NodePtr file = find_file(path);
      const bool is_readable = file && file->info.size > 0 && file->info.size <= kLargestSourceFile;
      if (is_readable && !small_files_.content_of(file->info.content)) wanted.insert(file->info.content);
    }
    if (wanted.empty()) return;
    read_into(prefetched_files_.emplace(std::move(wanted)));
  }

  std::optional<std::string> read(const std::string& path) const {
    const image::NodePtr file = find_file(path);
    if (!file) return std::nullopt;
    if (file->info.size == 0) return "";

    const Digest& id = file->info.content;
    std::optional<std::string> content = small_files_.content_of(id);
    if (!content && prefetched_files_) content = prefetched_files_->content_of(id);
    if (content) return content;

    refuse_oversized_source_file(path, file->info.size);
    SmallFileSink sink({id});
    read_into(sink);
    return sink.content_of(id);
  }

 private:
  image::NodePtr read_into(SmallFileSink& sink) const {
    FileReader reader(archive_);
    return image::read_archive(reader, sink, {});
  }

  // Returns null unless the path leads to a regular file.
  image::NodePtr find_file(const std::string& path) const {
    const RootPath real_path = image::resolve_symlinks(root_, RootPath(path), image::FinalSymlink::Follow);
    const image::NodePtr node = image::find(root_, real_path);
    return node && node->info.type == image::FileType::Regular ? node : nullptr;
  }

  fs::path archive_;
  SmallFileSink small_files_;
  std::optional<SmallFileSink> prefetched_files_;
  image::NodePtr root_;
};

SourceFiles files_of_tar(const fs::path& archive) {
  const auto tar = std::make_shared<TarFiles>(archive);
  SourceFiles files = files_of_list(tar->paths(), [tar](const std::string& path) { return tar->read(path); });
  files.prefetch = [tar](const Strings& paths) { tar->prefetch(paths); };
  return files;
}

bool holds_for_every_path_in(const fs::path& directory, const PathTest& test) {
  // Every build lists its local sources again, and a data set may lie among them. This limit bounds the
  // time for that, at the price of treating a larger tree as if it had native code.
  constexpr size_t kMostPaths = 200'000;

  const size_t prefix_length = (directory / "").native().size();
  size_t path_count = 0;
  fs::recursive_directory_iterator entry(directory, fs::directory_options::skip_permission_denied);
  for (; entry != fs::recursive_directory_iterator(); ++entry) {
    if (entry->path().filename().native().starts_with('.')) entry.disable_recursion_pending();
    if (++path_count > kMostPaths || !test(entry->path().native().substr(prefix_length))) return false;
  }
  return true;
}

// The paths that a patch writes, from its lines such as "+++ b/csrc/kernel.cu".
Strings paths_written_by(const std::string& patch) {
  Strings paths;
  for (const std::string& line : split(patch, '\n')) {
    if (!line.starts_with("+++ ") || line.starts_with("+++ /dev/null")) continue;
    const std::string path = cut(line, '/').after.value_or("");
    paths.emplace_back(trim(cut(path, '\t').before));
  }
  return paths;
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

SourceFiles files_of_list(Strings paths, ReadFile read) {
  const auto shared_paths = std::make_shared<const Strings>(std::move(paths));
  return {
      .every_path = [shared_paths](const PathTest& test) { return std::ranges::all_of(*shared_paths, test); },
      .read = std::move(read)};
}

SourceFiles files_of_directory(const fs::path& directory) {
  SourceFiles files;
  files.every_path = [directory](const PathTest& test) { return holds_for_every_path_in(directory, test); };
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

void refuse_oversized_source_file(const std::string& path, uint64_t size) {
  if (size <= kLargestSourceFile) return;
  throw Error(Fault::Input, quote(path) + " is larger than " + format_size(kLargestSourceFile))
      .remedy("locking must read this file, so make the file smaller");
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
    files.every_path = [every_old_path = files.every_path,
                        written = paths_written_by(*text)](const PathTest& test) {
      return std::ranges::all_of(written, test) && every_old_path(test);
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

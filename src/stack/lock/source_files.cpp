#include "stack/lock/source_files.hpp"

#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "image/layer_reader.hpp"
#include "stack/lock/zip_files.hpp"

namespace slipway::stack {
namespace {

class SmallContents final : public image::ContentSink {
 public:
  Digest add(Reader& data, uint64_t size) override {
    constexpr uint64_t kLargest = 512 * kKiB;
    constexpr uint64_t kMostInAll = 512 * kMiB;
    std::string bytes(std::min(size, kLargest), '\0');
    for (uint64_t left = size; left > 0; left -= std::min(left, kLargest)) {
      if (data.fill({bytes.data(), std::min(left, kLargest)}) == 0)
        throw Error(Fault::Input, "the archive ends early");
    }
    if (size > kLargest || (kept_ += size) > kMostInAll) return Digest::of("not kept");
    const Digest digest = Digest::of(bytes);
    texts.emplace(digest, std::move(bytes));
    return digest;
  }

  std::map<Digest, std::string> texts;

 private:
  uint64_t kept_ = 0;
};

}  // namespace

SourceFiles files_of_directory(const fs::path& directory) {
  SourceFiles files{{}, [directory](const std::string& path) {
                      return is_file(directory / path) ? std::optional(read_file(directory / path))
                                                       : std::nullopt;
                    }};
  constexpr size_t kMostPaths = 20'000;
  fs::recursive_directory_iterator entry(directory, fs::directory_options::skip_permission_denied);
  for (; entry != fs::recursive_directory_iterator(); ++entry) {
    if (entry->path().filename().string().starts_with('.') || files.paths.size() > kMostPaths)
      entry.disable_recursion_pending();
    files.paths.push_back(entry->path().lexically_relative(directory));
  }
  return files;
}

SourceFiles files_of_archive(const fs::path& archive) {
  if (is_zip_archive(archive)) return files_of_zip(archive);
  if (FileReader start(archive); !image::is_tar_archive(start))
    throw Error(Fault::Input, "this is not a tar archive, nor a zip archive")
        .remedy("give a .tar.gz, .tar.xz, .tar.bz2, .tar.zst or .zip");
  const auto contents = std::make_shared<SmallContents>();
  FileReader reader(archive);
  image::NodePtr top = image::read_archive(reader, *contents, {});
  if (top->children.size() == 1 && top->children.begin()->second->is_directory())
    top = image::NodePtr(top->children.begin()->second);
  SourceFiles files{{}, [top, contents](const std::string& path) -> std::optional<std::string> {
                      const auto node = image::find(
                          top, image::resolve_links(top, RootPath(path), image::LastLink::Follow));
                      if (!node || node->info.type != image::FileType::Regular) return std::nullopt;
                      return contents->texts[node->info.content];
                    }};
  image::walk(top, [&](const RootPath& path, const image::Node& /*node*/) {
    files.paths.push_back(path.relative());
  });
  return files;
}

// kit/compile/patch.sh reads it in the same way.
std::string read_patch_file(const fs::path& path) {
  const std::string bytes = read_file(path);
  const std::optional<std::string_view> utf8 = as_utf8(bytes);
  if (!utf8) {
    throw Error(Fault::Input, "the patch " + quote(path.string()) + " is saved as UTF-16")
        .remedy("save it as UTF-8, or let git write it: git diff --output=FILE");
  }
  const std::string_view text = *utf8;
  // A patch for a source with CRLF has them too, but not in its headers.
  const bool is_saved_with_crlf = text.substr(0, text.find("\n@@ ")).ends_with('\r');
  return is_saved_with_crlf ? replace_all(text, "\r\n", "\n") : std::string(text);
}

SourceFiles patched(SourceFiles files, const std::vector<Patch>& patches, const fs::path& directory) {
  for (const Patch& patch : patches) {
    if (patch.is_commit || (!patch.text && !is_file(directory / patch.name))) continue;
    const std::string text = patch.text ? *patch.text : read_patch_file(directory / patch.name);
    files.read = [before = files.read, text](const std::string& path) -> std::optional<std::string> {
      std::optional<std::string> content = before(path);
      if (text.find("/" + path) == std::string::npos || path.starts_with("..") || path.starts_with('/'))
        return content;
      const TempDir scratch;
      const fs::path file = scratch.path() / path;
      fs::create_directories(file.parent_path());
      if (content) write_file(file, *content);
      // One that does not apply is reported by the build.
      run_command({.args = {"git", "apply", "--ignore-whitespace", "--include=" + path},
                   .env = {"GIT_DIR=/dev/null"},
                   .directory = scratch.path(),
                   .input = text});
      return fs::is_regular_file(fs::symlink_status(file)) ? std::optional(read_file(file)) : std::nullopt;
    };
  }
  return files;
}

Error no_such_patch(const Patch& patch) {
  return Error(Fault::Input, "there is no patch " + quote(patch.name))
      .at(patch.place)
      .remedy("paths start at the stack's directory");
}

}  // namespace slipway::stack

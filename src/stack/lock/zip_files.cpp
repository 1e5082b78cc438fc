#include "stack/lock/zip_files.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <array>
#include <memory>

namespace slipway::stack {
namespace {

class ZipReader {
 public:
  explicit ZipReader(const fs::path& file) : zip_(archive_read_new(), archive_read_free) {
    constexpr size_t kBlockSize = 65536;
    archive_read_support_format_zip_seekable(zip_.get());
    if (archive_read_open_filename(zip_.get(), file.c_str(), kBlockSize) != ARCHIVE_OK) fail();
  }

  // The path of the next regular file; unset at the end.
  std::optional<std::string> next_file() {
    for (archive_entry* entry = nullptr;;) {
      const int status = archive_read_next_header(zip_.get(), &entry);
      if (status == ARCHIVE_EOF) return std::nullopt;
      if (status < ARCHIVE_WARN) fail();
      const char* path = archive_entry_pathname(entry);
      if (path != nullptr && archive_entry_filetype(entry) == AE_IFREG)
        return fs::path(path).lexically_normal();
    }
  }

  // The start of that file. A project's descriptions of itself are far shorter.
  std::string text() {
    constexpr size_t kLongest = 1 << 20;
    std::string bytes(kLongest, '\0');
    const la_ssize_t size = archive_read_data(zip_.get(), bytes.data(), bytes.size());
    if (size < 0) fail();
    bytes.resize(size);
    return bytes;
  }

 private:
  [[noreturn]] void fail() const {
    const char* reason = archive_error_string(zip_.get());
    throw Error(Fault::Input,
                "the zip archive cannot be read: " + printable(reason == nullptr ? "it is damaged" : reason))
        .remedy("download or make it again");
  }

  std::unique_ptr<archive, int (*)(archive*)> zip_;
};

// With its slash; empty unless all the paths lie in one directory.
std::string single_top_directory(const Words& paths) {
  if (paths.empty()) return "";
  std::string top = cut(paths[0], '/').before + "/";
  const auto is_inside = [&](const std::string& path) { return path.starts_with(top); };
  if (std::ranges::all_of(paths, is_inside)) return top;
  return "";
}

}  // namespace

bool is_zip_archive(const fs::path& file) {
  std::array<char, 4> start{};
  FileReader(file).fill(start);
  return std::string_view(start.data(), start.size()) == "PK\3\4";
}

SourceFiles files_of_zip(const fs::path& archive) {
  Words paths;
  ZipReader listing(archive);
  while (std::optional<std::string> path = listing.next_file()) {
    // macOS adds this directory, which kit/source/unzip.py leaves out too.
    if (!path->starts_with("__MACOSX/")) paths.push_back(std::move(*path));
  }
  const std::string top = single_top_directory(paths);
  for (std::string& path : paths) path.erase(0, top.size());
  const ReadFile read = [archive, top](const std::string& wanted) -> std::optional<std::string> {
    ZipReader zip(archive);
    while (const std::optional<std::string> path = zip.next_file()) {
      if (*path == top + wanted) return zip.text();
    }
    return std::nullopt;
  };
  return {paths, read};
}

}  // namespace slipway::stack

// Lists and reads the files of a zip archive with libarchive, without unpacking the archive to disk.

#include "stack/lock/zip_files.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <array>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "base/text.hpp"

namespace slipway::stack {
namespace {

// Steps through the regular files of a zip archive with libarchive.
class ZipReader {
 public:
  explicit ZipReader(const fs::path& file) : zip_(archive_read_new(), archive_read_free) {
    constexpr size_t kReadBufferSize = 64 * kKiB;

    // The seekable reader uses the archive's central directory, and skips files without decompressing them.
    archive_read_support_format_zip_seekable(zip_.get());
    if (archive_read_open_filename(zip_.get(), file.c_str(), kReadBufferSize) != ARCHIVE_OK) {
      throw last_error();
    }
  }

  // Advances to the next regular file, and returns its normalised path. Returns nullopt at the end.
  std::optional<std::string> next_file() {
    while (true) {
      archive_entry* entry = nullptr;
      const int status = archive_read_next_header(zip_.get(), &entry);
      if (status == ARCHIVE_EOF) return std::nullopt;
      if (status < ARCHIVE_WARN) throw last_error();

      const char* path = archive_entry_pathname(entry);
      if (path != nullptr && archive_entry_filetype(entry) == AE_IFREG) {
        current_size_ = archive_entry_size(entry);
        return fs::path(path).lexically_normal();
      }
    }
  }

  // Reads the current file, whose name is `path`.
  std::string read_content(const std::string& path) {
    refuse_oversized_source_file(path, current_size_);
    std::string content(current_size_, '\0');
    const la_ssize_t size = archive_read_data(zip_.get(), content.data(), content.size());
    if (size < 0) throw last_error();
    content.resize(size);
    return content;
  }

 private:
  Error last_error() const {
    const char* reason = archive_error_string(zip_.get());
    if (reason == nullptr) reason = "the file is damaged";
    return Error(Fault::Input, "the zip archive cannot be read: " + printable(reason))
        .remedy("download or create the archive again");
  }

  std::unique_ptr<archive, decltype(&archive_read_free)> zip_;
  uint64_t current_size_ = 0;
};

Strings list_zip_files(const fs::path& archive) {
  Strings paths;
  ZipReader zip(archive);
  while (std::optional<std::string> path = zip.next_file()) {
    // macOS adds this directory for its own metadata. kit/source/unzip.py leaves the directory out too.
    if (!path->starts_with("__MACOSX/")) paths.push_back(std::move(*path));
  }
  return paths;
}

std::optional<std::string> read_zip_file(const fs::path& archive, const std::string& wanted_path) {
  ZipReader zip(archive);
  while (const std::optional<std::string> path = zip.next_file()) {
    if (*path == wanted_path) return zip.read_content(wanted_path);
  }
  return std::nullopt;
}

// Returns "NAME/" if all the paths are inside the directory NAME, and otherwise an empty string.
std::string common_top_directory(const Strings& paths) {
  if (paths.empty()) return "";

  std::string prefix = cut(paths.front(), '/').before + "/";
  for (const std::string& path : paths) {
    if (!path.starts_with(prefix)) return "";
  }
  return prefix;
}

}  // namespace

bool is_zip_archive(const fs::path& file) {
  constexpr std::string_view kZipSignature = "PK\3\4";
  std::array<char, kZipSignature.size()> first_bytes{};
  FileReader(file).fill(first_bytes);
  return std::string_view(first_bytes.data(), first_bytes.size()) == kZipSignature;
}

SourceFiles files_of_zip(const fs::path& archive) {
  Strings paths = list_zip_files(archive);
  const std::string prefix = common_top_directory(paths);
  for (std::string& path : paths) path.erase(0, prefix.size());

  const ReadFile read = [archive, prefix](const std::string& path) {
    return read_zip_file(archive, prefix + path);
  };
  return files_of_list(std::move(paths), read);
}

}  // namespace slipway::stack

// Reads the files of an OCI layout or of `docker save` output, either from a directory or from an
// uncompressed tar archive. An archive is never extracted: its members are read by offset.

#include "image/layout_files.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <map>

#include "base/error.hpp"
#include "base/root_path.hpp"
#include "base/text.hpp"
#include "image/manifest.hpp"
#include "image/tar_reader.hpp"

namespace slipway::image {
namespace {

Error missing_layout_file(const std::string& layout_name, const std::string& path) {
  return Error(Fault::Input, fmt::format("{} lacks the file {}", layout_name, quote(path)))
      .remedy("the image is incomplete: get a new copy of it");
}

class DirectoryFiles final : public LayoutFiles {
 public:
  explicit DirectoryFiles(fs::path directory) : directory_(std::move(directory)) {}

  std::optional<uint64_t> size_of(const std::string& path) const override {
    const fs::path file = host_path(path);
    struct stat status {};
    if (::stat(file.c_str(), &status) != 0) {
      // A permission problem must not be reported as a missing file.
      if (errno == EACCES) throw os_error("read " + file.string(), EACCES);
      return std::nullopt;
    }
    if (!S_ISREG(status.st_mode)) return std::nullopt;
    return status.st_size;
  }

  std::unique_ptr<Reader> open(const std::string& path) const override {
    if (!contains(path)) throw missing_layout_file(directory_.string(), path);
    return std::make_unique<FileReader>(host_path(path));
  }

 private:
  // A path may come from manifest.json. RootPath removes any ".." that would climb out of the directory.
  fs::path host_path(const std::string& path) const { return directory_ / RootPath(path).relative(); }

  fs::path directory_;
};

struct ByteRange {
  uint64_t offset = 0;
  uint64_t size = 0;
};

// Reads a range of a file. It does not use the descriptor's file offset, so threads can share the descriptor.
class ByteRangeReader final : public Reader {
 public:
  ByteRangeReader(std::shared_ptr<const Fd> file, ByteRange range) : file_(std::move(file)), unread_(range) {}

  size_t read(std::span<char> buffer) override {
    const size_t wanted_size = std::min<uint64_t>(buffer.size(), unread_.size);
    const size_t count = file_->read_at(buffer.first(wanted_size), unread_.offset);
    skip(count);
    return count;
  }

  // Returns the number of bytes skipped, which is less than `count` at the end of the range.
  uint64_t skip(uint64_t count) {
    const uint64_t skipped = std::min(count, unread_.size);
    unread_.offset += skipped;
    unread_.size -= skipped;
    return skipped;
  }

 private:
  std::shared_ptr<const Fd> file_;
  ByteRange unread_;
};

// In an uncompressed tar archive, each member's data is a contiguous range of the archive.
class ArchiveFiles final : public LayoutFiles {
 public:
  explicit ArchiveFiles(Fd archive) : archive_(std::make_shared<Fd>(std::move(archive))) { scan_headers(); }

  std::optional<uint64_t> size_of(const std::string& path) const override {
    const ByteRange* range = find_data(path);
    if (range == nullptr) return std::nullopt;
    return range->size;
  }

  std::unique_ptr<Reader> open(const std::string& path) const override {
    const ByteRange* range = find_data(path);
    if (range == nullptr) throw missing_layout_file(archive_->name(), path);
    return std::make_unique<ByteRangeReader>(archive_, *range);
  }

 private:
  void scan_headers() {
    const auto archive_size = static_cast<uint64_t>(archive_->status().st_size);
    ByteRangeReader input(archive_, {.offset = 0, .size = archive_size});
    TarReader tar(input, TarReader::Filters::None, [&](uint64_t count) { return input.skip(count); });

    while (const std::optional<TarEntry> entry = tar.next_entry()) {
      const RootPath path(entry->path);
      if (entry->hard_link_target) {
        link_targets_[path] = RootPath(*entry->hard_link_target);
      } else if (entry->info.type == FileType::Symlink) {
        link_targets_[path] = path.parent().resolve(*entry->info.target);
      } else if (entry->info.type == FileType::Regular) {
        data_ranges_[path] = {.offset = tar.data_offset(), .size = entry->info.size};
      }
    }
  }

  // Returns null if the archive has no such file.
  // Links are followed, because `docker save` writes a layer that occurs twice as a link to the first copy.
  const ByteRange* find_data(const std::string& path) const {
    // The limit ends the search if links form a loop.
    constexpr int kMaxLinksFollowed = 8;
    RootPath resolved(path);
    for (int i = 0; i < kMaxLinksFollowed && link_targets_.contains(resolved); ++i) {
      resolved = link_targets_.at(resolved);
    }

    const auto entry = data_ranges_.find(resolved);
    if (entry == data_ranges_.end()) return nullptr;
    return &entry->second;
  }

  std::shared_ptr<const Fd> archive_;
  std::map<RootPath, ByteRange> data_ranges_;
  // The targets of both hard links and symlinks.
  std::map<RootPath, RootPath> link_targets_;
};

}  // namespace

std::string blob_path(const Digest& digest) {
  return fmt::format("{}/{}", kLayoutBlobDirectory, digest.hex());
}

std::string LayoutFiles::read_json_text(const std::string& path) const {
  return open(path)->read_all(kMaxDocumentSize, path);
}

LayoutFilesPtr files_in_directory(const fs::path& directory) {
  return std::make_shared<DirectoryFiles>(directory);
}

LayoutFilesPtr files_in_archive(Fd archive) { return std::make_shared<ArchiveFiles>(std::move(archive)); }

std::unique_ptr<Reader> LayoutBlobs::open(const Descriptor& blob) {
  if (custom_paths_.contains(blob.digest)) return files_->open(custom_paths_.at(blob.digest));
  return files_->open(blob_path(blob.digest));
}

}  // namespace slipway::image

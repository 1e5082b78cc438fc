#include "image/layout_files.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/root_path.hpp"
#include "base/text.hpp"
#include "image/tar_input.hpp"

namespace slipway::image {
namespace {

Error missing(const std::string& layout, const std::string& path) {
  return Error(Fault::Input, fmt::format("{} lacks the file {}", layout, quote(path)))
      .remedy("the image is incomplete: get a new copy of it");
}

struct Region {
  uint64_t offset = 0;
  uint64_t size = 0;
};

class RegionReader final : public Reader {
 public:
  RegionReader(std::shared_ptr<const Fd> file, Region region) : file_(std::move(file)), left_(region) {}

  size_t read(std::span<char> buffer) override {
    return skip(file_->read_at(buffer.first(std::min<uint64_t>(buffer.size(), left_.size)), left_.offset));
  }

  uint64_t skip(uint64_t count) {
    count = std::min(count, left_.size);
    left_ = {left_.offset + count, left_.size - count};
    return count;
  }

 private:
  std::shared_ptr<const Fd> file_;
  Region left_;
};

class DirectoryFiles final : public LayoutFiles {
 public:
  explicit DirectoryFiles(fs::path directory) : directory_(std::move(directory)) {}

  std::optional<uint64_t> size_of(const std::string& path) const override {
    struct stat status {};
    if (::stat(locate(path).c_str(), &status) != 0) {
      if (errno == EACCES) throw os_error("read " + locate(path).string());
      return std::nullopt;
    }
    if (!S_ISREG(status.st_mode)) return std::nullopt;
    return status.st_size;
  }

  std::unique_ptr<Reader> open(const std::string& path) const override {
    if (!size_of(path)) throw missing(directory_.string(), path);
    return std::make_unique<FileReader>(locate(path));
  }

 private:
  fs::path locate(const std::string& path) const { return directory_ / RootPath(path).relative(); }

  fs::path directory_;
};

class ArchiveFiles final : public LayoutFiles {
 public:
  explicit ArchiveFiles(Fd file) : file_(std::make_shared<Fd>(std::move(file))) {
    RegionReader whole(file_, {0, static_cast<uint64_t>(file_->status().st_size)});
    TarInput tar(whole, TarInput::Filters::None, [&](uint64_t count) { return whole.skip(count); });
    while (const std::optional<TarEntry> entry = tar.next()) {
      const RootPath path(entry->path);
      if (entry->hard_link) {
        links_[path] = RootPath(*entry->hard_link);
      } else if (entry->info.type == FileType::Symlink) {
        links_[path] = path.parent().resolve(entry->info.target);
      } else if (entry->info.type == FileType::Regular) {
        regions_[path] = {tar.data_offset(), entry->info.size};
      }
    }
  }

  std::optional<uint64_t> size_of(const std::string& path) const override {
    const Region* region = find(path);
    return region == nullptr ? std::nullopt : std::optional(region->size);
  }

  std::unique_ptr<Reader> open(const std::string& path) const override {
    const Region* region = find(path);
    if (region == nullptr) throw missing(file_->name(), path);
    return std::make_unique<RegionReader>(file_, *region);
  }

 private:
  // Docker saves a layer that occurs twice as a link.
  const Region* find(const std::string& text) const {
    constexpr int kMostLinks = 8;
    RootPath path(text);
    for (int i = 0; i < kMostLinks && links_.contains(path); ++i) path = links_.at(path);
    const auto found = regions_.find(path);
    return found == regions_.end() ? nullptr : &found->second;
  }

  std::shared_ptr<const Fd> file_;
  std::map<RootPath, Region> regions_;
  std::map<RootPath, RootPath> links_;
};

}  // namespace

std::shared_ptr<LayoutFiles> directory_files(const fs::path& directory) {
  return std::make_shared<DirectoryFiles>(directory);
}

std::shared_ptr<LayoutFiles> archive_files(Fd file) {
  return std::make_shared<ArchiveFiles>(std::move(file));
}

}  // namespace slipway::image

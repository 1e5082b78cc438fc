#include "image/tar_input.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include <algorithm>
#include <clocale>
#include <limits>
#include <map>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace slipway::image {
namespace {

// Holes are stored as zeros, so a tiny archive could otherwise fill any disk.
constexpr uint64_t kLargestFile = 256 * kGiB;

// libarchive converts names to the thread's character set, and normalises them if that is UTF-8. In the C
// locale it cannot convert them, and hands over their bytes with a warning.
class PlainLocale {
 public:
  PlainLocale() : previous_(::uselocale(plain())) {}
  PlainLocale(const PlainLocale&) = delete;
  PlainLocale& operator=(const PlainLocale&) = delete;
  ~PlainLocale() { ::uselocale(previous_); }

 private:
  static locale_t plain() {
    static const locale_t locale = ::newlocale(LC_ALL_MASK, "C", nullptr);
    return locale;
  }
  locale_t previous_;
};

std::string text_of(const char* text) { return text == nullptr ? "" : text; }

Error bad_entry(const std::string& path, std::string_view fault) {
  return {Fault::Input, fmt::format("{} in the tar archive {}", quote(path), fault)};
}

FileType type_of(archive_entry* entry, const std::string& path) {
  switch (archive_entry_filetype(entry)) {
    case AE_IFREG: return FileType::Regular;
    case AE_IFDIR: return FileType::Directory;
    case AE_IFLNK: return FileType::Symlink;
    case AE_IFCHR: return FileType::CharDevice;
    case AE_IFBLK: return FileType::BlockDevice;
    case AE_IFIFO: return FileType::Fifo;
    default: throw bad_entry(path, "is of an unknown type");
  }
}

uint32_t checked_id(int64_t id, const std::string& path) {
  if (id < 0 || id >= std::numeric_limits<uint32_t>::max()) throw bad_entry(path, "has an impossible owner");
  return static_cast<uint32_t>(id);
}

int64_t mtime_of(archive_entry* entry) {
  constexpr int64_t kLatest = std::numeric_limits<int64_t>::max() / kNanosecondsPerSecond - 1;
  return std::clamp<int64_t>(archive_entry_mtime(entry), -kLatest, kLatest) * kNanosecondsPerSecond +
         archive_entry_mtime_nsec(entry);
}

std::vector<std::pair<std::string, std::string>> xattrs_of(archive_entry* entry) {
  std::map<std::string, std::string> xattrs;
  const char* name = nullptr;
  const void* value = nullptr;
  size_t size = 0;
  archive_entry_xattr_reset(entry);
  while (archive_entry_xattr_next(entry, &name, &value, &size) == ARCHIVE_OK) {
    const std::string key = text_of(name);
    // An overlay would take these for orders.
    if (key.empty() || key.starts_with("trusted.overlay.") || key.starts_with("user.overlay.")) continue;
    xattrs.emplace(key, size == 0 ? "" : std::string(static_cast<const char*>(value), size));
  }
  return {xattrs.begin(), xattrs.end()};
}

FileInfo info_of(archive_entry* entry, const std::string& path) {
  FileInfo info{.type = type_of(entry, path),
                .mode = static_cast<uint16_t>(archive_entry_perm(entry) & 07777),
                .uid = checked_id(archive_entry_uid(entry), path),
                .gid = checked_id(archive_entry_gid(entry), path),
                .mtime = mtime_of(entry),
                .xattrs = xattrs_of(entry)};
  if (info.type == FileType::Regular) {
    if (archive_entry_size(entry) < 0) throw bad_entry(path, "has a negative size");
    info.size = archive_entry_size(entry);
    if (info.size > kLargestFile) throw bad_entry(path, "passes the limit of 256 GiB for a file");
  } else if (info.type == FileType::Symlink) {
    info.mode = 0777;
    info.target = text_of(archive_entry_symlink(entry));
    if (info.target.empty()) throw bad_entry(path, "is a link to nothing");
  } else if (info.type == FileType::CharDevice || info.type == FileType::BlockDevice) {
    info.device = archive_entry_rdev(entry);
  }
  return info;
}

}  // namespace

TarInput::TarInput(Reader& source, Filters filters, Skip skip)
    : source_(source),
      skip_(std::move(skip)),
      buffer_(skip_ ? 4 * kKiB : 256 * kKiB),
      archive_(archive_read_new(), archive_read_free) {
  if (!archive_) throw std::bad_alloc();
  open(filters);
}

void TarInput::open(Filters filters) {
  archive_read_support_format_tar(archive_.get());
  archive_read_support_format_empty(archive_.get());
  if (filters == Filters::Bzip2AndXz) {
    archive_read_support_filter_bzip2(archive_.get());
    archive_read_support_filter_xz(archive_.get());
  }
  const auto on_read = [](archive*, void* data, const void** block) -> la_ssize_t {
    auto& self = *static_cast<TarInput*>(data);
    try {
      throw_if_interrupted();
      *block = self.buffer_.data();
      return static_cast<la_ssize_t>(self.source_.read(self.buffer_));
    } catch (...) {
      self.failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  };
  const auto on_skip = [](archive*, void* data, la_int64_t count) -> la_int64_t {
    const auto& self = *static_cast<TarInput*>(data);
    return self.skip_ ? static_cast<la_int64_t>(self.skip_(count)) : 0;
  };
  if (archive_read_open2(archive_.get(), this, nullptr, on_read, on_skip, nullptr) != ARCHIVE_OK) fail();
}

void TarInput::fail() {
  if (failure_) std::rethrow_exception(failure_);
  const std::string reason = printable(text_of(archive_error_string(archive_.get())));
  throw Error(Fault::Input, "the tar archive cannot be read: " + (reason.empty() ? "it is damaged" : reason));
}

std::optional<TarEntry> TarInput::next() {
  const PlainLocale locale;
  archive_entry* header = nullptr;
  const int status = archive_read_next_header(archive_.get(), &header);
  if (failure_) fail();
  if (status == ARCHIVE_EOF) return std::nullopt;
  // Other warnings are about character sets and access lists; this one means that a name may be lost.
  const bool bearable = status == ARCHIVE_WARN &&
                        text_of(archive_error_string(archive_.get())).find("malformed") == std::string::npos;
  if (status != ARCHIVE_OK && !bearable) fail();

  TarEntry entry{.path = text_of(archive_entry_pathname(header))};
  if (const char* target = archive_entry_hardlink(header)) {
    entry.hard_link = target;
  } else {
    entry.info = info_of(header, entry.path);
  }
  size_ = entry.info.size;
  position_ = block_offset_ = 0;
  block_ = {};
  return entry;
}

uint64_t TarInput::data_offset() const { return archive_filter_bytes(archive_.get(), 0); }

void TarInput::next_block() {
  const void* data = nullptr;
  size_t size = 0;
  la_int64_t offset = 0;
  const int status = archive_read_data_block(archive_.get(), &data, &size, &offset);
  if (status == ARCHIVE_EOF) {
    block_offset_ = size_;
    return;
  }
  if (status != ARCHIVE_OK || offset < 0 || static_cast<uint64_t>(offset) < position_) fail();
  block_ = {static_cast<const char*>(data), size};
  block_offset_ = offset;
}

size_t TarInput::read(std::span<char> buffer) {
  if (position_ == size_) return 0;
  while (block_.empty() && block_offset_ == position_) next_block();
  size_t count = std::min<uint64_t>(buffer.size(), size_ - position_);
  if (position_ < block_offset_) {
    count = std::min<uint64_t>(count, block_offset_ - position_);
    std::fill_n(buffer.data(), count, '\0');
  } else {
    count = block_.copy(buffer.data(), count);
    block_.remove_prefix(count);
    block_offset_ += count;
  }
  position_ += count;
  return count;
}

}  // namespace slipway::image

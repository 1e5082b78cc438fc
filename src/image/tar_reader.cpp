// Reads the entries of a tar archive, and their data, from a stream.
//
// libarchive parses the tar dialects (ustar, pax and GNU). This file adapts it in three ways:
//   - libarchive pulls its input through C callbacks, which are connected to a Reader here.
//   - An archive is untrusted, so each header is validated as it is converted to a FileInfo.
//   - libarchive delivers a file as blocks with offsets, and omits the holes of a sparse file.
//     read() turns the blocks back into a contiguous stream.

#include "image/tar_reader.hpp"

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

// Slipway stores the holes of a sparse file as zeros, so without a limit a tiny archive could fill any disk.
constexpr uint64_t kMaxFileSize = 256 * kGiB;

// A caller that can skip data wants little more than the headers, so a large read would be wasted.
// For other callers, a large buffer saves calls to the source.
constexpr size_t kSkippingBufferSize = 4 * kKiB;
constexpr size_t kStreamingBufferSize = 256 * kKiB;

// Switches the calling thread to the C locale while the object lives, so that file names keep their bytes.
//
// libarchive converts names to the thread's character set, and normalises them if that set is UTF-8.
// In the C locale the conversion fails, and libarchive returns the original bytes with a warning.
class ScopedCLocale {
 public:
  ScopedCLocale() : previous_locale_(::uselocale(c_locale())) {}
  ScopedCLocale(const ScopedCLocale&) = delete;
  ScopedCLocale& operator=(const ScopedCLocale&) = delete;
  ~ScopedCLocale() { ::uselocale(previous_locale_); }

 private:
  static locale_t c_locale() {
    static const locale_t locale = ::newlocale(LC_ALL_MASK, "C", nullptr);
    return locale;
  }

  locale_t previous_locale_;
};

// libarchive returns null for a string that is not set.
std::string string_or_empty(const char* text) { return text == nullptr ? "" : text; }

// libarchive's warnings about character sets and ACLs are harmless.
// A warning about a "malformed" header is not harmless, because the entry's name may have been lost.
bool is_harmless_warning(archive* handle) {
  return string_or_empty(archive_error_string(handle)).find("malformed") == std::string::npos;
}

Error invalid_entry(const std::string& path, std::string_view problem) {
  return {Fault::Input, fmt::format("{} in the tar archive {}", quote(path), problem)};
}

FileType file_type_of(archive_entry* header, const std::string& path) {
  switch (archive_entry_filetype(header)) {
    case AE_IFREG: return FileType::Regular;
    case AE_IFDIR: return FileType::Directory;
    case AE_IFLNK: return FileType::Symlink;
    case AE_IFCHR: return FileType::CharDevice;
    case AE_IFBLK: return FileType::BlockDevice;
    case AE_IFIFO: return FileType::Fifo;
    default: throw invalid_entry(path, "is of an unknown type");
  }
}

// Validates a uid or a gid. The highest 32-bit value is excluded, because chown() reads it as "no change".
uint32_t validate_owner_id(int64_t id, const std::string& path) {
  if (id < 0 || id >= std::numeric_limits<uint32_t>::max()) {
    throw invalid_entry(path, "has a uid or gid that is out of range");
  }
  return static_cast<uint32_t>(id);
}

// Returns nanoseconds since 1970. A time that would overflow 64 bits is clamped.
int64_t mtime_of(archive_entry* header) {
  constexpr int64_t kMaxSeconds = std::numeric_limits<int64_t>::max() / kNanosecondsPerSecond - 1;
  const int64_t seconds = std::clamp<int64_t>(archive_entry_mtime(header), -kMaxSeconds, kMaxSeconds);
  return seconds * kNanosecondsPerSecond + archive_entry_mtime_nsec(header);
}

// overlayfs obeys these xattrs, which can for example redirect a directory. An archive must not set them.
bool is_overlay_xattr(const std::string& name) {
  return name.starts_with("trusted.overlay.") || name.starts_with("user.overlay.");
}

// The result is sorted by name, and has no duplicates.
Xattrs xattrs_of(archive_entry* header) {
  std::map<std::string, std::string> xattrs;
  const char* raw_name = nullptr;
  const void* raw_value = nullptr;
  size_t value_size = 0;

  archive_entry_xattr_reset(header);
  while (archive_entry_xattr_next(header, &raw_name, &raw_value, &value_size) == ARCHIVE_OK) {
    const std::string name = string_or_empty(raw_name);
    if (name.empty() || is_overlay_xattr(name)) continue;

    std::string value;
    if (value_size > 0) value.assign(static_cast<const char*>(raw_value), value_size);
    xattrs.emplace(name, std::move(value));
  }
  return {xattrs.begin(), xattrs.end()};
}

uint64_t regular_file_size_of(archive_entry* header, const std::string& path) {
  const int64_t size = archive_entry_size(header);
  if (size < 0) throw invalid_entry(path, "has a negative size");
  if (static_cast<uint64_t>(size) > kMaxFileSize) {
    throw invalid_entry(path, "exceeds the limit of 256 GiB for a file");
  }
  return size;
}

FileInfo file_info_of(archive_entry* header, const std::string& path) {
  FileInfo info{.type = file_type_of(header, path),
                .mode = static_cast<uint16_t>(archive_entry_perm(header) & kPermissionMask),
                .uid = validate_owner_id(archive_entry_uid(header), path),
                .gid = validate_owner_id(archive_entry_gid(header), path),
                .mtime = mtime_of(header),
                .xattrs = xattrs_of(header)};

  if (info.type == FileType::Regular) {
    info.size = regular_file_size_of(header, path);
  } else if (info.type == FileType::Symlink) {
    // On Linux every symlink has this mode, whatever the archive says.
    info.mode = 0777;
    info.target = string_or_empty(archive_entry_symlink(header));
    if (info.target->empty()) throw invalid_entry(path, "is a symlink with an empty target");
  } else if (info.type == FileType::CharDevice || info.type == FileType::BlockDevice) {
    info.device = archive_entry_rdev(header);
  }
  return info;
}

}  // namespace

TarReader::TarReader(Reader& source, Filters filters, SkipFunction skip)
    : source_(source),
      skip_(std::move(skip)),
      input_buffer_(skip_ ? kSkippingBufferSize : kStreamingBufferSize),
      archive_(archive_read_new(), archive_read_free) {
  if (!archive_) throw std::bad_alloc();
  open(filters);
}

void TarReader::open(Filters filters) {
  archive_read_support_format_tar(archive_.get());
  // With this format enabled, an empty stream is a valid archive without entries.
  archive_read_support_format_empty(archive_.get());
  if (filters == Filters::Bzip2AndXz) {
    archive_read_support_filter_bzip2(archive_.get());
    archive_read_support_filter_xz(archive_.get());
  }

  const auto on_read = [](archive*, void* context, const void** data) -> la_ssize_t {
    auto& self = *static_cast<TarReader*>(context);
    try {
      throw_if_interrupted();
      *data = self.input_buffer_.data();
      return static_cast<la_ssize_t>(self.source_.read(self.input_buffer_));
    } catch (...) {
      self.source_exception_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  };

  // If the callback skips nothing, libarchive reads the data and discards it.
  const auto on_skip = [](archive*, void* context, la_int64_t count) -> la_int64_t {
    const auto& self = *static_cast<TarReader*>(context);
    if (!self.skip_) return 0;
    return static_cast<la_int64_t>(self.skip_(count));
  };

  const int status = archive_read_open2(archive_.get(), this, nullptr, on_read, on_skip, nullptr);
  if (status != ARCHIVE_OK) throw_read_error();
}

void TarReader::throw_read_error() {
  if (source_exception_) std::rethrow_exception(source_exception_);

  std::string reason = printable(string_or_empty(archive_error_string(archive_.get())));
  if (reason.empty()) reason = "the data is damaged";
  throw Error(Fault::Input, "the tar archive cannot be read: " + reason);
}

std::optional<TarEntry> TarReader::next_entry() {
  const ScopedCLocale c_locale;
  archive_entry* header = nullptr;
  const int status = archive_read_next_header(archive_.get(), &header);
  if (source_exception_) throw_read_error();
  if (status == ARCHIVE_EOF) return std::nullopt;
  const bool is_usable =
      status == ARCHIVE_OK || (status == ARCHIVE_WARN && is_harmless_warning(archive_.get()));
  if (!is_usable) throw_read_error();

  TarEntry entry{.path = string_or_empty(archive_entry_pathname(header))};
  if (const char* target = archive_entry_hardlink(header)) {
    entry.hard_link_target = target;
  } else {
    entry.info = file_info_of(header, entry.path);
  }

  entry_size_ = entry.info.size;
  position_ = 0;
  block_ = {};
  block_offset_ = 0;
  return entry;
}

uint64_t TarReader::data_offset() const { return archive_filter_bytes(archive_.get(), 0); }

void TarReader::fetch_data_block() {
  const void* data = nullptr;
  size_t size = 0;
  la_int64_t offset = 0;
  const int status = archive_read_data_block(archive_.get(), &data, &size, &offset);
  if (status == ARCHIVE_EOF) {
    // No data is left, so the remainder of the file is a hole.
    block_offset_ = entry_size_;
    return;
  }

  const bool goes_backwards = offset < 0 || static_cast<uint64_t>(offset) < position_;
  if (status != ARCHIVE_OK || goes_backwards) throw_read_error();
  block_ = {static_cast<const char*>(data), size};
  block_offset_ = offset;
}

size_t TarReader::read(std::span<char> buffer) {
  if (position_ == entry_size_) return 0;
  while (block_.empty() && block_offset_ == position_) fetch_data_block();

  size_t count = std::min<uint64_t>(buffer.size(), entry_size_ - position_);
  const bool is_in_hole = position_ < block_offset_;
  if (is_in_hole) {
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

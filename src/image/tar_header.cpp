// Encodes a file's metadata as a tar header, in the ustar and pax formats that POSIX defines.
//
// A ustar header is one block of fixed-size fields. Text is padded with NUL bytes. A number is written as
// octal digits and a NUL, so a uid must be below 2^21, and a size below 8 GiB. The format has no xattrs.
//
// A pax header carries the values that ustar cannot hold. It is a pseudo-file of the type 'x' that comes
// directly before the real header. Its data is a list of KEY=VALUE records, which override the real fields.

#include "image/tar_header.hpp"

#include <fmt/core.h>
#include <sys/sysmacros.h>

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace slipway::image {
namespace {

struct HeaderField {
  size_t offset;
  size_t size;
};

// The fields for the owner's user name and group name are not listed, because they stay empty.
constexpr HeaderField kNameField{.offset = 0, .size = 100};
constexpr HeaderField kModeField{.offset = 100, .size = 8};
constexpr HeaderField kUidField{.offset = 108, .size = 8};
constexpr HeaderField kGidField{.offset = 116, .size = 8};
constexpr HeaderField kSizeField{.offset = 124, .size = 12};
constexpr HeaderField kMtimeField{.offset = 136, .size = 12};
constexpr HeaderField kChecksumField{.offset = 148, .size = 8};
constexpr HeaderField kTypeField{.offset = 156, .size = 1};
constexpr HeaderField kLinkTargetField{.offset = 157, .size = 100};
constexpr HeaderField kMagicField{.offset = 257, .size = 6};
constexpr HeaderField kVersionField{.offset = 263, .size = 2};
constexpr HeaderField kDeviceMajorField{.offset = 329, .size = 8};
constexpr HeaderField kDeviceMinorField{.offset = 337, .size = 8};
constexpr HeaderField kPrefixField{.offset = 345, .size = 155};

enum class TypeFlag : char {
  Regular = '0',
  HardLink = '1',
  Symlink = '2',
  CharDevice = '3',
  BlockDevice = '4',
  Directory = '5',
  Fifo = '6',
  PaxHeader = 'x',
};

TypeFlag type_flag_of(FileType type) {
  switch (type) {
    case FileType::HardLinkToLower: return TypeFlag::HardLink;
    case FileType::Symlink: return TypeFlag::Symlink;
    case FileType::CharDevice: return TypeFlag::CharDevice;
    case FileType::BlockDevice: return TypeFlag::BlockDevice;
    case FileType::Directory: return TypeFlag::Directory;
    case FileType::Fifo: return TypeFlag::Fifo;
    default: return TypeFlag::Regular;
  }
}

// One ustar header block. Each set_...() function returns whether the value fitted.
class UstarBlock {
 public:
  explicit UstarBlock(TypeFlag type) {
    bytes_[kTypeField.offset] = static_cast<char>(type);
    set_text(kMagicField, "ustar");
    set_text(kVersionField, "00");
    for (const HeaderField field :
         {kModeField, kUidField, kGidField, kSizeField, kMtimeField, kDeviceMajorField, kDeviceMinorField}) {
      set_number(field, 0);
    }
  }

  // Text that is too long is truncated.
  bool set_text(HeaderField field, std::string_view text) {
    const size_t copied_size = text.copy(&bytes_[field.offset], field.size);
    return copied_size == text.size();
  }

  // A number that is negative or too large leaves the field unchanged.
  bool set_number(HeaderField field, int64_t number) {
    constexpr size_t kBitsPerOctalDigit = 3;
    constexpr int64_t kOctalDigitMask = 7;
    const size_t digit_count = field.size - 1;  // The field's last byte is not a digit.
    const int64_t limit = int64_t{1} << (kBitsPerOctalDigit * digit_count);
    if (number < 0 || number >= limit) return false;

    for (size_t position = digit_count; position > 0; --position) {
      bytes_[field.offset + position - 1] = static_cast<char>('0' + (number & kOctalDigitMask));
      number >>= kBitsPerOctalDigit;
    }
    return true;
  }

  // A long path may be split at a slash, into the prefix field and the name field.
  bool set_path(std::string_view path) {
    if (path.size() <= kNameField.size) return set_text(kNameField, path);

    // A split at a directory's trailing slash would leave the name empty, so the last character is excluded.
    const size_t slash = path.substr(0, path.size() - 1).rfind('/', kPrefixField.size);
    const bool can_split = slash != std::string_view::npos && path.size() - slash - 1 <= kNameField.size;
    if (!can_split) return set_text(kNameField, path);

    set_text(kPrefixField, path.substr(0, slash));
    return set_text(kNameField, path.substr(slash + 1));
  }

  void append_to(std::string& out) {
    write_checksum();
    out.append(bytes_.data(), bytes_.size());
  }

 private:
  // The checksum is the sum of the block's bytes, with the checksum field itself counted as eight spaces.
  // It is stored as six octal digits, a NUL and a space.
  void write_checksum() {
    set_text(kChecksumField, "        ");
    int sum = 0;
    for (const char byte : bytes_) sum += static_cast<uint8_t>(byte);

    constexpr size_t kChecksumDigits = 6;
    set_number({.offset = kChecksumField.offset, .size = kChecksumDigits + 1}, sum);
    bytes_[kChecksumField.offset + kChecksumDigits] = '\0';
  }

  std::array<char, kTarBlockSize> bytes_{};
};

size_t decimal_digit_count(size_t number) { return std::to_string(number).size(); }

// The complete header of one file: a ustar block, and pax records for the values that the block cannot hold.
class FileHeader {
 public:
  explicit FileHeader(FileType type) : block_(type_flag_of(type)) {}

  void set_path(const std::string& path) {
    if (block_.set_path(path)) return;
    add_pax_record("path", path);

    // Readers mistake a file for a directory if its truncated name happens to end in a slash.
    constexpr HeaderField kLastNameByte{.offset = kNameField.offset + kNameField.size - 1, .size = 1};
    if (path[kNameField.size - 1] == '/') block_.set_text(kLastNameByte, "_");
  }

  void set_link_target(std::string_view target) {
    if (!block_.set_text(kLinkTargetField, target)) add_pax_record("linkpath", target);
  }

  void set_mode(uint16_t mode) { block_.set_number(kModeField, mode & kPermissionMask); }

  void set_number(HeaderField field, std::string_view pax_key, int64_t number) {
    if (!block_.set_number(field, number)) add_pax_record(pax_key, std::to_string(number));
  }

  // A record is "LENGTH KEY=VALUE\n". LENGTH is the size of the whole record, including LENGTH's own digits.
  void add_pax_record(std::string_view key, std::string_view value) {
    constexpr size_t kPunctuationSize = 3;  // The space, the equals sign and the newline.
    const size_t size_without_length = key.size() + value.size() + kPunctuationSize;

    // Adding the digits may carry the total over a power of ten, so the digits are counted a second time.
    const size_t estimate = size_without_length + decimal_digit_count(size_without_length);
    const size_t length = size_without_length + decimal_digit_count(estimate);
    pax_records_ += fmt::format("{} {}={}\n", length, key, value);
  }

  void append_to(std::string& out) {
    if (!pax_records_.empty()) append_pax_header(out);
    block_.append_to(out);
  }

 private:
  void append_pax_header(std::string& out) const {
    UstarBlock pax_block(TypeFlag::PaxHeader);
    pax_block.set_text(kNameField, "PaxHeader");
    pax_block.set_number(kSizeField, static_cast<int64_t>(pax_records_.size()));
    pax_block.append_to(out);
    out += pax_records_;
    out.append(tar_padding(pax_records_.size()), '\0');
  }

  UstarBlock block_;
  std::string pax_records_;
};

// Integer division rounds towards zero, which would round a time before 1970 up.
int64_t floor_to_seconds(int64_t nanoseconds) {
  const int64_t seconds = nanoseconds / kNanosecondsPerSecond;
  if (nanoseconds % kNanosecondsPerSecond < 0) return seconds - 1;
  return seconds;
}

void add_xattrs(FileHeader& header, std::string_view path, const Xattrs& xattrs) {
  for (const auto& [name, value] : xattrs) {
    // The name becomes part of a record's key, and a key ends at the first equals sign.
    if (name.find('=') != std::string::npos) {
      throw Error(Fault::Input, fmt::format("a tar archive cannot hold the extended attribute {} of {}",
                                            quote(name), quote(path)))
          .remedy("remove the attribute, or give it a name without '='");
    }
    header.add_pax_record("SCHILY.xattr." + name, value);
  }
}

}  // namespace

// The order of the calls is the order of the pax records, so it affects the digests of layers.
void append_tar_header(std::string& out, std::string_view path, const FileInfo& info) {
  FileHeader header(info.type);

  std::string archive_path(path);
  if (info.type == FileType::Directory) archive_path += '/';
  header.set_path(archive_path);

  // A hard link's target is a path in the archive, so it must be relative. A symlink's target is unchanged.
  std::string_view target = *info.target;
  if (info.type == FileType::HardLinkToLower) consume_prefix(target, "/");
  header.set_link_target(target);

  header.set_mode(info.mode);
  header.set_number(kUidField, "uid", info.uid);
  header.set_number(kGidField, "gid", info.gid);
  header.set_number(kMtimeField, "mtime", floor_to_seconds(info.mtime));
  if (info.type == FileType::Regular) header.set_number(kSizeField, "size", static_cast<int64_t>(info.size));

  // Keys that start with "SCHILY." are extensions that the star archiver introduced.
  header.set_number(kDeviceMajorField, "SCHILY.devmajor", major(info.device));
  header.set_number(kDeviceMinorField, "SCHILY.devminor", minor(info.device));
  add_xattrs(header, path, *info.xattrs);

  header.append_to(out);
}

}  // namespace slipway::image

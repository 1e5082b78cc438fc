#include "image/tar_header.hpp"

#include <fmt/core.h>
#include <sys/sysmacros.h>

#include <array>
#include <numeric>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace slipway::image {
namespace {

struct Field {
  size_t offset;
  size_t size;
};

constexpr Field kName{0, 100};
constexpr Field kMode{100, 8};
constexpr Field kUid{108, 8};
constexpr Field kGid{116, 8};
constexpr Field kSize{124, 12};
constexpr Field kMtime{136, 12};
constexpr Field kChecksum{148, 8};
constexpr Field kType{156, 1};
constexpr Field kLinkName{157, 100};
constexpr Field kMagic{257, 6};
constexpr Field kVersion{263, 2};
constexpr Field kMajor{329, 8};
constexpr Field kMinor{337, 8};
constexpr Field kPrefix{345, 155};

class Block {
 public:
  explicit Block(char type) {
    text(kType, {&type, 1});
    text(kMagic, "ustar");
    text(kVersion, "00");
    for (const Field field : {kMode, kUid, kGid, kSize, kMtime, kMajor, kMinor}) number(field, 0);
  }

  // These two return whether the value fits. If not, the field gets its start, or stays as it was.
  bool text(Field field, std::string_view value) {
    return value.copy(&bytes_[field.offset], field.size) == value.size();
  }
  bool number(Field field, int64_t value) {
    if (value < 0 || value >> (3 * (field.size - 1)) != 0) return false;
    for (size_t i = field.size - 1; i-- > 0; value >>= 3) {
      bytes_[field.offset + i] = static_cast<char>('0' + (value & 7));
    }
    return true;
  }

  bool path(std::string_view value) {
    if (value.size() > kName.size) {
      const size_t slash = value.substr(0, value.size() - 1).rfind('/', kPrefix.size);
      if (slash != std::string_view::npos && value.size() - slash - 1 <= kName.size) {
        text(kPrefix, value.substr(0, slash));
        value.remove_prefix(slash + 1);
      }
    }
    return text(kName, value);
  }

  void append_to(std::string& out) {
    text(kChecksum, "        ");
    const int sum = std::accumulate(bytes_.begin(), bytes_.end(), 0,
                                    [](int total, char byte) { return total + static_cast<uint8_t>(byte); });
    number({kChecksum.offset, 7}, sum);
    bytes_[kChecksum.offset + 6] = '\0';
    out.append(bytes_.data(), bytes_.size());
  }

 private:
  std::array<char, kTarBlock> bytes_{};
};

// "LENGTH KEY=VALUE\n", where the length counts its own digits.
void add_record(std::string& records, std::string_view key, std::string_view value) {
  const size_t rest = key.size() + value.size() + 3;
  const size_t length = rest + std::to_string(rest + std::to_string(rest).size()).size();
  records += fmt::format("{} {}={}\n", length, key, value);
}

char type_flag(FileType type) {
  switch (type) {
    case FileType::LowerLink: return '1';
    case FileType::Symlink: return '2';
    case FileType::CharDevice: return '3';
    case FileType::BlockDevice: return '4';
    case FileType::Directory: return '5';
    case FileType::Fifo: return '6';
    default: return '0';
  }
}

int64_t whole_seconds(int64_t time) {
  return time / kNanosecondsPerSecond - (time % kNanosecondsPerSecond < 0 ? 1 : 0);
}

void append_pax_header(std::string& out, const std::string& records) {
  Block block('x');
  block.text(kName, "PaxHeader");
  block.number(kSize, static_cast<int64_t>(records.size()));
  block.append_to(out);
  out += records;
  out.append(tar_padding(records.size()), '\0');
}

}  // namespace

void append_tar_header(std::string& out, std::string_view path, const FileInfo& info) {
  Block block(type_flag(info.type));
  std::string records;
  const auto number = [&](Field field, std::string_view key, int64_t value) {
    if (!block.number(field, value)) add_record(records, key, std::to_string(value));
  };

  const std::string name = std::string(path) + (info.type == FileType::Directory ? "/" : "");
  if (!block.path(name)) {
    add_record(records, "path", name);
    // Readers take a file whose short name ends in a slash for a directory.
    if (name[kName.size - 1] == '/') block.text({kName.size - 1, 1}, "_");
  }
  std::string_view target = info.target;
  if (info.type == FileType::LowerLink) consume_prefix(target, "/");
  if (!block.text(kLinkName, target)) add_record(records, "linkpath", target);
  block.number(kMode, info.mode & 07777);
  number(kUid, "uid", info.uid);
  number(kGid, "gid", info.gid);
  number(kMtime, "mtime", whole_seconds(info.mtime));
  if (info.type == FileType::Regular) number(kSize, "size", static_cast<int64_t>(info.size));
  number(kMajor, "SCHILY.devmajor", major(info.device));
  number(kMinor, "SCHILY.devminor", minor(info.device));
  for (const auto& [key, value] : info.xattrs) {
    if (key.find('=') != std::string::npos) {
      throw Error(Fault::Input, fmt::format("a tar archive cannot hold the extended attribute {} of {}",
                                            quote(key), quote(path)))
          .remedy("remove the attribute, or give it a name without '='");
    }
    add_record(records, "SCHILY.xattr." + key, value);
  }

  if (!records.empty()) append_pax_header(out, records);
  block.append_to(out);
}

}  // namespace slipway::image

// Writes and checks "inventories": lists of hashes ("marks") of the files that steps have left.
//
// In the fields of base/encoding.hpp, an inventory is one of:
//
//   "slipway inventory 1", the number of marks, and the marks in ascending order
//   "slipway changing 1", and the directory's inode number and time of birth

#include "store/inventory.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <optional>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "store/survey.hpp"
#include "store/xattr_reader.hpp"

namespace slipway::store {
namespace {

constexpr std::string_view kInventoryFormat = "slipway inventory 1";
constexpr std::string_view kChangingFormat = "slipway changing 1";
// Only bounds the memory that a damaged inventory can take.
constexpr size_t kLargestInventory = kGiB;

// The time of birth tells a copy from the original, even if the copy has got the same inode number.
std::string encode_changing(const fs::path& directory) {
  struct statx status {};
  if (::statx(AT_FDCWD, directory.c_str(), 0, STATX_INO | STATX_BTIME, &status) != 0 && errno != ENOENT) {
    throw os_error("examine " + directory.string());
  }
  Encoder out;
  out.text(kChangingFormat).number(status.stx_ino);
  out.number(status.stx_btime.tv_sec).number(status.stx_btime.tv_nsec);
  return out.bytes();
}

// Returns nullopt if the bytes are no complete inventory.
std::optional<std::vector<uint64_t>> decode_marks(std::string_view bytes) {
  Decoder in(bytes);
  try {
    if (in.text() != kInventoryFormat) return std::nullopt;
    std::vector<uint64_t> marks;
    for (uint64_t remaining = in.number(); remaining > 0; --remaining) marks.push_back(in.number());
    return marks;
  } catch (const Error&) {
    return std::nullopt;
  }
}

// Without root, a later scan changes the mode of a file that its owner cannot read
// (see make_readable() in store/rootless_files.cpp).
bool is_closed_to_this_user(const struct stat& status) {
  mode_t needed = S_IRUSR;
  if (S_ISDIR(status.st_mode)) needed |= S_IXUSR;
  // A whiteout has the mode 0, and is never read.
  const bool is_read = S_ISREG(status.st_mode) || S_ISDIR(status.st_mode);
  return is_read && (status.st_mode & needed) != needed && !is_real_root();
}

Ownership owner_of(const std::string& path, const struct stat& status, const EmulatedOwners& owners) {
  if (is_real_root()) return {.uid = status.st_uid, .gid = status.st_gid};
  const Fd file(::open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC), path);
  return owners.read(file, status).value_or(Ownership());
}

image::Xattrs xattrs_of(const std::string& path) {
  using Names = XattrReader::Names;
  thread_local XattrReader reader(ScanKind::UpperDirectory,
                                  is_real_root() ? Names::Literal : Names::Emulated);
  image::FileInfo info;
  reader.read(path, info);
  return *info.xattrs;
}

// Leaves out what even a faithful archive loses: sockets, and fractions of a second. A directory's size and
// mtime are left out too, since an added file changes them.
std::optional<std::string> describe_portably(const SurveyedEntry& entry, const EmulatedOwners& owners) {
  const struct stat& status = entry.status;
  if (S_ISSOCK(status.st_mode) || is_closed_to_this_user(status)) return std::nullopt;

  const std::string path = entry.path();
  const Ownership owner = owner_of(path, status, owners);
  Encoder facts;
  facts.number(status.st_mode).number(status.st_rdev);
  facts.number(owner.uid).number(owner.gid).number(owner.device_type).number(owner.set_ids);
  if (S_ISREG(status.st_mode)) facts.number(status.st_size).number(status.st_mtim.tv_sec);
  for (const auto& [name, value] : xattrs_of(path)) facts.text(name).text(value);
  return facts.bytes();
}

}  // namespace

Inventory Inventory::of_upper_directory(const fs::path& upper, const EmulatedOwners& owners) {
  return {upper, Scope::Everything, upper.string() + "-inventory", owners};
}

void Inventory::begin_changes() const { write(encode_changing(directory_)); }

void Inventory::try_take() const {
  try {
    const std::vector<uint64_t> marks = sorted_marks();
    Encoder out;
    out.text(kInventoryFormat).number(marks.size());
    for (const uint64_t mark : marks) out.number(mark);
    write(out.bytes());
  } catch (const Error&) {
    // The inventory stays as begin_changes() left it, just as after a killed build. The error is dropped,
    // because the caller has a result or an error of its own to report.
  }
}

void Inventory::condemn() const { write_file(file_, "", 0600); }

Inventory::Verdict Inventory::check() const {
  if (!fs::exists(file_)) return Verdict::Unknown;
  const std::string bytes = read_file(file_, kLargestInventory);
  if (bytes == encode_changing(directory_)) return Verdict::Intact;

  const std::optional<std::vector<uint64_t>> listed = decode_marks(bytes);
  if (listed && std::ranges::includes(sorted_marks(), *listed)) return Verdict::Intact;
  return Verdict::Damaged;
}

std::vector<uint64_t> Inventory::sorted_marks() const {
  const auto describe = [&](const SurveyedEntry& entry) -> std::optional<std::string> {
    const bool is_top_level_file = entry.is_top_level && !S_ISDIR(entry.status.st_mode);
    if (is_top_level_file && scope_ == Scope::Subdirectories) return std::nullopt;
    return describe_portably(entry, owners_);
  };
  std::vector<uint64_t> marks = survey(directory_, describe).marks;
  std::ranges::sort(marks);
  return marks;
}

void Inventory::write(const std::string& bytes) const {
  AtomicFile file(file_.parent_path(), Durability::Deferred, 0600);
  file.write(bytes);
  file.commit(file_);
}

}  // namespace slipway::store

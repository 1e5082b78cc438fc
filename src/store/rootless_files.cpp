// Works out the owner, mode and xattrs that a file written by a rootless build step would have if real root
// had run the step. What a rootless process cannot set on a file is recorded in "user.slipway.*" xattrs,
// which this file translates back.

#include "store/rootless_files.hpp"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/xattr.h>

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/xattrs.hpp"

namespace slipway::store {
namespace {

// Has the original mode, in decimal, of a file whose mode on the disk was changed to kReadableMode.
constexpr const char* kOriginalModeXattr = "user.slipway.mode";
constexpr mode_t kReadableMode = S_IRWXU;

bool owner_can_read(const struct stat& status) {
  mode_t needed = S_IRUSR;
  if (S_ISDIR(status.st_mode)) needed |= S_IXUSR;
  return (status.st_mode & needed) == needed;
}

// Root can read a file of any mode, such as /etc/shadow with mode 0. A rootless process must chmod first.
void make_readable(const fs::path& path, const struct stat& status) {
  const std::string original_mode = std::to_string(status.st_mode & ALLPERMS);
  const bool succeeded =
      ::chmod(path.c_str(), kReadableMode) == 0 &&
      ::setxattr(path.c_str(), kOriginalModeXattr, original_mode.data(), original_mode.size(), 0) == 0;
  if (!succeeded) throw os_error("make " + path.string() + " readable");
}

// Corrects `status` if an earlier scan has called make_readable() on the file.
void recover_original_mode(const fs::path& path, struct stat& status) {
  if ((status.st_mode & ALLPERMS) != kReadableMode) return;

  std::array<char, 8> buffer;
  const ssize_t size = ::getxattr(path.c_str(), kOriginalModeXattr, buffer.data(), buffer.size());
  if (size <= 0) return;

  const std::string_view text(buffer.data(), size);
  const mode_t original_mode = parse_number<mode_t>(text).value_or(kReadableMode);
  status.st_mode = (status.st_mode & S_IFMT) | original_mode;
}

}  // namespace

void apply_emulated_status(const EmulatedOwners& owners, const fs::path& path, struct stat& status) {
  if (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) {
    if (owner_can_read(status)) {
      recover_original_mode(path, status);
    } else {
      make_readable(path, status);
    }
  }

  // A file without a recorded owner belongs to root.
  const Fd file = Fd::open(path, O_PATH | O_NOFOLLOW);
  const Ownership ownership = owners.read(file, status).value_or(Ownership());
  ownership.apply_to(status);
}

std::string xattr_name_under_root(std::string_view name_on_disk) {
  std::string_view name = name_on_disk;
  if (consume_prefix(name, kRootlessOverlayXattrs)) return std::string(kOverlayXattrs).append(name);
  if (consume_prefix(name, kStashedXattrPrefix)) return std::string(name);
  if (name.starts_with(kInternalXattrPrefix)) return "";
  return std::string(name);
}

// In a user namespace, the kernel stores file capabilities in revision 3 of their format. Revision 3 is
// revision 2 followed by the uid of the namespace's root, and that uid has no meaning in an image.
std::string xattr_value_under_root(const std::string& name, std::string value_on_disk) {
  const bool is_revision_3 = name == kCapabilityXattr && value_on_disk.size() == XATTR_CAPS_SZ_3;
  if (!is_revision_3) return value_on_disk;

  // The revision is the top byte of the first little-endian 32-bit word.
  constexpr size_t kRevisionByte = 3;
  std::string value = value_on_disk.substr(0, XATTR_CAPS_SZ_2);
  value[kRevisionByte] = VFS_CAP_REVISION_2 >> VFS_CAP_REVISION_SHIFT;
  return value;
}

}  // namespace slipway::store

#include "store/marked_files.hpp"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/xattr.h>

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/scan.hpp"

namespace slipway::store {
namespace {

void open_up(const fs::path& path, struct stat& status) {
  constexpr const char* kModeXattr = "user.slipway.mode";
  const mode_t needed = S_ISDIR(status.st_mode) ? S_IRUSR | S_IXUSR : S_IRUSR;
  if ((status.st_mode & needed) != needed) {
    const std::string mode = std::to_string(status.st_mode & 07777);
    if (::chmod(path.c_str(), S_IRWXU) != 0 ||
        ::setxattr(path.c_str(), kModeXattr, mode.data(), mode.size(), 0) != 0)
      throw os_error("open up " + path.string());
  } else if ((status.st_mode & 07777) == S_IRWXU) {
    std::array<char, 8> text;
    const ssize_t size = ::getxattr(path.c_str(), kModeXattr, text.data(), text.size());
    if (size > 0)
      status.st_mode = (status.st_mode & S_IFMT) |
                       parse_number<mode_t>({text.data(), static_cast<size_t>(size)}).value_or(S_IRWXU);
  }
}

}  // namespace

void read_marks(const EmulatedOwners& owners, const fs::path& path, struct stat& status) {
  if (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) open_up(path, status);
  owners.read(Fd::open(path, O_PATH | O_NOFOLLOW), status).value_or(Ownership()).show_in(status);
}

std::string name_in_image(std::string_view xattr) {
  if (consume_prefix(xattr, "user.overlay.")) return std::string(kOverlayXattrs).append(xattr);
  return consume_prefix(xattr, kStashedXattrs) || !xattr.starts_with(kMarkXattrs) ? std::string(xattr) : "";
}

// In a user namespace, the kernel adds to a file's capabilities whose root has given them.
std::string value_in_image(const std::string& xattr, std::string value) {
  if (xattr != "security.capability" || value.size() != XATTR_CAPS_SZ_3) return value;
  value[3] = VFS_CAP_REVISION_2 >> VFS_CAP_REVISION_SHIFT;
  return value.substr(0, XATTR_CAPS_SZ_2);
}

}  // namespace slipway::store

// Reads a file's xattrs, and keeps only those that belong in an image or that describe an overlay's upper
// directory. For a file that a rootless step wrote, reports the names and values that root would have set.

#include "store/xattr_reader.hpp"

#include <sys/xattr.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "store/rootless_files.hpp"
#include "store/xattrs.hpp"

namespace slipway::store {
namespace {

// The kernel's limit, both for a file's list of names and for a value.
constexpr size_t kXattrSizeLimit = 64 * kKiB;

}  // namespace

XattrReader::XattrReader(ScanKind scan_of, Names names)
    : scan_of_(scan_of), is_emulated_(names == Names::Emulated), buffer_(kXattrSizeLimit) {}

void XattrReader::read(const fs::path& path, image::FileInfo& info) {
  // The xattrs in a build context describe the host, such as where a file was downloaded from.
  // BuildKit drops them too.
  if (scan_of_ == ScanKind::Context) return;

  image::Xattrs xattrs;
  for (const std::string& name_on_disk : list_names(path)) {
    const std::string name = is_emulated_ ? xattr_name_under_root(name_on_disk) : name_on_disk;
    if (!should_keep(name)) continue;

    std::string value = read_value(path, name_on_disk);
    if (is_emulated_) value = xattr_value_under_root(name, std::move(value));

    // An image's xattr that only root may set is kept under a "user.slipway.xattr." prefix in a rootless
    // build. If the step sets that xattr too, the file has both names. The step's value wins.
    const auto has_this_name = [&](const auto& xattr) { return xattr.first == name; };
    const auto duplicate = std::ranges::find_if(xattrs, has_this_name);
    if (duplicate == xattrs.end()) {
      xattrs.emplace_back(name, std::move(value));
    } else if (name == name_on_disk) {
      duplicate->second = std::move(value);
    }
  }
  std::ranges::sort(xattrs);
  info.xattrs = std::move(xattrs);
}

bool XattrReader::should_keep(const std::string& name) const {
  if (name.starts_with(kOverlayXattrs)) return scan_of_ == ScanKind::UpperDirectory;
  if (name.starts_with(kRootlessOverlayXattrs)) return false;

  // Other names belong to the host, such as SELinux labels and the ACLs of a network file system.
  return name.starts_with("user.") || name.starts_with("trusted.") || name.starts_with("system.posix_acl_") ||
         name == kCapabilityXattr;
}

std::vector<std::string> XattrReader::list_names(const fs::path& path) {
  // The kernel allocates a buffer as large as the caller's, even for a file without xattrs.
  // Asking only for the size avoids that cost.
  if (::llistxattr(path.c_str(), nullptr, 0) <= 0) return {};

  const ssize_t size = ::llistxattr(path.c_str(), buffer_.data(), buffer_.size());
  if (size < 0) throw os_error("list the xattrs of " + path.string());
  return split(std::string_view(buffer_.data(), size), '\0');
}

std::string XattrReader::read_value(const fs::path& path, const std::string& name) {
  const ssize_t size = ::lgetxattr(path.c_str(), name.c_str(), buffer_.data(), buffer_.size());
  if (size < 0) throw os_error("read the xattrs of " + path.string());
  return std::string(buffer_.data(), size);
}

}  // namespace slipway::store

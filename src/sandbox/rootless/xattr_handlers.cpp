// Hides Slipway's own extended attributes (xattrs) from a rootless container, by handling the listxattr,
// getxattr and removexattr calls that seccomp intercepts.
//
// Slipway keeps two kinds of xattrs on the files of a rootless container. See base/owners.hpp.
//
//   - The file's emulated owner. A program must not see this xattr, or `cp -a` would copy the owner with it.
//   - "Stashed" xattrs. An image may have xattrs that only real root can set, such as trusted.*. Each is
//     stored with kStashedXattrPrefix before its name, and is shown to the container under its original name.

#include <sys/xattr.h>

#include <cerrno>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "base/units.hpp"
#include "sandbox/rootless/file_handlers.hpp"

namespace slipway::sandbox {
namespace {

// The kernel's limit on the size of an xattr's value.
constexpr size_t kMaxXattrValueSize = 64 * kKiB;

// Returns `bytes` to the caller as the xattr calls do. A capacity of 0 asks only for the size.
Reply reply_with_bytes(const Caller& caller, const std::string& bytes, uint64_t address, uint64_t capacity) {
  const auto size = static_cast<int64_t>(bytes.size());
  if (capacity == 0) return size;
  if (capacity < bytes.size()) return -ERANGE;
  if (caller.write_memory(address, bytes.data(), bytes.size()) != 0) return -EFAULT;
  return size;
}

// Returns the real names of the file's xattrs, each followed by a null byte. Returns no names on failure.
std::string list_real_xattrs(const ContainerFile& file) {
  const ssize_t needed_size = ::listxattr(file.proc_path().c_str(), nullptr, 0);
  if (needed_size <= 0) return "";

  std::string names(needed_size, '\0');
  const ssize_t size = ::listxattr(file.proc_path().c_str(), names.data(), names.size());
  if (size <= 0) return "";
  names.resize(size);
  return names;
}

// listxattr(path, list, capacity), and its variants
Reply handle_listxattr(const Caller& caller, const PathArgument& path) {
  const std::optional<ContainerFile> file = find_file(caller, path);
  if (!file) return kPassToKernel;
  std::string real_names = list_real_xattrs(*file);
  if (real_names.find(kInternalXattrPrefix) == std::string::npos) return kPassToKernel;
  real_names.pop_back();  // the last terminator

  // A set, because an xattr may exist both as a real xattr and as a stashed xattr.
  std::set<std::string> visible_names;
  for (const std::string& real_name : split(real_names, '\0')) {
    std::string_view name = real_name;
    const bool is_stashed = consume_prefix(name, kStashedXattrPrefix);
    if (is_stashed || !name.starts_with(kInternalXattrPrefix)) visible_names.emplace(name);
  }

  std::string list;
  for (const std::string& name : visible_names) list += name + '\0';
  return reply_with_bytes(caller, list, caller.argument(1), caller.argument(2));
}

struct StashedXattr {
  ContainerFile file;
  std::string stored_name;
};

// Finds the stashed xattr for the name at `name_address`.
// Returns nullopt if the file has no such stashed xattr, or also has a real xattr of that name.
std::optional<StashedXattr> find_stashed_xattr(const Caller& caller, const PathArgument& path,
                                               uint64_t name_address) {
  // The "system." xattrs, such as ACLs, are always left to the kernel.
  const std::string name = caller.read_string(name_address).value_or("");
  if (name.starts_with("system.")) return std::nullopt;
  std::optional<ContainerFile> file = find_file(caller, path);
  if (!file) return std::nullopt;

  const auto has_xattr = [&](const std::string& xattr) {
    return ::getxattr(file->proc_path().c_str(), xattr.c_str(), nullptr, 0) >= 0;
  };
  const std::string stored_name = std::string(kStashedXattrPrefix) + name;
  if (!has_xattr(stored_name) || has_xattr(name)) return std::nullopt;
  return StashedXattr{.file = std::move(*file), .stored_name = stored_name};
}

// getxattr(path, name, value, capacity), and its variants
Reply handle_getxattr(const Caller& caller, const PathArgument& path) {
  const std::optional<StashedXattr> xattr = find_stashed_xattr(caller, path, caller.argument(1));
  if (!xattr) return kPassToKernel;

  std::string value(kMaxXattrValueSize, '\0');
  const ssize_t size =
      ::getxattr(xattr->file.proc_path().c_str(), xattr->stored_name.c_str(), value.data(), value.size());
  if (size < 0) return -errno;
  value.resize(size);
  return reply_with_bytes(caller, value, caller.argument(2), caller.argument(3));
}

// removexattr(path, name), and its variants
Reply handle_removexattr(const Caller& caller, const PathArgument& path) {
  const std::optional<StashedXattr> xattr = find_stashed_xattr(caller, path, caller.argument(1));
  if (!xattr) return kPassToKernel;

  if (::removexattr(xattr->file.proc_path().c_str(), xattr->stored_name.c_str()) != 0) return -errno;
  return 0;
}

}  // namespace

SyscallHandlers xattr_handlers() {
  SyscallHandlers handlers;
  add_family(handlers, {"listxattr", "llistxattr", "flistxattr"}, handle_listxattr);
  add_family(handlers, {"getxattr", "lgetxattr", "fgetxattr"}, handle_getxattr);
  add_family(handlers, {"removexattr", "lremovexattr", "fremovexattr"}, handle_removexattr);
  return handlers;
}

}  // namespace slipway::sandbox

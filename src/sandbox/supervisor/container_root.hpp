#pragma once

// Creates mounts inside a container's root directory, before the process has entered that root.
//
// The image is not trusted. If the kernel resolved a mount's target, a symlink such as /data -> /etc would
// lead to the host's /etc. This class therefore resolves each path itself, one component at a time and
// relative to the root, and then mounts on the resulting descriptor.

#include <string>

#include "base/fd.hpp"
#include "base/root_path.hpp"

namespace slipway::sandbox {

// Every `target` is an absolute path inside the container, and every `flags` is a set of MS_* flags.
// A missing mount point is created. Failures throw, except where stated.
class ContainerRoot {
 public:
  explicit ContainerRoot(const std::string& directory);

  // Returns an O_PATH descriptor for `target`, or a closed Fd if `target` does not exist.
  Fd find(const std::string& target) const;

  // Mounts a new file system of the given type, such as "tmpfs".
  void mount(const char* type, const std::string& target, unsigned long flags,
             const std::string& options = {}) const;
  // Like mount(), but returns false if the kernel refuses the mount.
  bool try_mount(const char* type, const std::string& target, unsigned long flags,
                 const std::string& options = {}) const;

  // Recursively bind-mounts `source`, which is a file or directory of the host.
  void bind(const std::string& source, const std::string& target, unsigned long flags) const;

  // Adds restrictions, such as MS_RDONLY, to an existing mount.
  void add_mount_flags(const std::string& target, unsigned long flags) const;
  // Removes such restrictions. A user namespace cannot remove those of the host's mounts.
  void remove_mount_flags(const std::string& target, unsigned long flags) const;

  // Makes this directory the process's root, and detaches all the host's mounts.
  void pivot_root() const;

 private:
  enum class IfMissing { CreateDirectory, CreateFile, ReturnClosedFd };

  Fd open(const RootPath& path, IfMissing if_missing, int symlinks_followed = 0) const;

  Fd root_;
};

}  // namespace slipway::sandbox

// Resolves a container's paths with openat2, which confines the lookup to the container's root.

#include "compiles/file_view.hpp"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <climits>

#include "base/error.hpp"

namespace slipway::compiles {

std::string FoundFile::read() const {
  if (!has_content()) return "";
  std::string content(status.st_size, '\0');
  content.resize(Fd::open(handle.path(), O_RDONLY).read_at(content, 0));
  return content;
}

std::string FoundFile::link_target() const {
  std::string target(PATH_MAX, '\0');
  const ssize_t size = ::readlinkat(handle.get(), "", target.data(), target.size());
  if (size < 0) throw os_error("read a symlink");
  target.resize(size);
  return target;
}

std::optional<FoundFile> FileView::find(const std::string& path, FinalLink final_link) const {
  open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  if (final_link == FinalLink::Keep) how.flags |= O_NOFOLLOW;

  // After a concurrent rename anywhere on the machine, the kernel distrusts a ".." and asks for a retry.
  long descriptor = -1;
  do {
    descriptor = ::syscall(SYS_openat2, root_.get(), path.c_str(), &how, sizeof how);
  } while (descriptor < 0 && errno == EAGAIN);

  if (descriptor < 0) {
    if (errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == ENAMETOOLONG) return std::nullopt;
    throw os_error("look at " + path);
  }
  FoundFile file{.handle = Fd(static_cast<int>(descriptor), {})};
  file.status = file.handle.status();
  return file;
}

std::string FileView::read(const std::string& path) const {
  const std::optional<FoundFile> file = find(path);
  if (!file) return "";
  return file->read();
}

}  // namespace slipway::compiles

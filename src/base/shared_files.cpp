// Gets past what an NFS client remembers about names.

#include "base/shared_files.hpp"

#include <fcntl.h>

#include <cerrno>

#include "base/error.hpp"

namespace slipway {
namespace {

// How many levels of directories another host may have just created. The results of compiles lie deepest in a
// shared cache: three levels of their own, below two levels of the cache.
constexpr int kLevelsOfNewDirectories = 5;

// An NFS client remembers for up to a minute that a name did not exist. Opening the parent directory makes
// the client ask the server whether that directory has changed, and forget such names if so.
Fd open_through_parents(const fs::path& path, int levels) {
  Fd directory = open_unless_absent(path, O_DIRECTORY);
  if (directory || levels == 0) return directory;
  if (!open_through_parents(path.parent_path(), levels - 1)) return {};
  return open_unless_absent(path, O_DIRECTORY);
}

}  // namespace

bool means_absent(int error_number) {
  return error_number == ENOENT || error_number == ENOTDIR || error_number == ESTALE;
}

// O_NONBLOCK keeps a stray FIFO from stalling the build.
Fd open_unless_absent(const fs::path& path, int flags) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | flags);
  if (descriptor < 0 && !means_absent(errno)) throw os_error("open " + path.string());
  return {descriptor, path.string()};
}

Fd open_current_directory(const fs::path& path) {
  return open_through_parents(path, kLevelsOfNewDirectories);
}

}  // namespace slipway

#include "base/self.hpp"

#include <sys/auxv.h>

namespace slipway {
namespace {

constexpr const char* kRunningFile = "/proc/self/exe";

// The kernel says where it put the loader, unless the loader is what it was asked to run.
bool is_from_archive() {
  return ::getauxval(AT_BASE) == 0 && fs::exists(fs::read_symlink(kRunningFile).replace_filename("program"));
}

}  // namespace

std::vector<std::string> own_command() {
  if (!is_from_archive()) return {kRunningFile};
  const fs::path directory = fs::read_symlink(kRunningFile).parent_path();
  return {kRunningFile, "--library-path", "$ORIGIN", directory / "program"};
}

fs::path own_path() {
  const fs::path file = fs::read_symlink(kRunningFile);
  return is_from_archive() ? (file.parent_path() / "../../bin/slipway").lexically_normal() : file;
}

}  // namespace slipway

#include "store/scratch.hpp"

#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <map>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace slipway::store {
namespace {

std::string own_name() { return "slipway-" + std::to_string(::geteuid()); }

// The parent is open to all, so somebody else may have put a directory or a link there first.
fs::path own_directory_in(const fs::path& parent) {
  fs::path directory = fs::absolute(parent).lexically_normal() / own_name();
  create_private_directory(directory);
  struct stat status {};
  if (::lstat(directory.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == ::geteuid() &&
      (status.st_mode & 022) == 0)
    return directory;
  throw Error(Fault::Host, directory.string() + " is not a private directory of yours")
      .remedy("remove it, or set SLIPWAY_SCRATCH to another directory on a local disk");
}

}  // namespace

std::optional<std::string> unfit_file_system(const fs::path& directory) {
  static const std::map<uint32_t, std::string> unfit{
      {0x6969, "NFS"},           {0x0BD00BD0, "Lustre"}, {0x47504653, "GPFS"}, {0x19830326, "BeeGFS"},
      {0x00C36400, "Ceph"},      {0xAAD7AAEA, "PanFS"},  {0x18031977, "WEKA"}, {0x5346414F, "AFS"},
      {0xFF534D42, "CIFS"},      {0xFE534D42, "SMB"},    {0x01021997, "9p"},   {0x65735546, "FUSE"},
      {0x794C7630, "overlayfs"}, {0xF15F, "eCryptfs"},   {0x01161970, "GFS2"}, {0x7461636F, "OCFS2"}};
  struct statfs status {};
  if (::statfs(directory.c_str(), &status) != 0) return std::nullopt;
  const auto found = unfit.find(static_cast<uint32_t>(status.f_type));
  return found == unfit.end() ? std::nullopt : std::optional(found->second);
}

std::optional<fs::path> node_scratch() {
  if (const auto chosen = environment_variable("SLIPWAY_SCRATCH")) return own_directory_in(*chosen);
  for (const std::string& directory :
       {environment_variable("SLURM_TMPDIR").value_or(""), environment_variable("TMPDIR").value_or(""),
        std::string("/var/tmp"), std::string("/tmp")}) {
    if (::access(directory.c_str(), W_OK | X_OK) == 0 && !unfit_file_system(directory))
      return own_directory_in(directory);
  }
  return std::nullopt;
}

bool is_on_scratch(const fs::path& path) {
  return path.parent_path().filename() == own_name() ||
         path.parent_path().parent_path().filename() == own_name();
}

fs::path place_local_half(const fs::path& root, const std::string& stamp) {
  const bool must_move = environment_variable("SLIPWAY_SCRATCH") || unfit_file_system(root);
  const std::optional<fs::path> scratch = must_move ? node_scratch() : std::nullopt;
  // With no better place, all but RUN still works.
  if (!scratch || root.parent_path() == *scratch) return root / "local";
  return *scratch / ("local-" + Digest::of(root.string() + "\n" + stamp).hex().substr(0, 16));
}

}  // namespace slipway::store

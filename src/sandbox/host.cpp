// Probes whether the host's overlayfs follows metacopy redirects, and generates a container's
// /etc/hosts and /etc/resolv.conf.

#include "sandbox/host.hpp"

#include <sys/xattr.h>
#include <unistd.h>

#include <string_view>

#include "base/error.hpp"
#include "base/files.hpp"

namespace slipway::sandbox {
namespace {

// Marks `file` as a "stub": an overlayfs metacopy file whose data is at `data_path` in a deeper layer.
// Only root may set these xattrs.
bool mark_as_stub(const fs::path& file, std::string_view data_path) {
  return ::setxattr(file.c_str(), "trusted.overlay.metacopy", "", 0, 0) == 0 &&
         ::setxattr(file.c_str(), "trusted.overlay.redirect", data_path.data(), data_path.size(), 0) == 0;
}

// Returns an empty string if the container has no network, or if the host's file is unreadable.
std::string read_network_config(const fs::path& path, Network network) {
  if (network != Network::Host || ::access(path.c_str(), R_OK) != 0) return "";
  return read_file(path);
}

}  // namespace

bool overlay_follows_stubs(const fs::path& scratch) {
  for (const char* name : {"lower", "data", "upper", "work"}) create_private_directory(scratch / name);
  write_file(scratch / "data/object", "real");
  write_file(scratch / "lower/file", "stub");
  if (!mark_as_stub(scratch / "lower/file", "/object")) return false;

  try {
    const Overlay overlay{.lowers = {"lower", "data"}, .metacopy = true, .upper = "upper", .work = "work"};
    const Container container{.base = scratch, .scratch = scratch, .root = overlay};
    return read_file_in_container(container, RootPath("/file")) == "real";
  } catch (const Error& error) {
    // A failure to mount the overlay, or to read the file, means that stubs are not supported.
    if (error.fault() == Fault::Interrupted) throw;
    return false;
  }
}

std::vector<Mount> name_service_mounts(Network network, const std::string& hostname,
                                       const std::vector<HostEntry>& extra_hosts) {
  std::string hosts = "127.0.0.1\tlocalhost " + hostname + "\n";
  hosts += "::1\tlocalhost ip6-localhost ip6-loopback\n";
  for (const HostEntry& entry : extra_hosts) hosts += entry.address + "\t" + entry.name + "\n";
  hosts += read_network_config("/etc/hosts", network);

  const std::string resolv_conf = read_network_config("/etc/resolv.conf", network);
  return {{.target = RootPath("/etc/hosts"), .source = MemoryFile{.content = hosts}},
          {.target = RootPath("/etc/resolv.conf"), .source = MemoryFile{.content = resolv_conf}}};
}

}  // namespace slipway::sandbox

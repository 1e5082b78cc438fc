#include "sandbox/host.hpp"

#include <sys/xattr.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/host_entry.hpp"
#include "base/process.hpp"

namespace slipway::sandbox {
namespace {

std::string host_file(const fs::path& path, Network network) {
  return network == Network::Host && ::access(path.c_str(), R_OK) == 0 ? read_file(path) : "";
}

}  // namespace

bool overlay_follows_stubs(const fs::path& scratch) {
  for (const char* name : {"lower", "data", "upper", "work"}) create_private_directory(scratch / name);
  const fs::path stub = scratch / "lower/file";
  write_file(scratch / "data/object", "real");
  write_file(stub, "stub");
  if (::setxattr(stub.c_str(), "trusted.overlay.metacopy", "", 0, 0) != 0 ||
      ::setxattr(stub.c_str(), "trusted.overlay.redirect", "/object", 7, 0) != 0) {
    return false;
  }
  try {
    const Overlay overlay{.lowers = {"lower", "data"}, .metacopy = true, .upper = "upper", .work = "work"};
    return read_inside({.base = scratch, .scratch = scratch, .root = overlay}, RootPath("/file")) == "real";
  } catch (const Error& error) {
    if (error.fault() == Fault::Interrupted) throw;
    return false;
  }
}

std::vector<Mount> name_service_mounts(Network network, const std::string& hostname,
                                       const std::vector<HostEntry>& extra_hosts) {
  std::string hosts = "127.0.0.1\tlocalhost " + hostname + "\n::1\tlocalhost ip6-localhost ip6-loopback\n";
  for (const auto& entry : extra_hosts) hosts += entry.address + "\t" + entry.name + "\n";
  return {{RootPath("/etc/hosts"), MemoryFile{hosts + host_file("/etc/hosts", network)}},
          {RootPath("/etc/resolv.conf"), MemoryFile{host_file("/etc/resolv.conf", network)}}};
}

}  // namespace slipway::sandbox

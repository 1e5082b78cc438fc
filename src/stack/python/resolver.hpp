#pragma once

#include "stack/lock/host_tools.hpp"
#include "stack/lock/lock.hpp"
#include "stack/python/uv_input.hpp"

namespace slipway::stack {

// The tools that every build mounts, and the one that installs from conda-forge.
extern const Words kInstallers;
extern const Words kCondaInstaller;

// Whether the indexes are asked anew, although uv has their pages in its cache.
enum class Refresh { No, Yes };

// Resolves with uv and rattler on this machine, the site's way. No code of any package is run.
class Resolver {
 public:
  Resolver(HostTools& tools, std::function<void(const std::string&)> say)
      : tools_(tools), say_(std::move(say)) {}

  // Versions in `preferred` are kept where they still fit. A conflict is an input error in uv's words.
  std::vector<PinnedPackage> python(ResolveRequest question, const std::vector<PinnedPackage>& preferred,
                                    Refresh refresh);
  // Specifications that end in "?" are left out if the channel cannot give them.
  std::vector<PinnedPackage> conda(const Words& specifications, const std::string& glibc);

 private:
  std::vector<PinnedPackage> attempt(const ResolveRequest& question, UvFindings& findings,
                                     const std::vector<PinnedPackage>& preferred, Refresh refresh);
  std::vector<PinnedPackage> solve_conda(const Words& specifications, const std::string& glibc);
  bool widen(ResolveRequest& question, const std::string& failure);
  CommandResult run_uv(const Words& arguments, const fs::path& directory);

  HostTools& tools_;
  std::function<void(const std::string&)> say_;
};

}  // namespace slipway::stack

#pragma once

// Tells which repository and commit a local directory belongs to. Uses no network.

#include <optional>
#include <string>

#include "base/fd.hpp"

namespace slipway::git {

struct Checkout {
  std::string source;  // a result of public_repository_url(); may be empty
  std::string commit;
  bool is_dirty = false;  // a tracked file differs from the commit

  // The commit, followed by "-dirty" if the files differ from the commit.
  std::string revision() const { return is_dirty ? commit + "-dirty" : commit; }
};

// Returns nullopt if `directory` is in no git checkout.
// Throws if git is missing or cannot read the checkout, or if the checkout has no commit.
std::optional<Checkout> describe_checkout(const fs::path& directory);

// The path of `file` from the root of the checkout that holds `directory`. Unset unless git tracks the file.
std::optional<std::string> tracked_path_of(const fs::path& directory, const fs::path& file);

// A repository's address without credentials, query and fragment. Empty for a path on this machine.
std::string public_repository_url(const std::string& address);

}  // namespace slipway::git

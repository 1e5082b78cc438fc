#pragma once

#include <optional>
#include <string>

#include "build/remotes.hpp"
#include "dockerfile/dockerfile.hpp"

namespace slipway::build {

// A main context that is no folder: a repository, or an archive or a lone Dockerfile at a URL or on standard
// input.
struct RemoteContext {
  image::NodePtr files;
  std::optional<std::string> dockerfile;  // if that is all there was; `files` is then empty
};

bool is_remote_context(const std::string& context);
RemoteContext open_remote_context(store::Store& store, Remotes& remotes, const std::string& context,
                                  bool keep_git_dir);

// For "-f URL".
dockerfile::Dockerfile fetch_dockerfile(store::Store& store, Remotes& remotes, const std::string& url);

// The files of a named context at a git address, or the one file at a URL; null for anything else.
image::NodePtr open_remote_files(Remotes& remotes, const std::string& address, bool keep_git_dir);

}  // namespace slipway::build

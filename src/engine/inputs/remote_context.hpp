#pragma once

#include <optional>
#include <string>

#include "dockerfile/dockerfile.hpp"
#include "engine/inputs/remote_fetcher.hpp"

namespace slipway::engine {

// A main context that is no directory: a repository, or an archive or a lone Dockerfile at a URL or on
// standard input.
struct RemoteContext {
  image::NodePtr files;
  std::optional<std::string> dockerfile;  // if that is all there was; `files` is then empty
};

bool is_remote_context(const std::string& context);
RemoteContext open_remote_context(store::Store& store, RemoteFetcher& fetcher, const std::string& context,
                                  bool keep_git_dir);

// For "-f URL".
dockerfile::Dockerfile fetch_dockerfile(store::Store& store, RemoteFetcher& fetcher, const std::string& url);

// The files of a named context at a git address, or the one file at a URL; null for anything else.
image::NodePtr open_remote_files(RemoteFetcher& fetcher, const std::string& address, bool keep_git_dir);

}  // namespace slipway::engine

#pragma once

// Opens build contexts and Dockerfiles that are not in a local directory.
//
// The main context of a build can be:
//   - a git repository
//   - a tar archive, at an HTTP URL or on standard input ("-")
//   - a Dockerfile without any other files, at an HTTP URL or on standard input

#include <optional>
#include <string>

#include "dockerfile/dockerfile.hpp"
#include "engine/inputs/remote_fetcher.hpp"
#include "image/tree.hpp"
#include "store/store.hpp"

namespace slipway::engine {

struct RemoteContext {
  image::NodePtr files;
  // The Dockerfile's text, if the context was only a Dockerfile. `files` is then an empty directory.
  std::optional<std::string> dockerfile;
  std::string commit;  // set if the context is a git repository
};

// Whether the context argument is "-", an HTTP URL or a git address.
bool is_remote_context(const std::string& context);

// Fetches a main context for which is_remote_context() is true.
// `keep_git_dir` applies to a git address that has no keep-git-dir parameter.
RemoteContext open_remote_context(store::Store& store, RemoteFetcher& fetcher, const std::string& context,
                                  bool keep_git_dir);

// Downloads and parses the Dockerfile of "-f URL".
dockerfile::Dockerfile fetch_dockerfile(store::Store& store, RemoteFetcher& fetcher, const std::string& url);

// Fetches the files of a named context (--build-context). A git address gives its checkout.
// An HTTP URL gives a directory that holds the downloaded file, which is not unpacked.
// Returns null for any other address.
image::NodePtr open_remote_files(RemoteFetcher& fetcher, const std::string& address, bool keep_git_dir);

}  // namespace slipway::engine

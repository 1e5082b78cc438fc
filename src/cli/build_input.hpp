#pragma once

#include <string>

#include "build/origins.hpp"
#include "cli/build_flags.hpp"
#include "cli/stack_file.hpp"
#include "dockerfile/dockerfile.hpp"

namespace slipway::cli {

// A Dockerfile, and the contexts that go with it.
struct BuildInput {
  dockerfile::Dockerfile dockerfile;
  build::OriginOptions origins;
  std::string project;               // see build::Options
  std::shared_ptr<StackFile> stack;  // if set, the Dockerfile is still to be rendered
};

// A file that a user names; "-" is standard input.
dockerfile::Dockerfile read_dockerfile(const std::string& file);
// The names of the stack and the Dockerfiles that a folder holds, in that order.
std::vector<std::string> build_files_in(const fs::path& folder);
// The file that a folder is built from.
fs::path find_build_file(const fs::path& context);

// Whether the context or the Dockerfile must be fetched, so that read_remote_input is the one to call.
bool is_remote_input(const BuildFlags& flags);
BuildInput read_local_input(const BuildFlags& flags);
BuildInput read_remote_input(const BuildFlags& flags, store::Store& store, build::Remotes& remotes);

}  // namespace slipway::cli

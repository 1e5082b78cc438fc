// Chooses the front end, which loads the build file: one kind reads a Dockerfile, and the other kind reads a
// stack (a TOML description of an image). Also holds the helpers that both kinds use for a local context.

#include "driver/frontend.hpp"

#include "base/text.hpp"
#include "driver/build_files.hpp"
#include "driver/stack_file.hpp"
#include "engine/inputs/remote_context.hpp"

namespace slipway::driver {

std::unique_ptr<Frontend> make_frontend(const BuildRequest& request, engine::DryRun dry_run) {
  if (request.inline_dockerfile) return make_dockerfile_frontend(request, {});
  if (engine::is_remote_context(request.context) || is_url(request.file)) {
    if (is_stack_file(request.file)) throw stack_must_be_local();
    return make_dockerfile_frontend(request, {});
  }
  const fs::path context = require_context_directory(request);
  const fs::path file = request.file.empty() ? find_build_file(context) : fs::path(request.file);
  if (is_stack_file(file)) return make_stack_frontend(request, file, dry_run);
  return make_dockerfile_frontend(request, file);
}

fs::path require_context_directory(const BuildRequest& request) {
  if (fs::is_directory(request.context)) return request.context;
  std::string remedy = "check the path";
  if (fs::exists(request.context)) {
    remedy = "name a Dockerfile with -f, and then the directory that COPY reads";
  }
  throw Error(Fault::Input, "the context " + quote(request.context) + " is not a directory").remedy(remedy);
}

Definition definition_in_directory(const BuildRequest& request, const fs::path& context,
                                   const fs::path& build_file, dockerfile::Dockerfile dockerfile) {
  // As in BuildKit, FILE.dockerignore takes the place of the context's .dockerignore.
  fs::path ignore_file = build_file.string() + ".dockerignore";
  if (!fs::exists(ignore_file)) ignore_file = (context / ".dockerignore").lexically_normal();

  return {.dockerfile = std::move(dockerfile),
          .sources = {.context = context,
                      .ignore_file = ignore_file,
                      .named = request.named_contexts,
                      .pull = request.pull},
          .project = fs::canonical(context).string() + "\n" + build_file.filename().string(),
          .build_file = build_file};
}

Warning warning_of_failed_target(const std::string& name, const Error& failure) {
  return {name + " cannot be built: " + failure.what(), failure.place(), failure.remedy()};
}

Error stack_must_be_local() {
  return Error(Fault::Input, "a stack is built from a directory on this machine, where its lock is kept")
      .remedy("clone or unpack it first");
}

}  // namespace slipway::driver

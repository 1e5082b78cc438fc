// The front end for a plain Dockerfile: reads the file, or fetches it and its context.
// The Frontend interface and the factory function are declared in driver/frontend.hpp.

#include <algorithm>

#include "base/files.hpp"
#include "base/text.hpp"
#include "driver/build_files.hpp"
#include "driver/frontend.hpp"
#include "driver/target_patterns.hpp"
#include "engine/inputs/remote_context.hpp"
#include "plan/arguments.hpp"
#include "plan/remote.hpp"
#include "store/tree_files.hpp"

namespace slipway::driver {
namespace {

class DockerfileFrontend final : public Frontend {
 public:
  DockerfileFrontend(const BuildRequest& request, const fs::path& local_file) : request_(request) {
    if (!local_file.empty()) {
      definition_ = in_context_directory(read_dockerfile(local_file));
    } else if (request.inline_dockerfile && !engine::is_remote_context(request.context)) {
      definition_ = in_context_directory(parse_inline_dockerfile());
    }
    for (const std::string& stage : target_stages()) targets_.push_back({.stage = stage});
  }

  const std::vector<Target>& targets() const override { return targets_; }

  Definition load(Services& services, engine::Options& /*options*/, engine::RemoteFetcher& fetcher) override {
    if (definition_) return *definition_;
    Definition fetched = services.tasks.perform(
        "fetch the context", [&](const auto& /*task*/) { return fetch(services.store, fetcher); });
    // Standard input can be read only once.
    // Anything else is fetched again, since a repair of the store (Slipway's local cache directory) may have
    // dropped the fetched files.
    if (request_.context == "-" || request_.file == "-") definition_ = fetched;
    return fetched;
  }

 private:
  std::vector<std::string> target_stages() const {
    const std::vector<std::string>& patterns = request_.target_patterns;
    if (patterns.empty()) return {request_.plan.main_target()};
    if (!definition_) {
      if (std::ranges::none_of(patterns, has_wildcard)) return select_targets(patterns, patterns, patterns);
      throw Error(Fault::Input, "--targets can have wildcards only for a build file on this machine")
          .remedy("name each stage in full");
    }

    std::vector<std::string> names;
    for (const dockerfile::Stage& stage : definition_->dockerfile.stages) {
      if (!stage.from.name.empty()) names.push_back(lower(stage.from.name));
    }
    return select_targets(patterns, names, names);
  }

  dockerfile::Dockerfile parse_inline_dockerfile() const {
    return dockerfile::parse(request_.inline_dockerfile.value(), "<dockerfile-inline>");
  }

  Definition in_context_directory(dockerfile::Dockerfile parsed) const {
    const fs::path name = parsed.file_name;
    return definition_in_directory(request_, require_context_directory(request_), name, std::move(parsed));
  }

  Definition fetch(store::Store& store, engine::RemoteFetcher& fetcher) const {
    if (!engine::is_remote_context(request_.context)) {
      require_context_directory(request_);
      return in_context_directory(engine::fetch_dockerfile(store, fetcher, request_.file));
    }
    if (request_.context == "-" && request_.file == "-") {
      throw Error(Fault::Input, "the context and the Dockerfile cannot both come from standard input")
          .remedy("put the Dockerfile in the archive, or give . as the context");
    }
    const bool keep_git_dir =
        parse_bool(plan::build_arg_value(request_.plan, "BUILDKIT_CONTEXT_KEEP_GIT_DIR")) == true;
    const engine::RemoteContext context =
        engine::open_remote_context(store, fetcher, request_.context, keep_git_dir);
    const std::string address_without_ref = cut(context_name(), '#').before;
    return {.dockerfile = dockerfile_for(context, store, fetcher),
            .sources = {.context = context.files, .named = request_.named_contexts, .pull = request_.pull},
            .project = address_without_ref + "\n" + plan::public_name(request_.file),
            .remote_checkout = checkout_of(context)};
  }

  std::optional<git::Checkout> checkout_of(const engine::RemoteContext& context) const {
    if (context.commit.empty()) return std::nullopt;
    const std::string repository = plan::parse_git_address(request_.context).value().input.remote;
    return git::Checkout{.source = git::public_repository_url(repository), .commit = context.commit};
  }

  // The remote context's address, without a password.
  std::string context_name() const {
    if (request_.context == "-") return "<stdin>";
    return plan::public_name(request_.context);
  }

  dockerfile::Dockerfile dockerfile_for(const engine::RemoteContext& context, store::Store& store,
                                        engine::RemoteFetcher& fetcher) const {
    if (request_.inline_dockerfile) return parse_inline_dockerfile();
    const std::string& file = request_.file;
    if (context.dockerfile && !file.empty()) {
      throw Error(Fault::Input, quote(context_name()) +
                                    " is no archive, so it is taken for the Dockerfile, but -f names another")
          .remedy("remove -f, or give a directory, a tar archive or a git repository as the context");
    }
    if (context.dockerfile) return dockerfile::parse(*context.dockerfile, context_name());
    if (is_url(file)) return engine::fetch_dockerfile(store, fetcher, file);
    const bool is_on_this_machine = file == "-" || (file.starts_with('/') && is_file(file));
    if (is_on_this_machine) return read_dockerfile(file);

    const std::vector<std::string> candidates = file.empty() ? dockerfile_names() : std::vector{file};
    for (const std::string& name : candidates) {
      const std::optional<std::string> text =
          store::read_tree_file(context.files, RootPath(name), store.contents());
      if (text) return dockerfile::parse(*text, name);
    }
    if (file.empty() && context.files->child("stack.toml")) throw stack_must_be_local();
    if (file.empty()) throw no_build_file_in(context_name());
    throw Error(Fault::Input, quote(context_name()) + " has no file " + quote(file))
        .remedy("with such a context, -f takes a path inside it, an absolute one on this machine, or -");
  }

  const BuildRequest& request_;
  std::vector<Target> targets_;
  std::optional<Definition> definition_;  // set if the definition is not to be read again
};

}  // namespace

std::unique_ptr<Frontend> make_dockerfile_frontend(const BuildRequest& request, const fs::path& file) {
  return std::make_unique<DockerfileFrontend>(request, file);
}

}  // namespace slipway::driver

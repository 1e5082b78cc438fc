#include "cli/build_input.hpp"

#include <fcntl.h>

#include "base/text.hpp"
#include "build/accounts.hpp"
#include "build/remote_context.hpp"
#include "plan/remote.hpp"

namespace slipway::cli {
namespace {

const std::vector<std::string> kDockerfileNames{"Dockerfile", "Containerfile", "dockerfile"};

Error stack_is_remote() {
  return Error(Fault::Input, "a stack is built from a folder on this machine, where its lock is kept")
      .remedy("clone or unpack it first");
}

Error no_dockerfile_in(const std::string& context) {
  return Error(Fault::Input, "there is no stack.toml, Dockerfile or Containerfile in " + quote(context))
      .remedy("name the file with -f, or give the folder that holds it");
}

dockerfile::Dockerfile dockerfile_of(const build::RemoteContext& context, const std::string& shown,
                                     const std::string& file, store::Store& store, build::Remotes& remotes) {
  if (context.dockerfile && !file.empty()) {
    throw Error(Fault::Input,
                quote(shown) + " is no archive, so it is taken for the Dockerfile, but -f names another")
        .remedy("remove -f, or give a folder, a tar archive or a git repository as the context");
  }
  if (context.dockerfile) return dockerfile::parse(*context.dockerfile, shown);
  if (is_url(file)) return build::fetch_dockerfile(store, remotes, file);
  if (file == "-" || (file.starts_with('/') && is_file(file))) return read_dockerfile(file);
  for (const std::string& name : file.empty() ? kDockerfileNames : std::vector{file}) {
    if (const auto text = build::read_tree_file(context.files, RootPath(name), store.contents()))
      return dockerfile::parse(*text, name);
  }
  if (file.empty() && context.files->child("stack.toml")) throw stack_is_remote();
  if (file.empty()) throw no_dockerfile_in(shown);
  throw Error(Fault::Input, quote(shown) + " has no file " + quote(file))
      .remedy("with such a context, -f takes a path inside it, an absolute one on this machine, or -");
}

fs::path context_folder(const BuildFlags& flags) {
  if (fs::is_directory(flags.context)) return flags.context;
  throw Error(Fault::Input, "the context " + quote(flags.context) + " is not a folder")
      .remedy(fs::exists(flags.context) ? "name a Dockerfile with -f, and then the folder that COPY reads"
                                        : "check the path");
}

BuildInput input_of_folder(const BuildFlags& flags, const fs::path& context, dockerfile::Dockerfile parsed) {
  const std::string file = parsed.file_name;
  const fs::path own_ignore_file = file + ".dockerignore";
  return {std::move(parsed),
          {.context = context,
           .ignore_file =
               fs::exists(own_ignore_file) ? own_ignore_file : (context / ".dockerignore").lexically_normal(),
           .named = flags.named_contexts(),
           .pull = flags.pull},
          fs::canonical(context).string() + "\n" + fs::path(file).filename().string()};
}

}  // namespace

dockerfile::Dockerfile read_dockerfile(const std::string& file) {
  if (file != "-" && (!fs::exists(file) || fs::is_directory(file))) {
    throw Error(Fault::Input, "the Dockerfile " + quote(file) + " is not a file")
        .remedy("give its path from the current folder, not from the context");
  }
  const std::string name = file == "-" ? "<stdin>" : file;
  FileReader reader(file == "-" ? Fd::duplicate(0, "standard input") : Fd::open(file, O_RDONLY));
  return dockerfile::parse(reader.read_all(dockerfile::kLargestFile, name), name);
}

std::vector<std::string> build_files_in(const fs::path& folder) {
  std::vector<std::string> names{"stack.toml"};
  names.insert(names.end(), kDockerfileNames.begin(), kDockerfileNames.end());
  std::erase_if(names, [&](const std::string& name) { return !fs::exists(folder / name); });
  return names;
}

fs::path find_build_file(const fs::path& context) {
  const std::vector<std::string> names = build_files_in(context);
  if (names.empty()) throw no_dockerfile_in(context);
  if (names.size() > 1 && is_stack_file(names[0]))
    throw Error(Fault::Input, quote(context.string()) + " holds both stack.toml and " + names[1])
        .remedy("choose one with -f");
  return (context / names[0]).lexically_normal();
}

bool is_remote_input(const BuildFlags& flags) {
  return build::is_remote_context(flags.context) || is_url(flags.file);
}

BuildInput read_local_input(const BuildFlags& flags) {
  const fs::path context = context_folder(flags);
  const fs::path file = flags.file.empty() ? find_build_file(context) : fs::path(flags.file);
  if (!is_stack_file(file)) return input_of_folder(flags, context, read_dockerfile(file));
  auto stack = std::make_shared<StackFile>(file);
  if (flags.context != "." && !fs::equivalent(context, stack->written().folder())) {
    throw Error(Fault::Input, "a stack's context is the folder that holds it, not " + quote(flags.context))
        .remedy("give only -f; a stack's paths may lead to other folders");
  }
  BuildInput input = input_of_folder(flags, stack->written().folder(), {.file_name = file});
  input.stack = std::move(stack);
  return input;
}

BuildInput read_remote_input(const BuildFlags& flags, store::Store& store, build::Remotes& remotes) {
  if (is_stack_file(flags.file)) throw stack_is_remote();
  if (!build::is_remote_context(flags.context)) {
    const fs::path context = context_folder(flags);
    return input_of_folder(flags, context, build::fetch_dockerfile(store, remotes, flags.file));
  }
  if (flags.context == "-" && flags.file == "-") {
    throw Error(Fault::Input, "the context and the Dockerfile cannot both come from standard input")
        .remedy("put the Dockerfile in the archive, or give . as the context");
  }
  const std::string shown = flags.context == "-" ? "<stdin>" : plan::public_name(flags.context);
  const bool keep_git_dir =
      parse_bool(flags.plan_options().build_args["BUILDKIT_CONTEXT_KEEP_GIT_DIR"]) == true;
  const build::RemoteContext context =
      build::open_remote_context(store, remotes, flags.context, keep_git_dir);
  return {dockerfile_of(context, shown, flags.file, store, remotes),
          {.context = context.files, .named = flags.named_contexts(), .pull = flags.pull},
          cut(shown, '#').before + "\n" + plan::public_name(flags.file)};
}

}  // namespace slipway::cli

// Implements `slipway run`: finds the image, combines its config with the flags and the requested GPUs, and
// runs the command in a container.

#include "driver/run_image.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "engine/run/launch.hpp"
#include "importer/image_finder.hpp"
#include "sandbox/gpu_access/forward_compatibility.hpp"
#include "sandbox/gpus.hpp"

namespace slipway::driver {
namespace {

// As in Docker, --entrypoint also drops the image's CMD.
std::vector<std::string> arguments_for(const RunRequest& request, const image::Config& config) {
  std::vector<std::string> arguments = config.entrypoint;
  std::vector<std::string> command = config.cmd;
  if (request.entrypoint) {
    arguments.clear();
    command.clear();
    if (!request.entrypoint->empty()) arguments.push_back(*request.entrypoint);
  }
  if (!request.command.empty()) command = request.command;

  arguments.insert(arguments.end(), command.begin(), command.end());
  if (arguments.empty()) {
    throw Error(Fault::Input, "the image has no command").remedy("give one after its name");
  }
  return arguments;
}

void set_variables(std::vector<std::string>& env, const std::vector<std::string>& entries) {
  for (const std::string& entry : entries) {
    auto [name, value] = cut(entry, '=');
    if (!value) value = environment_variable(name);
    if (value) set_variable(env, name, *value);
  }
}

// `store` must outlive the result.
sandbox::ImageReader reader_of(store::Store& store, const image::NodePtr& tree) {
  const auto find = [tree](const RootPath& path) {
    return image::find(tree, image::resolve_symlinks(tree, path, image::FinalSymlink::Follow));
  };
  const auto list = [find](const RootPath& path) {
    std::vector<std::string> names;
    if (const image::NodePtr directory = find(path)) {
      for (const auto& [name, child] : directory->children) names.push_back(name);
    }
    return names;
  };
  const auto open = [find, &store](const RootPath& path) -> std::optional<Fd> {
    const image::NodePtr file = find(path);
    if (!file || file->info.type != image::FileType::Regular) return std::nullopt;
    return store.contents().open_file(file->info.content, file->info.size);
  };
  return {.list = list, .open = open};
}

// Puts the driver's libraries first in LD_LIBRARY_PATH. If the image has a newer libcuda that works on this
// host, that library comes before the host's libraries.
void add_driver_libraries_to_search_path(std::vector<std::string>& env, const sandbox::GpuAccess& gpus,
                                         store::Store& store, const store::Snapshot& snapshot) {
  const RootPath libraries(sandbox::GpuAccess::kLibraries);
  const auto is_library = [&](const auto& file) { return libraries.contains(file.first); };
  if (std::ranges::none_of(gpus.files, is_library)) return;

  const std::string images_own = get_variable(env, "LD_LIBRARY_PATH").value_or("");
  const std::optional<RootPath> compat_directory =
      sandbox::choose_compat_directory(gpus, reader_of(store, snapshot.tree(store)), images_own);

  std::string search_path = libraries.str();
  if (compat_directory) search_path = compat_directory->str() + ":" + search_path;
  if (!images_own.empty()) search_path += ":" + images_own;
  set_variable(env, "LD_LIBRARY_PATH", search_path);
}

engine::ProcessSpec process_for(const RunRequest& request, const sandbox::GpuAccess& gpus,
                                store::Store& store, const store::Snapshot& snapshot) {
  const image::Config& config = snapshot.image()->config;
  engine::ProcessSpec process{.args = arguments_for(request, config),
                              .env = config.env,
                              .directory = RootPath(config.working_dir),
                              .user = config.user,
                              .network = request.network};
  if (!request.directory.empty()) process.directory = RootPath(request.directory);
  if (!request.user.empty()) process.user = request.user;

  if (!get_variable(process.env, "PATH")) set_variable(process.env, "PATH", image::kDefaultPath);
  pass_terminal_type(process.env);
  set_variables(process.env, gpus.env);
  add_driver_libraries_to_search_path(process.env, gpus, store, snapshot);
  set_variables(process.env, request.env);
  return process;
}

engine::LaunchExtras extras_for(const RunRequest& request, const sandbox::GpuAccess& gpus) {
  engine::LaunchExtras extras{.mounts = request.volumes};
  for (const auto& [target, source] : gpus.files) {
    extras.mounts.push_back({target, sandbox::HostPath{.path = source, .is_user_volume = true}});
    // A device such as /dev/kfd is open only to its group. Rootless containers keep the user's own groups.
    const struct stat status = Fd::open(source, O_PATH).status();
    if (S_ISCHR(status.st_mode) && status.st_gid != 0 && is_real_root()) {
      extras.groups.push_back(status.st_gid);
    }
  }
  return extras;
}

}  // namespace

int run_image(const RunRequest& request, const sandbox::WarningCallback& warn) {
  sandbox::GpuAccess gpus;
  if (!request.gpus.empty()) gpus = sandbox::find_gpus(request.gpus, warn);

  const site::Settings settings = site::Settings::load();
  registry::Registries registries(settings);
  store::Store store(store::default_store_path());
  const auto image = std::make_shared<image::Image>(
      importer::ImageFinder(store, registries).find(request.image, image::Platform::host()));
  const store::SnapshotPtr snapshot = store::Snapshot::of_image(image);
  const engine::RunSpec spec{snapshot, process_for(request, gpus, store, *snapshot)};

  engine::LowerDirectoryCache lower_cache(store);
  const TempDir scratch = store.scratch();
  return engine::Launch(lower_cache, settings, {}, spec, scratch.path(), extras_for(request, gpus), {})
      .run_attached();
}

void pass_terminal_type(std::vector<std::string>& env) {
  const std::optional<std::string> terminal = environment_variable("TERM");
  if (terminal && ::isatty(STDOUT_FILENO) != 0) set_variable(env, "TERM", *terminal);
}

}  // namespace slipway::driver

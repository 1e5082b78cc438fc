#include <fcntl.h>
#include <unistd.h>

#include "base/text.hpp"
#include "build/image_finder.hpp"
#include "build/workspace.hpp"
#include "cli/build_flags.hpp"
#include "cli/commands.hpp"
#include "cli/image_arguments.hpp"
#include "sandbox/gpus.hpp"

namespace slipway::cli {
namespace {

sandbox::Mount parse_volume(const std::string& text) {
  const std::vector<std::string> fields = split(text, ':');
  const std::string mode = fields.size() == 3 ? fields[2] : "rw";
  if (fields.size() < 2 || fields.size() > 3 || !fields[1].starts_with('/') ||
      (mode != "ro" && mode != "rw")) {
    throw Error(Fault::Input, "--volume " + quote(text) + " is malformed")
        .remedy("write --volume HOST_PATH:/PATH[:ro]");
  }
  if (!fs::exists(fields[0]))
    throw Error(Fault::Input, "--volume: " + quote(fields[0]) + " does not exist").remedy("create it first");
  return {RootPath(fields[1]), sandbox::HostPath{fs::canonical(fields[0]), mode == "rw", true}};
}

class RunCommand final : public Command {
 public:
  Description describe() const override {
    return {"run", "Run a command in an image, and drop what it changes",
            "slipway run app python3 -c 'import torch'"};
  }

  void declare(Arguments& arguments) override {
    arguments.required("IMAGE", name_, kImageHelp);
    arguments.rest("COMMAND", command_, "The command and its arguments; by default the image's");
    arguments.repeated("-e,--env", "NAME[=VALUE]", env_,
                       "Set a variable; with no value, from the environment");
    arguments.repeated("-v,--volume", "HOST:PATH[:ro]", volumes_, "Show a file or folder of the host");
    arguments.option("-w,--workdir", "PATH", folder_, "The working folder");
    arguments.option("-u,--user", "USER[:GROUP]", user_, "The user, by name or number");
    arguments.repeated("--entrypoint", "PROGRAM", entrypoint_,
                       "Replace the image's entrypoint; empty removes it");
    arguments.choice("--network", {"default", "host", "none"}, network_,
                     "The network; by default the host's");
    arguments.option("--gpus", "all|N|device=LIST", gpus_, "Hand it GPUs, with the host's driver");
    arguments.flag("--rm,-i,-t", habitual_,
                   "Accepted as Docker spells them: nothing is kept, and a terminal is passed on");
  }

  int run() override {
    const sandbox::GpuAccess gpus = gpus_.empty() ? sandbox::GpuAccess() : sandbox::find_gpus(gpus_);
    const site::Settings settings = site::Settings::load();
    registry::Registries registries(settings);
    store::Store store(store::default_store_path());
    const auto snapshot = store::Snapshot::of_image(std::make_shared<image::Image>(
        build::ImageFinder(store, registries).find(name_, image::Platform::host())));
    const build::Process process = process_for(snapshot->image()->config, gpus);
    build::Workshop workshop(store);
    const TempDir scratch = store.scratch();
    build::Workspace workspace(workshop, snapshot, snapshot->tree(store), process, scratch.path());
    workspace.apply(settings);
    for (const auto& volume : volumes_) workspace.mount(parse_volume(volume));
    std::vector<uint32_t> device_groups;
    for (const auto& [target, source] : gpus.files) {
      const struct stat status = Fd::open(source, O_PATH).status();
      if (S_ISCHR(status.st_mode) && status.st_gid != 0 && is_real_root())
        device_groups.push_back(status.st_gid);
      workspace.mount({target, sandbox::HostPath{source, false, true}});
    }
    sandbox::Container container = workspace.container();
    container.user.groups.insert(container.user.groups.end(), device_groups.begin(), device_groups.end());
    return sandbox::run_attached(container);
  }

 private:
  build::Process process_for(const image::Config& config, const sandbox::GpuAccess& gpus) const {
    build::Process process{.args = config.entrypoint,
                           .env = config.env,
                           .folder = RootPath(folder_.empty() ? config.working_dir : folder_),
                           .user = user_.empty() ? config.user : user_,
                           .network = parse_network(network_)};
    if (!entrypoint_.empty()) process.args.assign(entrypoint_.back().empty() ? 0 : 1, entrypoint_.back());
    const auto& tail = command_.empty() && entrypoint_.empty() ? config.cmd : command_;
    process.args.insert(process.args.end(), tail.begin(), tail.end());
    if (process.args.empty())
      throw Error(Fault::Input, "the image has no command").remedy("give one after its name");

    if (!image::get_variable(process.env, "PATH"))
      image::set_variable(process.env, "PATH", image::kDefaultPath);
    if (const auto terminal = host_variable("TERM"); terminal && ::isatty(1) != 0)
      image::set_variable(process.env, "TERM", *terminal);
    std::vector<std::string> variables = gpus.env;
    if (const RootPath libraries(sandbox::GpuAccess::kLibraries);
        std::ranges::any_of(gpus.files, [&](const auto& file) { return libraries.contains(file.first); })) {
      const std::string own = image::get_variable(process.env, "LD_LIBRARY_PATH").value_or("");
      variables.push_back("LD_LIBRARY_PATH=" + libraries.str() + (own.empty() ? "" : ":" + own));
    }
    variables.insert(variables.end(), env_.begin(), env_.end());
    for (const auto& entry : variables) {
      const auto [name, value] = cut(entry, '=');
      if (const auto given = value ? value : host_variable(name))
        image::set_variable(process.env, name, *given);
    }
    return process;
  }

  std::string name_;
  std::string folder_;
  std::string user_;
  std::string network_;
  std::string gpus_;
  std::vector<std::string> command_;
  std::vector<std::string> env_;
  std::vector<std::string> volumes_;
  std::vector<std::string> entrypoint_;
  bool habitual_ = false;
};

}  // namespace

std::unique_ptr<Command> make_run_command() { return std::make_unique<RunCommand>(); }

}  // namespace slipway::cli

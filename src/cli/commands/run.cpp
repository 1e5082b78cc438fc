// `slipway run`: runs a command in a temporary container, like `docker run --rm`.
// The exit status is that of the command.
// make_run_command() is declared in cli/commands.hpp.

#include <algorithm>

#include "base/flag_fields.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/diagnostics.hpp"
#include "cli/env_file.hpp"
#include "cli/image_arguments.hpp"
#include "driver/run_image.hpp"

namespace slipway::cli {
namespace {

// Parses HOST_PATH:CONTAINER_PATH[:ro|:rw]. Unlike Docker, Slipway does not create a missing host path.
sandbox::Mount parse_volume_flag(const std::string& text) {
  const auto malformed = [&] { return malformed_flag("--volume", text, "HOST_PATH:/PATH[:ro]"); };

  std::vector<std::string> fields = split(text, ':');
  const bool lacks_mode = fields.size() == 2;
  if (lacks_mode) fields.emplace_back("rw");
  if (fields.size() != 3) throw malformed();

  const std::string& host_path = fields[0];
  const std::string& container_path = fields[1];
  const std::string& mode = fields[2];
  if (!container_path.starts_with('/')) throw malformed();
  if (mode != "ro" && mode != "rw") throw malformed();

  if (!fs::exists(host_path)) {
    throw Error(Fault::Input, "--volume: " + quote(host_path) + " does not exist")
        .remedy("create the file or directory first");
  }
  return {.target = RootPath(container_path),
          .source = sandbox::HostPath{
              .path = fs::canonical(host_path), .writable = mode == "rw", .is_user_volume = true}};
}

class RunCommand final : public Command {
 public:
  Description describe() const override {
    return {.name = "run",
            .summary = "Run a command in a temporary container",
            .example = "slipway run app python3 -c 'import torch'"};
  }

  void declare(Arguments& arguments) override {
    arguments.required("IMAGE", image_, kImageHelp);
    arguments.trailing("COMMAND", command_, "The command and its arguments; by default the image's CMD");
    arguments.repeated("-e,--env", "NAME[=VALUE]", env_,
                       "Set an environment variable; without a value, copy the variable from the host");
    arguments.repeated("--env-file", "FILE", env_files_,
                       "Set the environment variables of a file, one NAME=VALUE a line");
    arguments.repeated("-v,--volume", "HOST:PATH[:ro]", volumes_,
                       "Bind-mount a file or directory of the host at PATH; :ro makes the mount read-only");
    arguments.option("-w,--workdir", "PATH", workdir_, "The working directory in the container");
    arguments.option("-u,--user", "USER[:GROUP]", user_, "The user and the group, by name or by ID");
    arguments.repeated("--entrypoint", "PROGRAM", entrypoints_,
                       "Override the image's ENTRYPOINT; an empty value removes the ENTRYPOINT");
    arguments.choice("--network", {"default", "host", "none"}, network_,
                     "The container's network; by default the host's network");
    arguments.option("--gpus", "all|N|device=LIST", gpus_,
                     "Add GPUs and the host's GPU driver to the container");
    arguments.flag(
        "--rm,-i,-t", ignored_docker_flag_,
        "Accepted for compatibility with Docker; the container is always temporary and interactive");
  }

  int run() override {
    driver::RunRequest request{.image = image_,
                               .command = command_,
                               .env = variables(),
                               .directory = workdir_,
                               .user = user_,
                               .gpus = gpus_};
    if (!entrypoints_.empty()) request.entrypoint = entrypoints_.back();
    if (network_ == "none") request.network = sandbox::Network::None;
    for (const std::string& text : volumes_) request.volumes.push_back(parse_volume_flag(text));
    return driver::run_image(request, print_warning);
  }

 private:
  // A later entry wins. As in Docker, --env wins over every file.
  std::vector<std::string> variables() const {
    std::vector<std::string> entries;
    for (const std::string& file : env_files_)
      std::ranges::copy(read_env_file(file), std::back_inserter(entries));
    entries.insert(entries.end(), env_.begin(), env_.end());
    return entries;
  }

  std::string image_;
  std::vector<std::string> command_;
  std::vector<std::string> env_;
  std::vector<std::string> env_files_;
  std::vector<std::string> volumes_;
  std::string workdir_;
  std::string user_;
  std::vector<std::string> entrypoints_;  // a list, to distinguish an empty value from an absent flag
  std::string network_;
  std::string gpus_;
  bool ignored_docker_flag_ = false;
};

}  // namespace

std::unique_ptr<Command> make_run_command() { return std::make_unique<RunCommand>(); }

}  // namespace slipway::cli

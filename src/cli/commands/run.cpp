
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/image_arguments.hpp"
#include "driver/run_image.hpp"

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
    arguments.repeated("-v,--volume", "HOST:PATH[:ro]", volumes_, "Show a file or directory of the host");
    arguments.option("-w,--workdir", "PATH", directory_, "The working directory");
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
    driver::RunRequest request{.image = name_,
                               .command = command_,
                               .env = env_,
                               .directory = directory_,
                               .user = user_,
                               .gpus = gpus_};
    if (!entrypoint_.empty()) request.entrypoint = entrypoint_.back();
    if (network_ == "none") request.network = sandbox::Network::None;
    for (const std::string& volume : volumes_) request.volumes.push_back(parse_volume(volume));
    return driver::run_image(request);
  }

 private:
  std::string name_;
  std::string directory_;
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

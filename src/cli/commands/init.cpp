#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "stack/embedded.hpp"

namespace slipway::cli {
namespace {

// A preset's first line is a comment that sums it up.
void list_presets(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    const std::string first = cut(stack::embedded_directory("presets/" + name)["stack.toml"], '\n').before;
    fmt::print("{:25} {}\n", name, trim(std::string_view(first).substr(std::min<size_t>(1, first.size()))));
  }
}

class InitCommand final : public Command {
 public:
  Description describe() const override {
    return {"init", "Write a stack from a preset, or list the presets", "slipway init pytorch-cuda trainer"};
  }

  void declare(Arguments& arguments) override {
    arguments.optional("PRESET", preset_, "Which one; without it, they are listed");
    arguments.optional("DIR", directory_, "Where to write it; by default the current directory");
  }

  int run() override {
    const std::vector<std::string> names = stack::embedded_names("presets");
    if (preset_.empty()) {
      list_presets(names);
      return 0;
    }
    if (std::ranges::count(names, lower(preset_)) == 0)
      throw Error(Fault::Input, "there is no preset " + quote(preset_))
          .remedy(suggest(preset_, names, "slipway init lists them"));
    if (directory_.empty() || (fs::exists(directory_) && !fs::is_directory(directory_)))
      throw Error(Fault::Input, quote(directory_) + " is not a directory")
          .remedy("name a directory, which need not exist");
    const stack::Files files = stack::embedded_directory("presets/" + lower(preset_));
    for (const auto& file : files) {
      if (!fs::exists(fs::symlink_status(fs::path(directory_) / file.first))) continue;
      throw Error(Fault::Input, quote((fs::path(directory_) / file.first).string()) + " exists already")
          .remedy("name another directory, or move that file away");
    }
    for (const auto& [name, text] : files) {
      const fs::path path = (fs::path(directory_) / name).lexically_normal();
      fs::create_directories(fs::absolute(path).parent_path());
      write_file_atomically(path, text, text.starts_with("#!") ? 0777 : 0666);
      fmt::print("{}\n", path.string());
    }
    fmt::print(stderr, "Choose its GPUs, and then: slipway build -t {} {}\n", lower(preset_),
               printable(directory_));
    return 0;
  }

 private:
  std::string preset_;
  std::string directory_ = ".";
};

}  // namespace

std::unique_ptr<Command> make_init_command() { return std::make_unique<InitCommand>(); }

}  // namespace slipway::cli

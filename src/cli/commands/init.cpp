// `slipway init`: copies a preset into a directory, for the user to edit. A preset is a ready-made stack: a
// TOML file that describes an image by its base image, its GPUs and the software to compile.
// The presets are the subdirectories of presets/ in the source tree, and are compiled into the program.
// make_init_command() is declared in cli/commands.hpp.

#include <fmt/core.h>

#include <algorithm>
#include <string_view>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "stack/embedded.hpp"

namespace slipway::cli {
namespace {

stack::Files preset_files(const std::string& preset) {
  return stack::embedded_directory("presets/" + preset);
}

// The first line of each preset's stack.toml is a comment that describes the preset.
std::string preset_summary(const std::string& preset) {
  const std::string first_line = cut(preset_files(preset)["stack.toml"], '\n').before;
  std::string_view comment = first_line;
  consume_prefix(comment, "#");
  return std::string(trim(comment));
}

// Checks every file before any is written, so that a conflict leaves the directory unchanged.
void require_no_conflicts(const stack::Files& files, const fs::path& directory) {
  for (const auto& [name, text] : files) {
    // A dangling symlink counts as an existing file.
    const fs::path path = directory / name;
    if (fs::exists(fs::symlink_status(path))) {
      throw Error(Fault::Input, quote(path.string()) + " exists already")
          .remedy("name another directory, or move that file away");
    }
  }
}

// Prints the path of each file.
void write_preset_files(const stack::Files& files, const fs::path& directory) {
  for (const auto& [name, text] : files) {
    const fs::path path = (directory / name).lexically_normal();
    fs::create_directories(fs::absolute(path).parent_path());

    // The embedded files have no modes, so a script is recognised by its first line. The umask applies.
    const bool is_script = text.starts_with("#!");
    write_file_atomically(path, text, is_script ? 0777 : 0666);
    fmt::print("{}\n", path.string());
  }
}

class InitCommand final : public Command {
 public:
  Description describe() const override {
    return {.name = "init",
            .summary = "Create a stack from a preset, or list the presets",
            .example = "slipway init pytorch-cuda trainer"};
  }

  void declare(Arguments& arguments) override {
    arguments.optional("PRESET", preset_, "The preset to copy; without this argument, list the presets");
    arguments.optional("DIR", directory_,
                       "The directory for the new stack; by default the current directory");
  }

  int run() override {
    const std::vector<std::string> presets = stack::embedded_names("presets");
    if (preset_.empty()) {
      for (const std::string& preset : presets) fmt::print("{:25} {}\n", preset, preset_summary(preset));
      return 0;
    }

    const std::string preset = lower(preset_);
    if (std::ranges::count(presets, preset) == 0) {
      throw Error(Fault::Input, "there is no preset " + quote(preset_))
          .remedy(suggest(preset_, presets, "slipway init lists the presets"));
    }

    const bool is_other_file = fs::exists(directory_) && !fs::is_directory(directory_);
    if (directory_.empty() || is_other_file) {
      throw Error(Fault::Input, quote(directory_) + " is not a directory")
          .remedy("name a directory, which need not exist");
    }

    const stack::Files files = preset_files(preset);
    require_no_conflicts(files, directory_);
    write_preset_files(files, directory_);
    fmt::print(stderr, "Choose its GPUs, and then: slipway build -t {} {}\n", preset, printable(directory_));
    return 0;
  }

 private:
  std::string preset_;
  std::string directory_ = ".";
};

}  // namespace

std::unique_ptr<Command> make_init_command() { return std::make_unique<InitCommand>(); }

}  // namespace slipway::cli

// `slipway lock`: writes or updates the lock file of a stack, which is a TOML description of an image. The
// lock file "pins" each input of the stack to an exact version, commit or digest. Without --update, every pin
// that still fits the stack is kept.
//
// src/stack/lock resolves the versions. See docs/locks.md.
// make_lock_command() is declared in cli/commands.hpp.

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/diagnostics.hpp"
#include "driver/lock_all_parts.hpp"

namespace slipway::cli {
namespace {

// The meaning of the command's positional arguments.
struct LockOperands {
  std::optional<std::string> directory;
  std::vector<std::string> names_to_update;
};

// Everything that --update can name: components (the projects that the stack builds), the URLs of downloads,
// Python packages, and three groups of pins: the base image, the recipes (reusable build instructions for
// components) and all Python packages.
std::vector<std::string> updatable_names(const driver::StackFile& file) {
  std::vector<std::string> names{"base", "recipes", "python"};
  for (const driver::StackPart& part : file.parts()) {
    for (const stack::Component& component : part.written().components) names.push_back(component.name);
  }
  for (const auto& [part_name, lock] : file.lock_file().parts) {
    for (const auto& [url, sha256] : lock.downloads) names.push_back(url);
    for (const auto& [environment_name, environment] : lock.python) {
      for (const stack::PinnedPackage& package : environment.pins) names.push_back(package.name);
    }
  }
  return names;
}

// A misspelt name would otherwise update nothing, without any error.
void require_updatable(const driver::StackFile& file, const std::string& name) {
  const std::vector<std::string> names = updatable_names(file);
  const bool is_known =
      std::ranges::count(names, name) > 0 || std::ranges::count(names, normalize_python_name(name)) > 0;
  if (is_known) return;

  throw Error(Fault::Input, "the lock has nothing named " + quote(name))
      .remedy(suggest(name, names, "name a component, a Python package, base or recipes"));
}

// Only these two have NVIDIA's and PyTorch's wheels.
std::vector<image::Platform> parse_lock_platforms(const std::vector<std::string>& values) {
  std::vector<image::Platform> platforms;
  for (const std::string& text : split(join(values, ","), ',')) {
    if (trim(text).empty()) continue;
    const image::Platform platform = image::Platform::parse(trim(text));
    if (platform.str() != "linux/amd64" && platform.str() != "linux/arm64") {
      throw Error(Fault::Input, "a stack cannot be locked for " + quote(text))
          .remedy("name linux/amd64 or linux/arm64");
    }
    platforms.push_back(platform);
  }
  return platforms;
}

class LockCommand final : public Command {
 public:
  Description describe() const override {
    return {.name = "lock",
            .summary = "Pin the exact versions of a stack's base image, sources and packages",
            .example = "slipway lock --update flash-attention"};
  }

  void declare(Arguments& arguments) override {
    arguments.optional("DIR", first_operand_, "The stack's directory; by default the current directory");
    arguments.optional("NAME", second_operand_,
                       "With --update, what to update: a component, a Python package, base or recipes");
    arguments.option("-f,--file", "NAME.toml", file_, "The stack file; by default DIR/stack.toml");
    arguments.flag_with_positional(
        "--update", update_, "Update all pins, or only the pins of NAME, to the newest allowed versions");
    arguments.repeated("--platform", "OS/ARCH,...", platforms_, "Lock for these platforms too, from now on");
    arguments.repeated("--drop-platform", "OS/ARCH,...", dropped_platforms_,
                       "Remove these platforms from the lock");
  }

  int run() override {
    const LockOperands operands = interpret_operands();
    const stack::LockOptions options = lock_options(operands);
    const driver::PlatformChanges platforms{.added = parse_lock_platforms(platforms_),
                                            .dropped = parse_lock_platforms(dropped_platforms_)};

    driver::RecipeVersion recipes = driver::RecipeVersion::FromLock;
    if (options.update_all || options.update.contains("recipes")) recipes = driver::RecipeVersion::Latest;
    driver::StackFile file(driver::stack_path(operands.directory.value_or("."), file_), recipes);
    if (file.has_lock()) {
      for (const std::string& name : operands.names_to_update) require_updatable(file, name);
    }

    const driver::LockReport report = driver::lock_all_parts(file, platforms, options);
    for (const Warning& warning : report.warnings) print_warning(warning);
    for (const std::string& change : report.changes) fmt::print("{}\n", printable(change));
    if (report.is_written || !report.failure) {
      fmt::print(stderr, "{} {}\n", file.lock_path().string(),
                 report.is_written ? "is written" : "is up to date");
    }
    if (report.failure) throw Error(*report.failure);
    return 0;
  }

 private:
  // Both DIR and NAME are optional, and may come in either order.
  // So with --update, an operand is the directory if it contains a stack, and is otherwise a name.
  LockOperands interpret_operands() const {
    LockOperands operands;
    for (const std::string& operand : {first_operand_, second_operand_}) {
      if (operand.empty()) continue;

      const bool is_directory = !update_ || is_file(driver::stack_path(operand, /*file=*/""));
      if (is_directory && operands.directory) {
        throw Error(Fault::Input, fmt::format("one stack is locked at a time, but both {} and {} are given",
                                              quote(*operands.directory), quote(operand)))
            .remedy("run slipway lock once for each stack; to update a pin, write --update NAME");
      }
      if (is_directory) {
        operands.directory = operand;
      } else {
        operands.names_to_update.push_back(operand);
      }
    }
    return operands;
  }

  stack::LockOptions lock_options(const LockOperands& operands) const {
    stack::LockOptions options;
    options.update_all = update_ && operands.names_to_update.empty();

    // The kind of each name is unknown here, so add the normalised spellings as well.
    for (const std::string& name : operands.names_to_update) {
      options.update.insert({name, lower(name), normalize_python_name(name)});
    }
    options.report_progress = [](const std::string& activity) {
      fmt::print(stderr, "{}\n", printable(activity));
    };
    return options;
  }

  std::string first_operand_;
  std::string second_operand_;
  std::string file_;
  bool update_ = false;
  std::vector<std::string> platforms_;
  std::vector<std::string> dropped_platforms_;
};

}  // namespace

std::unique_ptr<Command> make_lock_command() { return std::make_unique<LockCommand>(); }

}  // namespace slipway::cli

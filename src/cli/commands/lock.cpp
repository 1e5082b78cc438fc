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
#include "driver/stack_file.hpp"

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
  for (const stack::Component& component : file.written().components) names.push_back(component.name);
  for (const auto& [url, sha256] : file.saved().downloads) names.push_back(url);
  for (const auto& [environment_name, environment] : file.saved().python) {
    for (const stack::PinnedPackage& package : environment.pins) names.push_back(package.name);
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

void warn_of_error(const Error& error, const std::string& consequence) {
  print_warning({.message = error.what() + consequence, .place = error.place(), .remedy = error.remedy()});
}

// A part that could not be locked is an error if the stack's main image needs the part.
// If only variants, the stack's additional images, need the part, the lock is still useful, so the user
// gets a warning.
void report_unlocked_parts(const driver::StackFile& file, const stack::LockResult& locked) {
  const stack::Image& main_image = file.written().images.front();
  for (const auto& [component, missing_source] : locked.missing_sources) {
    if (!main_image.without.contains(component)) throw missing_source;
    warn_of_error(missing_source, ", so its variants are not locked");
  }
  for (const Error& error : locked.variant_errors) {
    warn_of_error(error, "\nThe variants that need this are not locked.");
  }
}

void report_lock_changes(const driver::StackFile& file, const stack::LockResult& locked) {
  for (const Warning& warning : file.warnings()) print_warning(warning);

  // For a new lock file, the list of changes would just repeat the file.
  if (file.has_lock()) {
    for (const std::string& change : stack::describe_changes(file.saved(), locked.lock_to_save())) {
      fmt::print("{}\n", printable(change));
    }
  }

  const char* state = file.is_saved() ? "is up to date" : "is written";
  fmt::print(stderr, "{} {}\n", file.lock_path().string(), state);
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
  }

  int run() override {
    const LockOperands operands = interpret_operands();
    stack::LockOptions options = lock_options(operands);

    driver::RecipeVersion recipes = driver::RecipeVersion::FromLock;
    if (options.update_all || options.update.contains("recipes")) recipes = driver::RecipeVersion::Latest;
    driver::StackFile file(driver::stack_path(operands.directory.value_or("."), file_), recipes);
    if (file.has_lock()) {
      for (const std::string& name : operands.names_to_update) require_updatable(file, name);
    }

    const site::Settings settings = site::Settings::load();
    registry::Registries registries(settings);
    store::Store store(store::default_store_path());
    file.set_base_image_callbacks(options, store, registries, /*named_contexts=*/{});
    const stack::LockResult& locked = file.lock(settings, options);
    report_unlocked_parts(file, locked);

    // render() generates the Dockerfile, which validates the lock. So an unusable lock is never saved.
    file.render();
    file.save();
    report_lock_changes(file, locked);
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
};

}  // namespace

std::unique_ptr<Command> make_lock_command() { return std::make_unique<LockCommand>(); }

}  // namespace slipway::cli

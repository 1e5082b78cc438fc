#include <fmt/core.h>

#include <array>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/messages.hpp"
#include "driver/stack_file.hpp"

namespace slipway::cli {
namespace {

void check_updatable(const driver::StackFile& file, const std::string& name) {
  stack::Words names{"base", "recipes", "python"};
  for (const stack::Component& component : file.written().components) names.push_back(component.name);
  for (const auto& entry : file.saved().downloads) names.push_back(entry.first);
  for (const auto& entry : file.saved().python) {
    for (const stack::PinnedPackage& pin : entry.second.pins) names.push_back(pin.name);
  }
  if (std::ranges::count(names, name) + std::ranges::count(names, python_name(name)) > 0) return;
  throw Error(Fault::Input, "the lock has nothing named " + quote(name))
      .remedy(suggest(name, names, "name a component, a Python package, base or recipes"));
}

class LockCommand final : public Command {
 public:
  Description describe() const override {
    return {"lock", "Pin a stack's base, sources and packages", "slipway lock --update flash-attention"};
  }

  void declare(Arguments& arguments) override {
    arguments.optional("DIR", words_[0], "The stack's directory; by default the current one");
    arguments.optional("NAME", words_[1], "With --update: a component, a Python package, base or recipes");
    arguments.option("-f,--file", "NAME.toml", file_, "The stack, in place of DIR/stack.toml");
    arguments.flag_before_word("--update", update_,
                               "Move all pins, or those of NAME, to the newest that fit");
  }

  int run() override {
    std::string directory = ".";
    stack::LockOptions options;
    for (const std::string& word : words_) {
      if (!update_ ? !word.empty() : !word.empty() && is_file(driver::stack_path(word, ""))) {
        directory = word;
      } else if (!word.empty()) {
        options.update.insert({word, lower(word), python_name(word)});
        names_.push_back(word);
      }
    }
    options.update_all = update_ && options.update.empty();
    driver::StackFile file(driver::stack_path(directory, file_),
                           options.update_all || options.update.contains("recipes"));
    for (const std::string& name : file.has_lock() ? names_ : stack::Words()) check_updatable(file, name);

    const site::Settings settings = site::Settings::load();
    registry::Registries registries(settings);
    store::Store store(store::default_store_path());
    file.give_access_to_bases(options, store, registries, {});
    options.say = [](const std::string& doing) { fmt::print(stderr, "{}\n", printable(doing)); };
    const stack::Locked& locked = file.lock(settings, options);
    for (const auto& [name, error] : locked.absent) {
      if (!file.written().images[0].without.contains(name)) throw error;
      fmt::print(stderr, "{}",
                 render(Warning{error.what() + std::string(", so its variants are not locked"), error.place(),
                                error.remedy()}));
    }
    for (const Error& error : locked.variant_faults) {
      const std::string cause = error.what() + std::string("\nThe variants that need this are not locked.");
      fmt::print(stderr, "{}", render(Warning{cause, error.place(), error.remedy()}));
    }
    file.render();  // what cannot be rendered is not written
    file.save();
    for (const Warning& warning : file.warnings()) fmt::print(stderr, "{}", render(warning));
    for (const std::string& line :
         file.has_lock() ? stack::describe_changes(file.saved(), locked.whole()) : stack::Words())
      fmt::print("{}\n", printable(line));
    fmt::print(stderr, "{} {}\n", file.lock_path().string(),
               file.is_saved() ? "is up to date" : "is written");
    return 0;
  }

 private:
  std::array<std::string, 2> words_;
  stack::Words names_;
  std::string file_;
  bool update_ = false;
};

}  // namespace

std::unique_ptr<Command> make_lock_command() { return std::make_unique<LockCommand>(); }

}  // namespace slipway::cli

// `slipway rm`: removes tags from the store, Slipway's local directory of images. The images' data stays
// until `slipway gc` removes it.
// make_rm_command() is declared in cli/commands.hpp.

#include <fmt/core.h>

#include "cli/commands.hpp"
#include "store/images.hpp"
#include "store/store.hpp"

namespace slipway::cli {
namespace {

image::Reference require_existing_tag(store::Store& store, const std::string& name) {
  image::Reference tag = image::Reference::parse(name);
  if (!store.tags().get(tag)) throw store::no_such_image(store, name);
  return tag;
}

class RmCommand final : public Command {
 public:
  Description describe() const override {
    return {.name = "rm",
            .summary = "Remove image tags from the store",
            .example = "slipway rm trainer:1 trainer:2"};
  }

  void declare(Arguments& arguments) override {
    arguments.required("IMAGE", first_name_, "The image name to remove");
    arguments.trailing("MORE", more_names_, "Further image names to remove");
  }

  int run() override {
    store::Store store(store::default_store_path());

    // Check all names first, so that nothing is removed if any name is misspelt.
    std::vector<image::Reference> tags{require_existing_tag(store, first_name_)};
    for (const std::string& name : more_names_) tags.push_back(require_existing_tag(store, name));

    for (const image::Reference& tag : tags) {
      const bool was_removed = store.tags().remove(tag);
      if (was_removed) fmt::print("removed {}\n", tag.familiar());
    }
    return 0;
  }

 private:
  std::string first_name_;
  std::vector<std::string> more_names_;
};

}  // namespace

std::unique_ptr<Command> make_rm_command() { return std::make_unique<RmCommand>(); }

}  // namespace slipway::cli

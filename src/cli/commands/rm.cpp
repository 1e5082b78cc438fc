#include <fmt/core.h>

#include "cli/commands.hpp"
#include "store/images.hpp"
#include "store/store.hpp"

namespace slipway::cli {
namespace {

class RmCommand final : public Command {
 public:
  Description describe() const override {
    return {"rm", "Remove names of images from the store", "slipway rm trainer:1 trainer:2"};
  }

  void declare(Arguments& arguments) override {
    arguments.required("IMAGE", first_, "An image's name");
    arguments.rest("MORE", others_, "Further names");
  }

  int run() override {
    store::Store store(store::default_store_path());
    others_.insert(others_.begin(), first_);
    // A misspelt name removes nothing.
    std::vector<image::Reference> names;
    for (const std::string& name : others_) {
      names.push_back(image::Reference::parse(name));
      if (!store.tags().get(names.back())) throw store::no_such_image(store, name);
    }
    for (const image::Reference& name : names) {
      if (store.tags().remove(name)) fmt::print("removed {}\n", name.familiar());
    }
    return 0;
  }

 private:
  std::string first_;
  std::vector<std::string> others_;
};

}  // namespace

std::unique_ptr<Command> make_rm_command() { return std::make_unique<RmCommand>(); }

}  // namespace slipway::cli

#include <fmt/core.h>

#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/image_arguments.hpp"
#include "exporter/exporter.hpp"
#include "importer/image_finder.hpp"
#include "store/images.hpp"
#include "store/store.hpp"

namespace slipway::cli {
namespace {

// The image's own name, if it was asked for by a tag.
std::optional<image::Reference> given_tag(const std::string& given) {
  std::optional<image::Reference> name = image::Reference::try_parse(given);
  if (image::has_transport(given) || store::looks_like_id(given) || !name || name->digest())
    return std::nullopt;
  return name;
}

class ExportCommand final : public Command {
 public:
  Description describe() const override {
    return {"export", "Write an image as a layout, an archive or plain files",
            "slipway export trainer:1 -o type=docker,dest=trainer.tar"};
  }

  void declare(Arguments& arguments) override {
    arguments.required("IMAGE", image_, kImageHelp);
    arguments.repeated(
        "-o,--output", "OUTPUT", outputs_,
        "Where to, as for build: type=oci|docker|local|tar|squashfs,dest=PATH or type=registry");
    platform_.declare(arguments);
  }

  int run() override {
    if (outputs_.empty()) {
      throw Error(Fault::Input, "export needs an output")
          .remedy("add, for example, -o type=docker,dest=image.tar");
    }
    exporter::Options options;
    for (const std::string& output : outputs_) options.outputs.push_back(exporter::parse_output(output));
    const image::Platform platform = platform_.value();

    registry::Registries registries(site::Settings::load());
    options.registries = &registries;
    store::Store store(store::default_store_path());
    const std::optional<image::Reference> name = given_tag(image_);
    for (exporter::Output& output : options.outputs) {
      if (output.type == exporter::OutputType::Image && output.names.empty() && !output.push) {
        throw Error(Fault::Input, "this output leads nowhere")
            .remedy("add dest=PATH, or name=NAME for the store");
      }
      if (name && output.is_image() && output.names.empty()) output.names = {*name};
    }
    exporter::Exporter exporter(store, std::move(options));
    exporter.finish(importer::ImageFinder(store, registries).find(image_, platform));
    store.index().sync();
    exporter.push([](const std::string& line) { fmt::print(stderr, "{}", line); });
    return 0;
  }

 private:
  std::string image_;
  std::vector<std::string> outputs_;
  PlatformFlag platform_;
};

}  // namespace

std::unique_ptr<Command> make_export_command() { return std::make_unique<ExportCommand>(); }

}  // namespace slipway::cli

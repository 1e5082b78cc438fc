// `slipway export`: writes an existing image as an OCI layout, an archive or plain files, or to a registry.
// The command takes the place of `docker save`.
// make_export_command() is declared in cli/commands.hpp.

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/diagnostics.hpp"
#include "cli/image_arguments.hpp"
#include "cli/slim_flags.hpp"
#include "driver/slim/slim.hpp"
#include "exporter/exporter.hpp"
#include "importer/image_finder.hpp"
#include "store/images.hpp"
#include "store/store.hpp"

namespace slipway::cli {
namespace {

// The name and tag in an image argument. Returns nullopt for a path, an image ID or a name with a digest.
std::optional<image::Reference> tag_in_argument(const std::string& argument) {
  if (image::has_transport(argument) || store::looks_like_id(argument)) return std::nullopt;

  std::optional<image::Reference> name = image::Reference::try_parse(argument);
  if (name && name->digest()) return std::nullopt;
  return name;
}

// An output of type=image only puts the image into the local image store, so without a name or a push
// it does nothing.
void require_destination(const exporter::Output& output) {
  const bool has_no_effect =
      output.type == exporter::OutputType::Image && output.names.empty() && !output.push;
  if (has_no_effect) {
    throw Error(Fault::Input, "this output has no destination")
        .remedy("add dest=PATH, or name=NAME for the store");
  }
}

class ExportCommand final : public Command {
 public:
  Description describe() const override {
    return {.name = "export",
            .summary = "Write an image as an OCI layout, an archive or plain files",
            .example = "slipway export trainer:1 -o type=docker,dest=trainer.tar"};
  }

  void declare(Arguments& arguments) override {
    arguments.required("IMAGE", image_, kImageHelp);
    arguments.repeated("-o,--output", "OUTPUT", outputs_,
                       "The destination: type=oci|docker|local|tar|squashfs,dest=PATH or type=registry");
    platform_.declare(arguments);
    slim_.declare(arguments);
  }

  int run() override {
    exporter::Options options{.outputs = parse_outputs()};
    const image::Platform platform = platform_.value();
    const driver::SlimRequest slim = parse_slim_flags();

    registry::Registries registries(site::Settings::load());
    options.registries = &registries;
    store::Store store(store::default_store_path());

    // An output without a name of its own keeps the image's tag, which `docker load` then restores.
    const std::optional<image::Reference> tag = tag_in_argument(image_);
    for (exporter::Output& output : options.outputs) {
      require_destination(output);
      if (tag && output.is_image() && output.names.empty()) output.names = {*tag};
    }

    exporter::Exporter exporter(store, std::move(options));
    importer::ImageFinder finder(store, registries);
    const image::Image image = finder.find(image_, platform);
    const std::optional<image::Index> index = platform_.whole_index(finder, image_);
    if (!slim.gpus.empty()) {
      if (index) refuse_to_slim_index(image);
      driver::SlimReport report;
      const image::Image slimmed = driver::slim_image(store, slim, image, report);
      fmt::print(stderr, "{}", report.summary);
      std::ranges::for_each(report.warnings, print_warning);
      exporter.finish(slimmed);
    } else if (index) {
      exporter.finish(image, *index);
    } else {
      exporter.finish(image);
    }
    store.persist();

    // This call does nothing unless an output is a registry.
    exporter.push([](const std::string& line) { fmt::print(stderr, "{}", line); });
    return 0;
  }

 private:
  driver::SlimRequest parse_slim_flags() const {
    std::vector<Warning> warnings;
    driver::SlimRequest request = slim_.request(warnings);
    std::ranges::for_each(warnings, print_warning);
    if (request.gpus.empty() && !request.also.empty()) {
      throw Error(Fault::Input, "--slim-also has no effect without --slim").remedy("add --slim GPUS");
    }
    return request;
  }

  // Attestations name the digest of the image as it was built.
  [[noreturn]] void refuse_to_slim_index(const image::Image& image) const {
    throw Error(Fault::Input,
                quote(image_) + " is an index, whose other images and attestations --slim would lose")
        .remedy("take one image out of the index, as with --platform " + image.config.platform.str() +
                ", or give --slim to slipway build");
  }

  std::vector<exporter::Output> parse_outputs() const {
    if (outputs_.empty()) {
      throw Error(Fault::Input, "export needs an output")
          .remedy("add, for example, -o type=docker,dest=image.tar");
    }

    std::vector<exporter::Output> outputs;
    for (const std::string& text : outputs_) outputs.push_back(exporter::parse_output(text));
    return outputs;
  }

  std::string image_;
  std::vector<std::string> outputs_;
  PlatformFlag platform_;
  SlimFlags slim_;
};

}  // namespace

std::unique_ptr<Command> make_export_command() { return std::make_unique<ExportCommand>(); }

}  // namespace slipway::cli

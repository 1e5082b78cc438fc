// `slipway index create`: gives images of several platforms one name, and prints the digest of their index.
// The command takes the place of `docker buildx imagetools create`.
// make_index_command() is declared in cli/commands.hpp.

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "driver/create_index.hpp"

namespace slipway::cli {
namespace {

// A short name such as "trainer:1" belongs to Docker Hub, but is more often meant to stay on this host.
bool starts_with_registry(const std::string& tag) {
  return tag.starts_with(image::parse_tag(tag).registry() + "/");
}

class IndexCommand final : public Command {
 public:
  Description describe() const override {
    return {.name = "index",
            .summary = "Give images of several platforms one name",
            .example =
                "slipway index create -t registry.example.org/app:1 registry.example.org/app:1-amd64 "
                "registry.example.org/app:1-arm64"};
  }

  void declare(Arguments& arguments) override {
    arguments.required("ACTION", action_, "What to do; the only action is create");
    arguments.remaining("IMAGE", images_,
                        "The images to join: names, oci:DIR[:TAG], oci-archive:FILE or docker-archive:FILE");
    arguments.repeated(
        "-t,--tag", "NAME[:TAG]", tags_,
        "Name the index in the store; by default, a name that starts with a registry is also pushed");
    arguments.repeated("-o,--output", "type=TYPE,...", outputs_,
                       "Write the index instead of pushing it; TYPE is oci, image or registry");
    arguments.repeated("--annotation", "LEVEL:KEY=VALUE", annotations_,
                       "Add an annotation; LEVEL is index, index-descriptor or manifest-descriptor");
    arguments.flag("--push", push_, "Push every tag, even a tag that names no registry");
    arguments.flag("--load", load_, "Keep the index in the store, and push no tag");
    arguments.flag("--pull", pull_, "Ask the registry for each image, even if the store has that name");
    arguments.flag("-q,--quiet", quiet_, "Hide the progress output");
  }

  int run() override {
    const std::string usage = "write slipway index create -t NAME IMAGE...";
    if (action_ != "create")
      throw Error(Fault::Input, "slipway index has no action " + quote(action_)).remedy(usage);
    if (images_.empty()) throw Error(Fault::Input, "the index would have no image").remedy(usage);
    if (tags_.empty() && outputs_.empty()) throw Error(Fault::Input, "the index has no name").remedy(usage);
    if (push_ && load_) {
      throw Error(Fault::Input, "--push cannot be combined with --load")
          .remedy("remove --load: a pushed index is in the store too");
    }

    const auto print_progress = [this](const std::string& line) {
      if (!quiet_) fmt::print(stderr, "{}", line);
    };
    const driver::IndexRequest request{.sources = images_, .pull = pull_, .outputs = exporter_options()};
    const Digest digest = driver::create_index(request, print_progress);

    // The digest must not be appended to an archive on standard output.
    if (std::ranges::none_of(request.outputs.outputs, &exporter::Output::is_stdout))
      fmt::print("{}\n", digest.str());
    return 0;
  }

 private:
  exporter::Options exporter_options() const {
    exporter::Options options{.annotations = exporter::parse_annotation_flags(annotations_)};
    for (const std::string& text : outputs_) {
      options.outputs.push_back(exporter::parse_output(text));
      if (options.outputs.back().is_image()) continue;
      throw Error(Fault::Input, "--output " + quote(text) + " cannot hold an index")
          .remedy("choose type=oci, type=image or type=registry");
    }

    if (push_ || load_ || !outputs_.empty()) {
      for (const std::string& tag : tags_) options.tags.push_back(image::parse_tag(tag));
      if (push_) options.outputs.push_back({.push = true});
      return options;
    }
    for (const std::string& tag : tags_) {
      options.outputs.push_back({.names = {image::parse_tag(tag)}, .push = starts_with_registry(tag)});
    }
    return options;
  }

  std::string action_;
  std::vector<std::string> images_;
  std::vector<std::string> tags_;
  std::vector<std::string> outputs_;
  std::vector<std::string> annotations_;
  bool push_ = false;
  bool load_ = false;
  bool pull_ = false;
  bool quiet_ = false;
};

}  // namespace

std::unique_ptr<Command> make_index_command() { return std::make_unique<IndexCommand>(); }

}  // namespace slipway::cli

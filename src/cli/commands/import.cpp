#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/image_arguments.hpp"
#include "cli/messages.hpp"
#include "image/manifest.hpp"
#include "importer/bootstrap.hpp"
#include "importer/image_finder.hpp"
#include "site/settings.hpp"
#include "store/images.hpp"
#include "store/store.hpp"

namespace slipway::cli {
namespace {

// The name that an archive or a layout gives its image.
std::optional<image::Reference> own_name(const image::Image& image) {
  const auto found = image.manifest.annotations.find(image::kNameAnnotation);
  if (found == image.manifest.annotations.end()) return std::nullopt;
  return image::Reference::try_parse(found->second);
}

// A misspelt file is not worth a question to Docker Hub.
bool looks_like_archive(const fs::path& source) {
  const std::string extension = source.extension().string();
  return extension == ".tar" || extension == ".tgz" || source.stem().extension() == ".tar";
}

class ImportCommand final : public Command {
 public:
  Description describe() const override {
    return {"import", "Put an image, a root file system or a new Debian base into the store",
            "slipway import bootstrap:bookworm debian:12"};
  }

  void declare(Arguments& arguments) override {
    arguments.required(
        "SOURCE", source_,
        "A tar archive, layout or directory; - for standard input; oci:DIR[:TAG], oci-archive:FILE, "
        "docker-archive:FILE, dir:DIR, bootstrap:SUITE, or the name of an image");
    arguments.optional("NAME", name_, "Its name in the store; by default the one that it has in the archive");
    arguments.repeated("-t,--tag", "NAME", tags_, "A further name");
    platform_.declare(arguments);
  }

  int run() override {
    std::vector<image::Reference> names;
    if (!name_.empty()) names.push_back(image::parse_tag(name_));
    for (const std::string& tag : tags_) names.push_back(image::parse_tag(tag));

    registry::Registries registries(site::Settings::load());
    store::Store store(store::default_store_path());
    const image::Image image = store::copy_into(store, open_source(store, registries));
    if (const auto name = own_name(image); name && names.empty()) names.push_back(*name);
    for (const image::Reference& name : names) store.tags().set(name, image.manifest);
    store.index().sync();

    if (names.empty() && !is_named(store)) {
      fmt::print(stderr, "{}",
                 render(Warning{.message = "the image has no name, and is known only by its digest",
                                .remedy = "slipway import " + image.manifest.digest.str() + " NAME"}));
    }
    for (const image::Reference& name : names) fmt::print(stderr, "imported {}\n", name.familiar());
    fmt::print("{}\n", image.manifest.digest.str());
    return 0;
  }

 private:
  bool is_named(store::Store& store) const {
    const auto name = image::Reference::try_parse(source_);
    return name && !is_file(source_) && store.tags().get(*name);
  }

  image::Image open_source(store::Store& store, registry::Registries& registries) const {
    const image::Platform platform = platform_.value();
    if (std::string_view suite = source_; consume_prefix(suite, "bootstrap:")) {
      if (!platform.accepts(image::Platform::host())) {
        throw Error(Fault::Input, "a base can be bootstrapped only for " + image::Platform::host().str());
      }
      const auto log = [](std::string_view text) {
        for (const std::string& line : split(trim(text), '\n')) fmt::print(stderr, "{}\n", printable(line));
      };
      return importer::fetch_or_bootstrap(store, site::Settings::load(), std::string(suite), std::nullopt,
                                          log);
    }
    if (image::has_transport(source_)) return store::require_local_image(store, source_, platform);
    std::error_code ignored;
    if (source_ == "-" || fs::exists(source_, ignored) || !image::Reference::try_parse(source_)) {
      return store::open_path(store, source_, platform);
    }
    importer::ImageFinder finder(store, registries);
    if (auto image = finder.find_local(source_, platform)) return std::move(*image);
    if (!looks_like_archive(source_)) return finder.from_registry(image::Reference::parse(source_), platform);
    throw Error(Fault::Input, quote(source_) + " is neither a file nor an image of the store")
        .remedy("check the path; slipway images lists the store's images");
  }

  std::string source_;
  std::string name_;
  std::vector<std::string> tags_;
  PlatformFlag platform_;
};

}  // namespace

std::unique_ptr<Command> make_import_command() { return std::make_unique<ImportCommand>(); }

}  // namespace slipway::cli

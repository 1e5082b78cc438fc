// `slipway images`: lists the tagged images in the store, Slipway's local directory of images.
// make_images_command() is declared in cli/commands.hpp.

#include "store/images.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <string_view>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/commands.hpp"
#include "cli/diagnostics.hpp"
#include "cli/format_flag.hpp"
#include "store/store.hpp"

namespace slipway::cli {
namespace {

// The table abbreviates the manifest's digest to this many digits, as Docker abbreviates an image ID.
constexpr size_t kTableIdSize = 12;

struct TaggedImage {
  image::Reference name;
  image::Image image;
};

// A damaged image is skipped with a warning, so that the other images are still listed.
std::vector<TaggedImage> load_tagged_images(store::Store& store) {
  std::vector<TaggedImage> images;
  for (const store::Tag& tag : store.tags().list()) {
    try {
      images.push_back(
          {tag.name, store::require_local_image(store, tag.name.str(), image::Platform::host())});
    } catch (const Error& error) {
      print_warning({.message = fmt::format("{} is damaged: {}", tag.name.familiar(), error.what()),
                     .remedy = "build or import the image again, or remove it with slipway rm"});
    }
  }
  return images;
}

// Shortens "2025-04-01T12:00:00Z" to "2025-04-01 12:00". The text comes from the image, so it is untrusted.
std::string creation_time_cell(const std::string& timestamp) {
  constexpr size_t kSizeWithoutSeconds = std::string_view("YYYY-MM-DDTHH:MM").size();
  return printable(replace_all(timestamp.substr(0, kSizeWithoutSeconds), "T", " "));
}

// The completion scripts take the image names from the first column of this table.
void print_images_table(const std::vector<TaggedImage>& images) {
  constexpr const char* kRowFormat = "{:{}}  {:12}  {:16}  {:>6}  {:>8}\n";

  size_t name_width = std::string_view("NAME").size();
  for (const TaggedImage& tagged : images) name_width = std::max(name_width, tagged.name.familiar().size());

  fmt::print(kRowFormat, "NAME", name_width, "ID", "CREATED", "LAYERS", "SIZE");
  for (const auto& [name, image] : images) {
    const std::string id = image.manifest.digest.hex().substr(0, kTableIdSize);
    fmt::print(kRowFormat, name.familiar(), name_width, id, creation_time_cell(image.config.created),
               image.layers.size(), format_size(image.layer_bytes()));
  }
}

void print_images_json(const std::vector<TaggedImage>& images) {
  Json objects = Json::array();
  for (const auto& [name, image] : images) {
    objects.push_back({{"name", name.familiar()},
                       {"reference", name.str()},
                       {"digest", image.manifest.digest.str()},
                       {"config_digest", image.config_blob.digest.str()},
                       {"platform", image.config.platform.str()},
                       {"created", image.config.created},
                       {"layers", image.layers.size()},
                       {"size", image.layer_bytes()}});
  }
  fmt::print("{}\n", dump_json({{"schema", 1}, {"images", objects}}));
}

class ImagesCommand final : public Command {
 public:
  Description describe() const override {
    return {.name = "images",
            .summary = "List the tagged images in the store",
            .example = "slipway images --format json"};
  }

  void declare(Arguments& arguments) override { format_.declare(arguments); }

  int run() override {
    store::Store store(store::default_store_path());
    const std::vector<TaggedImage> images = load_tagged_images(store);

    if (format_.value() == OutputFormat::Json) {
      print_images_json(images);
    } else {
      print_images_table(images);
    }
    return 0;
  }

 private:
  FormatFlag format_;
};

}  // namespace

std::unique_ptr<Command> make_images_command() { return std::make_unique<ImagesCommand>(); }

}  // namespace slipway::cli

#include "store/images.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/messages.hpp"
#include "store/store.hpp"

namespace slipway::cli {
namespace {

struct Row {
  image::Reference name;
  image::Image image;

  uint64_t size() const {
    uint64_t total = 0;
    for (const image::Descriptor& layer : image.layers) total += layer.size;
    return total;
  }
};

// One damaged image does not hide the others.
std::vector<Row> list_images(store::Store& store) {
  std::vector<Row> rows;
  for (const store::Tag& tag : store.tags().list()) {
    try {
      rows.push_back({tag.name, store::require_local_image(store, tag.name.str(), image::Platform::host())});
    } catch (const Error& error) {
      fmt::print(
          stderr, "{}",
          render(Warning{.message = fmt::format("{} is damaged: {}", tag.name.familiar(), error.what()),
                         .remedy = "build or import it again, or remove it with slipway rm"}));
    }
  }
  return rows;
}

void print_table(const std::vector<Row>& rows) {
  size_t width = 4;
  for (const Row& row : rows) width = std::max(width, row.name.familiar().size());
  const auto print = [&](std::string_view name, std::string_view id, std::string_view created,
                         std::string_view layers, std::string_view size) {
    fmt::print("{:{}}  {:12}  {:16}  {:>6}  {:>8}\n", name, width, id, created, layers, size);
  };
  print("NAME", "ID", "CREATED", "LAYERS", "SIZE");
  for (const Row& row : rows) {
    print(row.name.familiar(), row.image.manifest.digest.hex().substr(0, 12),
          printable(replace_all(row.image.config.created.substr(0, 16), "T", " ")),
          std::to_string(row.image.layers.size()), format_size(row.size()));
  }
}

void print_json(const std::vector<Row>& rows) {
  Json images = Json::array();
  for (const Row& row : rows) {
    images.push_back({{"name", row.name.familiar()},
                      {"reference", row.name.str()},
                      {"digest", row.image.manifest.digest.str()},
                      {"config_digest", row.image.config_blob.digest.str()},
                      {"platform", row.image.config.platform.str()},
                      {"created", row.image.config.created},
                      {"layers", row.image.layers.size()},
                      {"size", row.size()}});
  }
  fmt::print("{}\n", dump_json({{"schema", 1}, {"images", images}}));
}

class ImagesCommand final : public Command {
 public:
  Description describe() const override {
    return {"images", "List the named images of the store", "slipway images --format json"};
  }

  void declare(Arguments& arguments) override {
    arguments.choice("--format", {"text", "json"}, format_, "How to print the list");
  }

  int run() override {
    store::Store store(store::default_store_path());
    (format_ == "json" ? print_json : print_table)(list_images(store));
    return 0;
  }

 private:
  std::string format_ = "text";
};

}  // namespace

std::unique_ptr<Command> make_images_command() { return std::make_unique<ImagesCommand>(); }

}  // namespace slipway::cli

#pragma once

#include <mutex>
#include <optional>

#include "audit/file_facts.hpp"
#include "image/image.hpp"
#include "image/tree.hpp"

namespace slipway::audit {

struct Layer {
  image::NodePtr diff;
  std::string step;   // what made it, with credentials hidden
  uint64_t size = 0;  // as it is pushed; 0 if that is not known
  Digest digest;      // of that blob
};

// A file tree with what is known of its files. A node's `content` is a key to its facts, and perhaps no hash
// of it.
struct Inventory {
  image::NodePtr root;
  std::vector<Layer> layers;            // none for a directory
  std::optional<image::Config> config;  // of an image
  fs::path directory;                   // where it lies, if it is a directory
  std::map<Digest, std::unique_ptr<FileFacts>> facts;
  std::vector<std::string> unread;  // paths that could not be opened
  bool is_recut = false;            // `layers` are the steps', and only what they end as ships
  bool is_site = false;             // the directory itself holds Python packages

  // Whether it is a whole system, rather than a directory that is used on this host.
  bool is_system() const;
  // The site-packages or dist-packages that holds a path, if one does.
  std::optional<RootPath> site_of(const RootPath& path) const;
  // Following links; null if absent.
  image::NodePtr find(const RootPath& path) const;
  RootPath resolve(const RootPath& path) const;
  const FileFacts* facts_of(const image::Node& node) const;
  // Of a file that FileFacts keeps the text of; else empty.
  std::string_view text_of(const RootPath& path) const;
  // A search path of the image's environment.
  std::vector<std::string> variable(const std::string& name) const;
};

enum class Hashing { Skip, Files };

// Each reads every file at most once, on all cores, and writes nothing but a temporary copy of one binary a
// thread.
Inventory take_inventory(const fs::path& directory, Hashing hashing);
Inventory take_inventory(const image::Image& image, Hashing hashing);
// For layers whose files are at hand.
Inventory take_inventory(std::vector<Layer> layers, image::Config config,
                         const std::function<Fd(const image::FileInfo&)>& open);

// With only the files that tell of packages read.
Inventory take_package_inventory(image::NodePtr tree, const std::function<Fd(const image::FileInfo&)>& open);

// The commands of the history entries that have a layer.
std::vector<std::string> steps_of(const image::Config& config);

}  // namespace slipway::audit

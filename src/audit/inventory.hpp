#pragma once

// An Inventory is the input of an audit: the file tree of an image or a directory, and the facts that were
// extracted from its files. Apart from a few scripts, the audited files are read only to take the inventory.
// The take_inventory() functions are implemented in scan/.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "audit/file_facts.hpp"
#include "image/image.hpp"
#include "image/tree.hpp"

namespace slipway::audit {

struct Layer {
  // The files that the layer adds, changes or deletes.
  image::NodePtr diff;
  std::string step;   // the command that created the layer, with credentials redacted
  uint64_t size = 0;  // of the layer's blob, as pushed; 0 if unknown
  Digest digest;      // of the blob
};

// The key is the `info.content` of a regular file's node. That digest identifies the file within one
// inventory, but is a hash of the file's bytes only under Hashing::Files.
using FactsByKey = std::map<Digest, std::shared_ptr<const FileFacts>>;

struct Inventory {
  image::NodePtr root;                  // for an image, the result of applying all layers
  std::vector<Layer> layers;            // empty for a directory
  std::optional<image::Config> config;  // unset for a directory
  fs::path directory;                   // the directory's path on the host; empty for an image
  FactsByKey facts;
  // Opens a regular file of `root` again. Unset if the files were streamed. `path` contains no symlink.
  std::function<Fd(const RootPath& path, const image::Node& file)> reopen;
  // For unpacked layers: the hash of each file's bytes, by the file's key in `facts`.
  // A file that is missing here has the hash itself as its key.
  std::shared_ptr<const std::map<Digest, Digest>> contents;
  Digest manifest_digest;                     // set if an exported image was read
  std::vector<std::string> unreadable_paths;  // files and directories that could not be opened

  // True if the exporter regroups the files into other layers, as under --layers packages.
  // `layers` then holds the diffs of the build steps, and only the final state of their files goes into the
  // image.
  bool is_regrouped_on_export = false;
  // True if the audited directory is itself a site-packages directory.
  bool root_is_site_packages = false;

  // True for an image or a root file system. False for a directory that is used on the host, such as a
  // virtual environment.
  bool is_system() const;

  // The site-packages or dist-packages directory that contains `path`, if there is one.
  std::optional<RootPath> site_packages_of(const RootPath& path) const;
  // Like site_packages_of(), but the result may also be `path` itself.
  std::optional<RootPath> site_at_or_above(const RootPath& path) const;

  // Resolves all symlinks within the tree. A symlink loop gives a path that does not exist.
  RootPath resolve(const RootPath& path) const;
  // Follows symlinks. Null if the path does not exist.
  image::NodePtr find(const RootPath& path) const;

  // The hash of a regular file's bytes. Not for an inventory that was taken with Hashing::Skip.
  Digest content_of(const image::Node& file) const;
  // Null unless the node is a regular file that is of interest to a rule.
  const FileFacts* facts_of(const image::Node& node) const;
  // The text of a metadata file (see is_metadata_file). Empty for any other path.
  std::string_view text_of(const RootPath& path) const;

  // A Python file, a shell script or a .pth file. Follows symlinks. Empty if there is no such script.
  // May read the file each time.
  Script read_script_at(const RootPath& path) const;

  // An environment variable of the image. Empty if the variable is unset.
  std::string variable(const std::string& name) const;
  // An environment variable of the image, split at colons. An unset PATH has its default value.
  std::vector<std::string> split_variable(const std::string& name) const;
};

// Comparing two inventories needs the hash of every file. An audit does not, and is faster without hashing.
enum class Hashing { Skip, Files };

// Opens a regular file of a tree for reading. Must be thread-safe.
using OpenFile = std::function<Fd(const image::FileInfo&)>;

// Keeps the facts about files from one audit to the next. Must be thread-safe.
// A key is the hash of a file's bytes, followed by a hash of the way in which the file is examined.
class FactsCache {
 public:
  virtual ~FactsCache() = default;

  // Returns the result of encode_facts() for each key that the cache has.
  virtual std::vector<std::optional<std::string>> find_all(const std::vector<std::string>& keys) = 0;
  virtual void save_all(const std::map<std::string, std::string>& facts_by_key) = 0;
};

// These functions examine each file at most once, on several threads.
// They write nothing, except for a temporary copy of one binary per thread while a layer is streamed.
Inventory take_inventory(const fs::path& directory, Hashing hashing);
// Layers that `known` has too are not read again. `known` must have been taken with Hashing::Files.
Inventory take_inventory(const image::Image& image, Hashing hashing, const Inventory* known = nullptr);
// For layers that are already unpacked, as in the store (Slipway's local directory of images
// and cached steps). The inventory keeps a copy of `open`.
Inventory take_inventory(std::vector<Layer> layers, image::Config config, const OpenFile& open,
                         FactsCache& cache);

// The image that consists of the first `layer_count` layers of `inventory`, and has this config.
Inventory lower_layers_of(const Inventory& inventory, size_t layer_count, image::Config config);

// Examines only metadata files, which is enough to tell which package owns each file.
Inventory take_package_inventory(image::NodePtr tree, const OpenFile& open);

// The commands of the history entries that created a layer, with credentials redacted.
std::vector<std::string> steps_of(const image::Config& config);

}  // namespace slipway::audit

#pragma once

// Helpers for taking an inventory: an audit's list of files, with the facts that the audit's rules need about
// each file (audit/inventory.hpp). Three files use these helpers, one for each kind of input:
//   directory.cpp        a directory of the host
//   image_layers.cpp     an image's compressed layers, which can only be streamed
//   unpacked_trees.cpp   trees whose files can be opened one by one, as during a build

#include <functional>
#include <string>
#include <vector>

#include "audit/inventory.hpp"

namespace slipway::audit {

struct FileToExamine {
  std::string path;  // in the audited tree
  image::FileInfo info;
  Digest facts_key;  // the key of the file's entry in Inventory::facts
};

// Examines the files on all cores, and adds their facts to `inventory`.
// `open` is called only for files whose content is needed, and must be thread-safe.
// In the inventory of a directory, a file that cannot be read is added to `unreadable_paths`.
// In any other inventory, such a file is an error.
void examine_files(std::vector<FileToExamine> files, const std::function<Fd(const FileToExamine&)>& open,
                   Inventory& inventory);

// The tree that results from applying the layers in order.
image::NodePtr apply_layers(const std::vector<Layer>& layers);

}  // namespace slipway::audit

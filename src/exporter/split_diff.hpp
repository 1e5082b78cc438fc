#pragma once

// Splits a diff into several smaller diffs, called parts, each of which can become a layer.
// A diff is a file tree that holds the changes of one build step or one layer (image/tree.hpp).
//
// Applying all parts, in any order, gives the same tree as applying the original diff.
// The diff must not contain an opaque directory (one that hides the contents of lower layers), because each
// part's copy of that directory would hide the files of the other parts. A build step's diff never has one.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "image/tree.hpp"

namespace slipway::exporter {

struct DiffPart {
  // Describes the part in the image's history. May be empty.
  std::string name;
  image::NodePtr diff;
};

// A leaf is a node without children: a file, a deletion or an empty directory.
// The leaves are visited depth-first, with names sorted. Paths are absolute.
using LeafVisitor = std::function<void(const std::string& path, const image::Node& leaf)>;
void for_each_leaf(const image::NodePtr& diff, const LeafVisitor& visit);

// Returns the index of the part that a leaf belongs in.
using PartChooser = std::function<size_t(const std::string& path, const image::Node& leaf)>;

// Distributes the leaves over parts. Each part also gets the ancestor directories of its leaves.
// The result is indexed by the values of `choose_part`. An index that was skipped gets an empty diff.
//
// `choose_part` is called in the order of for_each_leaf(). For a hard-linked file, it is called only for the
// first path, and the other paths go into the same part.
std::vector<image::NodePtr> split_diff(const image::NodePtr& diff, const PartChooser& choose_part);

// Whether a tar archive of `tar_size` bytes gives a layer of at most `max_layer_size`, with any compression.
bool fits_in_layer(uint64_t tar_size, uint64_t max_layer_size);

// Splits a diff into runs of consecutive leaves, such that each run fits in a layer.
// A file is never split. A file that is too large for any layer gets a part to itself.
std::vector<DiffPart> split_by_size(const DiffPart& original, uint64_t max_layer_size);

}  // namespace slipway::exporter

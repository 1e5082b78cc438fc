#pragma once

// One diff as several, which give the same tree in any order. It must have no opaque directory, with which
// each part would hide the others; a step's diff has none.

#include <functional>
#include <map>

#include "image/tree.hpp"

namespace slipway::exporter {

struct Part {
  std::string name;  // for the image's history
  image::NodePtr diff;
};

// An entry is what a diff has at the end of a branch: a file, a deletion, or a directory with nothing below
// it.
using EntryVisitor = std::function<void(const std::string& path, const image::Node&)>;
void for_each_entry(const image::NodePtr& diff, const EntryVisitor& visit);

// `choose` is asked for each entry in the order of `for_each_entry`, and gives its part's number. The names
// of a linked file all go where the first does. Each part has the directories above its entries; one may be
// empty.
std::vector<image::NodePtr> cut_diff(
    const image::NodePtr& diff, const std::function<size_t(const std::string&, const image::Node&)>& choose);

// Into runs of entries, each of which is at most `limit` bytes as a layer, compressed or not. A file that is
// larger stands alone.
std::vector<Part> split_by_size(const Part& whole, uint64_t limit);
bool is_within(uint64_t tar_size, uint64_t limit);

}  // namespace slipway::exporter

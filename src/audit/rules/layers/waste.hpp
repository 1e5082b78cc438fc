#pragma once

// Measures the bytes that a layer wastes, for the rules OverwrittenFiles, DeletedFiles, CacheFiles,
// WheelFiles and BuildTools.

#include <cstdint>
#include <string>

#include "audit/rules/rules.hpp"

namespace slipway::audit {

// The size of a file, or of all files below a directory.
uint64_t total_file_size(const image::Node& node);

// Compares a tree before and after a layer, and adds the files that the layer overwrites or deletes to
// `waste`. `after` is null if the layer deletes the node.
void count_hidden_bytes(const image::Node& before, const image::NodePtr& after, LayerWaste& waste);

// Adds a file to `waste` if its path shows a cache, a package archive or a build tool.
void count_unneeded_file(const RootPath& path, uint64_t size, LayerWaste& waste);

// Adds a finding for each kind of waste that is large enough. `layer_label` starts each message.
void report_layer_waste(AuditContext& context, const LayerWaste& waste, const std::string& layer_label);

}  // namespace slipway::audit

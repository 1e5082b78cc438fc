#pragma once

// Reads the files that configure glibc's dynamic loader.

#include <string>
#include <string_view>
#include <vector>

#include "audit/inventory.hpp"

namespace slipway::audit {

// The directories that /etc/ld.so.conf and its included files name, in order.
std::vector<RootPath> read_ld_so_conf(const Inventory& inventory);

// `cache` is the content of an ld.so.cache.
bool cache_lists_library(std::string_view cache, const std::string& name);

}  // namespace slipway::audit

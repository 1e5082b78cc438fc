#pragma once

// Turns the facts about a file into bytes and back, so that a later audit need not read the file.
// The bytes are valid only for the very program that wrote them, and are no format of the store.

#include <memory>
#include <string>
#include <string_view>

#include "audit/file_facts.hpp"

namespace slipway::audit {

// `facts` is null for a file that is of no interest to any rule, and must have no `script`.
std::string encode_facts(const FileFacts* facts);
std::unique_ptr<FileFacts> decode_facts(std::string_view bytes);

}  // namespace slipway::audit

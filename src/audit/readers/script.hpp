#pragma once

// What an audit keeps of a script: a Python file, a shell script, or a .pth file of a site-packages
// directory.

#include <cstdint>
#include <string>
#include <string_view>

#include "audit/python/imports.hpp"
#include "base/units.hpp"

namespace slipway::audit {

// The rest of a larger script is not read. Such a file is generated, and has its imports at the top.
constexpr uint64_t kMaxScriptSize = kMiB;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

struct Script {
  // The whole of a shell script, a .pth file, an editable install's finder, or a file that lists a package's
  // GPUs (see Jit::gpus_file). Of any other script, only the line that starts with "#!".
  std::string text;
  PythonCode python;  // empty for a shell script
};

// Decides by the path, and by the first bytes of the file.
bool may_be_script(std::string_view path, std::string_view start);

Script read_script(std::string_view path, std::string_view text);

}  // namespace slipway::audit

// Recognises compilers and their helpers by their file names.

#include "compiles/tool.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace slipway::compiles {
namespace {

constexpr std::array<std::pair<std::string_view, Tool>, 31> kToolNames{{
    {"gcc", Tool::Gcc},
    {"g++", Tool::Gcc},
    {"cc", Tool::Gcc},
    {"c++", Tool::Gcc},
    {"clang", Tool::Clang},
    {"clang++", Tool::Clang},
    {"nvcc", Tool::Nvcc},
    {"rustc", Tool::Rustc},
    {"cc1", Tool::Cc1},
    {"cc1plus", Tool::Cc1},
    {"cudafe++", Tool::Cudafe},
    {"cicc", Tool::Cicc},
    {"ptxas", Tool::Ptxas},
    {"as", Tool::Helper},
    {"collect2", Tool::Helper},
    {"ld", Tool::Helper},
    {"ld.bfd", Tool::Helper},
    {"ld.gold", Tool::Helper},
    {"ld.lld", Tool::Helper},
    {"lld", Tool::Helper},
    {"mold", Tool::Helper},
    {"objcopy", Tool::Helper},
    {"strip", Tool::Helper},
    {"fatbinary", Tool::Helper},
    {"nvlink", Tool::Helper},
    {"clang-offload-bundler", Tool::Helper},
    {"clang-offload-packager", Tool::Helper},
    {"clang-linker-wrapper", Tool::Helper},
    {"sh", Tool::Shell},
    {"dash", Tool::Shell},
    {"bash", Tool::Shell},
}};

// Turns "gcc-12" and "clang-19.1" into "gcc" and "clang".
std::string_view without_version(std::string_view name) {
  const size_t dash = name.find_last_not_of("0123456789.");
  if (dash == std::string_view::npos || name[dash] != '-') return name;
  return name.substr(0, dash);
}

// A name may start with a target triplet, as "x86_64-linux-gnu-gcc" does.
bool is_name_of(std::string_view name, std::string_view tool_name) {
  if (!name.ends_with(tool_name)) return false;
  name.remove_suffix(tool_name.size());
  return name.empty() || name.ends_with('-');
}

}  // namespace

Tool tool_at(std::string_view path) {
  const std::string_view name = without_version(path.substr(path.rfind('/') + 1));
  const auto known =
      std::ranges::find_if(kToolNames, [&](const auto& entry) { return is_name_of(name, entry.first); });
  if (known == kToolNames.end()) return Tool::Unknown;
  return known->second;
}

bool has_cached_calls(Tool tool) {
  return tool != Tool::Unknown && tool != Tool::Helper && tool != Tool::Shell;
}

}  // namespace slipway::compiles

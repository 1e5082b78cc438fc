// Lists the environment variables that compilers read. In the lists, "*" at an end stands for any text.

#include "compiles/variables.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <functional>
#include <span>

#include "base/kit_names.hpp"
#include "base/text.hpp"

namespace slipway::compiles {
namespace {

using NamePatterns = std::span<const char* const>;

// The dynamic loader and the C library read most of these.
constexpr const char* kReadByAllTools[] = {"LD_*",    "LANG",       "LANGUAGE", "LC_*",
                                           "LOCPATH", "GCONV_PATH", "TZ",       "SOURCE_DATE_EPOCH"};

// nvcc and rustc start these tools too. The prefixes DEB, DPKG and RPM are for the distributions' patches.
constexpr const char* kReadByGccOrClang[] = {"PWD",
                                             "CPATH",
                                             "*_INCLUDE_PATH",
                                             "COMPILER_PATH",
                                             "LIBRARY_PATH",
                                             "LPATH",
                                             "GCC_*",
                                             "G++_ROOT",
                                             "BINUTILS_ROOT",
                                             "COLLECT_*",
                                             "DEPENDENCIES_OUTPUT",
                                             "SUNPRO_DEPENDENCIES",
                                             "BUILD_PATH_PREFIX_MAP",
                                             "DEB_BUILD_*",
                                             "DPKG_*",
                                             "RPM_*",
                                             "GNUTARGET",
                                             "LDEMULATION",
                                             "CCC_*",
                                             "CC_PRINT_*",
                                             "CC_LOG_*",
                                             "CLANG_*",
                                             "LLVM_*",
                                             "LLD_*",
                                             "SDKROOT",
                                             "RC_DEBUG_*",
                                             "FORCE_CLANG_*",
                                             "AS_SECURE_LOG_FILE",
                                             "HIP_PATH",
                                             "HIP_DEVICE_LIB_PATH",
                                             "DEVICE_LIB_PATH",
                                             "ROCM_PATH",
                                             "AMD_*",
                                             "OFFLOAD_BUNDLER_*",
                                             "COMPRESSED_BUNDLE_*"};

constexpr const char* kReadByCudaPhases[] = {"EDG_*",     "USR_INCLUDE", "NOCOLOR", "NVVM*",
                                             "LIBNVVM_*", "NV_NVVM_*",   "CICC_*",  "LLVM_*",
                                             "PTXAS_*",   "__CUDA*",     "__NV*"};

// nvcc turns these into arguments of its phases, and starts the phases through a shell.
constexpr const char* kReadByNvcc[] = {"NVCC_*",    "CUDAFE_FLAGS", "LLVM*_FLAGS", "NV*_FLAGS",
                                       "OCG_FLAGS", "OPENCC_FLAGS", "INCLUDES",    "SYSTEM_INCLUDES",
                                       "LIBRARIES", "TOP",          "_TARGET_*",   "compiler-bindir",
                                       "BASH_ENV",  "BASH_FUNC_*"};

// rustup, which may stand in for rustc, finds its toolchains through HOME.
constexpr const char* kReadByRustc[] = {"RUST*", "HOME"};

constexpr const char* kPassingVariables[] = {"_",
                                             "SHLVL",
                                             "OLDPWD",
                                             "HOSTNAME",
                                             "MAKEFLAGS",
                                             "MFLAGS",
                                             "MAKELEVEL",
                                             "CARGO_MAKEFLAGS",
                                             "MAX_JOBS",
                                             "NUM_JOBS",
                                             "CARGO_BUILD_JOBS",
                                             kit_names::kJobsVariable,
                                             "PIP_BUILD_TRACKER",
                                             "SSH_AUTH_SOCK",
                                             "*_proxy",
                                             "*_PROXY"};

bool matches_any(const std::string& name, NamePatterns patterns) {
  return std::ranges::any_of(patterns,
                             [&](const char* pattern) { return ::fnmatch(pattern, name.c_str(), 0) == 0; });
}

bool is_read_by(Tool tool, const std::string& name) {
  if (matches_any(name, kReadByAllTools)) return true;
  switch (tool) {
    case Tool::Cudafe:
    case Tool::Cicc:
    case Tool::Ptxas: return matches_any(name, kReadByCudaPhases);
    case Tool::Nvcc:
      return matches_any(name, kReadByNvcc) || matches_any(name, kReadByCudaPhases) ||
             matches_any(name, kReadByGccOrClang);
    case Tool::Rustc: return matches_any(name, kReadByRustc) || matches_any(name, kReadByGccOrClang);
    default: return matches_any(name, kReadByGccOrClang);
  }
}

std::vector<std::string> sorted_entries(const Command& command,
                                        const std::function<bool(const std::string&)>& is_wanted) {
  std::vector<std::string> entries;
  for (const std::string& entry : command.env) {
    if (is_wanted(cut(entry, '=').before)) entries.push_back(entry);
  }
  std::ranges::sort(entries);
  return entries;
}

}  // namespace

std::vector<std::string> variables_of_tool(const Command& command) {
  return sorted_entries(command, [&](const std::string& name) { return is_read_by(command.tool, name); });
}

std::vector<std::string> all_lasting_variables(const Command& command) {
  return sorted_entries(command,
                        [](const std::string& name) { return !matches_any(name, kPassingVariables); });
}

}  // namespace slipway::compiles

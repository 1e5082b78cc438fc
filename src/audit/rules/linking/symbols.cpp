// Checks that the symbols that a binary imports would be defined when the binary is loaded. The "inventory"
// is the set of files in the audited image or directory.
//
// A symbol that no object of a process defines is not always an error. The symbol may come from a library of
// the host, or from the program that opens the binary with dlopen(). So each such symbol is classified:
//
//   - The host or the Python interpreter may define the symbol. Nothing is reported.
//   - Another copy of a loaded library defines the symbol. That copy is reported as shadowed.
//   - Some other binary of the inventory defines the symbol. That gives a warning, unless the other binary is
//     likely to be loaded first.
//   - Nothing in the inventory defines the symbol. That gives an error.

#include "audit/rules/linking/symbols.hpp"

#include <dlfcn.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "audit/rules/linking/undefined_symbols.hpp"

namespace slipway::audit {
namespace {

bool exports_symbol(const Binary& binary, uint64_t hash) {
  return std::ranges::binary_search(binary.dynamic->export_hashes, hash);
}

// Whether `process` supplies the symbol. A versioned symbol names its library. If that library is not in the
// inventory, the host supplies the library, and is trusted to define the symbol.
bool is_resolved(const ImportedSymbol& symbol, const Process& process) {
  const uint64_t hash = symbol_hash(symbol.name);
  if (!symbol.library.empty()) {
    const auto entry = process.libraries.find(symbol.library);
    if (entry != process.libraries.end()) {
      const Binary* library = entry->second;
      if (library == nullptr || exports_symbol(*library, hash)) return true;
    }
  }
  return std::ranges::any_of(
      process.objects, [&](const LoadedObject& object) { return exports_symbol(*object.binary, hash); });
}

// Symbols of the Python interpreter, the C++ runtime and NVIDIA's driver, which the inventory may not hold.
bool is_runtime_symbol(const std::string& symbol) {
  static const RE2 pattern(
      R"(_?Py.*)"                                                         // Python's C API
      R"(|_Z(?:T[VIST])?N?K?(?:St|10__cxxabiv1|9__gnu_cxx|S[abdios]).*)"  // std, __cxxabiv1 and __gnu_cxx
      R"(|_Z(?:n[wa]|d[la]).*)"                                           // operators new and delete
      R"(|__(?:cxa|gxx)_.*|_Unwind_.*)"                                   // the C++ ABI and exceptions
      R"(|(?:cu|nvml)[A-Z].*)");                                          // the CUDA driver and NVML
  return RE2::FullMatch(symbol, pattern);
}

// A library that was not found in the inventory could define any symbol.
// The libraries in the pattern are exceptions: their symbols are versioned, or match is_runtime_symbol().
bool needs_library_with_unknown_symbols(const Process& process) {
  static const RE2 has_recognizable_symbols(
      R"((?:lib(?:c|m|dl|rt|util|pthread|stdc\+\+|gcc_s|gomp|cuda|nvidia-ml|python3[\d.]*)\.so|ld-linux).*)");
  for (const auto& [name, library] : process.libraries) {
    if (library == nullptr && !RE2::FullMatch(name, has_recognizable_symbols)) return true;
  }
  return false;
}

// Only the host's own libraries are opened here, and never an audited file.
bool is_defined_by_host_libc(const std::string& symbol) {
  static const std::array handles{::dlopen("libc.so.6", RTLD_LAZY), ::dlopen("libm.so.6", RTLD_LAZY),
                                  ::dlopen("libdl.so.2", RTLD_LAZY), ::dlopen("libpthread.so.0", RTLD_LAZY)};
  for (void* handle : handles) {
    if (handle != nullptr && ::dlsym(handle, symbol.c_str()) != nullptr) return true;
  }
  return false;
}

LinkProblem unlinked_library_problem(const std::string& symbol) {
  return {
      .rule = "UndefinedSymbol",
      .severity = Severity::Warning,
      .message = "needs " + demangle(symbol) + ", which only a library that it does not link defines",
      .remedy = "link the binary to that library, unless the binary's users load the library first",
  };
}

}  // namespace

SymbolChecker::SymbolChecker(const AuditContext& context, const Loader& loader)
    : context_(context), loader_(loader) {
  for (const Binary& binary : loader.binaries()) {
    const std::vector<uint64_t>& hashes = binary.dynamic->export_hashes;
    inventory_exports_.insert(inventory_exports_.end(), hashes.begin(), hashes.end());
  }
  std::ranges::sort(inventory_exports_);
}

std::optional<LinkProblem> SymbolChecker::check(const Binary& binary, const Process& process) const {
  const bool host_may_define_anything = needs_library_with_unknown_symbols(process);
  std::vector<std::string> undefined_symbols;
  std::string symbol_of_unlinked_library;  // only the first is reported

  for (const ImportedSymbol& imported : binary.dynamic->imports) {
    if (is_resolved(imported, process)) continue;
    const std::string& symbol = imported.name;
    const bool may_come_from_host =
        !is_torch_symbol(symbol) && (host_may_define_anything || is_runtime_symbol(symbol));
    if (may_come_from_host) continue;

    const bool is_defined_in_inventory = std::ranges::binary_search(inventory_exports_, symbol_hash(symbol));
    if (!is_defined_in_inventory) {
      if (is_certainly_undefined(symbol, binary)) undefined_symbols.push_back(symbol);
      continue;
    }

    std::optional<LinkProblem> shadowing = find_shadowing(symbol, process);
    if (shadowing) return shadowing;
    if (symbol_of_unlinked_library.empty() && !may_be_loaded_beforehand(symbol, binary)) {
      symbol_of_unlinked_library = symbol;
    }
  }

  if (!undefined_symbols.empty()) return explain_undefined_symbols(undefined_symbols, binary, process);
  if (!symbol_of_unlinked_library.empty()) return unlinked_library_problem(symbol_of_unlinked_library);
  return std::nullopt;
}

// Looks for a loaded library of which another copy defines the symbol.
std::optional<LinkProblem> SymbolChecker::find_shadowing(const std::string& symbol,
                                                         const Process& process) const {
  const uint64_t hash = symbol_hash(symbol);
  const auto defines_symbol = [&](const Binary* copy) { return exports_symbol(*copy, hash); };
  for (const auto& [library, loaded] : process.libraries) {
    if (loaded == nullptr) continue;
    const Binary* shadowed = find_shadowed_copy(loader_, library, defines_symbol);
    if (shadowed != nullptr) return shadowed_library_problem(library, demangle(symbol), *loaded, *shadowed);
  }
  return std::nullopt;
}

// Whether a file that defines the symbol is plausibly in the process before `binary` is opened.
bool SymbolChecker::may_be_loaded_beforehand(const std::string& symbol, const Binary& binary) const {
  if (is_trusted_os_binary(binary) || is_torch_symbol(symbol)) return true;

  const Packages& packages = context_.packages;
  const uint64_t hash = symbol_hash(symbol);
  for (const Binary& definer : loader_.binaries()) {
    if (!exports_symbol(definer, hash)) continue;
    const std::string& soname = definer.dynamic->soname;
    const bool is_c_library = soname.starts_with("libc.so") || soname.starts_with("libm.so");
    if (definer.dynamic->is_program || is_c_library) return true;
    if (packages.is_owned_by_os_package(definer.path)) return true;
    if (packages.name_for(definer.path) == packages.name_for(binary.path)) return true;
  }
  return false;
}

// For a symbol that nothing in the inventory defines: whether that is sure to be a fault of the binary.
bool SymbolChecker::is_certainly_undefined(const std::string& symbol, const Binary& binary) const {
  // An inventory without a C library uses the host's C library, whose symbols may be imported
  // with no version.
  if (!has_binary_named("libc.so.6") && is_defined_by_host_libc(symbol)) return false;

  // If torch is not in the inventory, the torch that the binary will run with is unknown.
  if (is_torch_symbol(symbol)) {
    return has_binary_named("libc10.so") || has_binary_named("libtorch_cpu.so") ||
           has_binary_named("libtorch.so");
  }
  if (is_trusted_os_binary(binary)) return false;
  if (context_.inventory.is_system()) return true;

  // In a directory on the host, a plain C symbol of a binary without versioned imports gets the benefit of
  // the doubt, since one of the host's libraries may define the symbol.
  const bool is_cxx_symbol = symbol.starts_with("_Z");
  return is_cxx_symbol || !binary.dynamic->needed_versions.empty();
}

// A binary from a Debian or RPM package is trusted to get its symbols from whatever loads the binary.
// A Python module is not trusted in this way.
bool SymbolChecker::is_trusted_os_binary(const Binary& binary) const {
  return !binary.dynamic->is_python_module && context_.packages.is_owned_by_os_package(binary.path);
}

bool SymbolChecker::has_binary_named(const std::string& name) const {
  return !loader_.binaries_named(name).empty();
}

}  // namespace slipway::audit

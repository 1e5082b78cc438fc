// Guesses from the names of a binary's undefined symbols why they are undefined, and words the explanation.
//
// Two causes of undefined symbols are common in machine-learning images:
//
//   - libstdc++ has two ABIs for std::string, and the macro _GLIBCXX_USE_CXX11_ABI selects between them.
//     A function that takes a string has a different symbol in each ABI. So a caller and a library that were
//     compiled with different values do not link.
//   - torch's C++ API changes between releases, so an extension needs the torch that it was compiled against.

#include "audit/rules/linking/undefined_symbols.hpp"

#include <cxxabi.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <cstdlib>
#include <memory>

#include "base/text.hpp"

namespace slipway::audit {
namespace {

// Symbols are untrusted. This limit bounds the demangler's input, and the demangled name in a message.
constexpr size_t kMaxSymbolLength = 1000;

// The std::string ABIs that some libraries export symbols for.
struct StringAbis {
  bool cxx11 = false;
  bool pre_cxx11 = false;
};

// libstdc++ is left out, because it always exports both ABIs.
StringAbis string_abis_of_other_objects(const Binary& binary, const Process& process) {
  StringAbis abis;
  for (const LoadedObject& object : process.objects) {
    const DynamicInfo& dynamic = *object.binary->dynamic;
    if (object.binary == &binary || dynamic.soname.starts_with("libstdc++")) continue;
    if (dynamic.exports_cxx11_strings) abis.cxx11 = true;
    if (dynamic.exports_pre_cxx11_strings) abis.pre_cxx11 = true;
  }
  return abis;
}

bool uses_cxx11_abi(const std::string& symbol) { return symbol.find("cxx11") != std::string::npos; }

bool has_other_string_abi(const std::string& symbol, const StringAbis& library_abis) {
  if (uses_cxx11_abi(symbol)) return library_abis.pre_cxx11 && !library_abis.cxx11;
  // The C++11 string would demangle as std::__cxx11::string.
  return library_abis.cxx11 && demangle(symbol).find("std::string") != std::string::npos;
}

std::string undefined_symbols_message(const std::string& example_symbol, size_t symbol_count) {
  std::string message = "needs " + demangle(example_symbol);
  if (symbol_count > 1) message += fmt::format(" and {} more symbols", symbol_count - 1);
  return message + ", which nothing defines";
}

LinkProblem string_abi_problem(const std::string& symbol, size_t symbol_count) {
  const int binary_abi = uses_cxx11_abi(symbol) ? 1 : 0;
  const int library_abi = 1 - binary_abi;
  return {
      .rule = "CxxAbiMismatch",
      .message =
          fmt::format("{}: it was likely compiled with _GLIBCXX_USE_CXX11_ABI={}, and its library with {}",
                      undefined_symbols_message(symbol, symbol_count), binary_abi, library_abi),
      .remedy =
          "compile the binary and its library for the same C++ string ABI; "
          "torch.compiled_with_cxx11_abi() gives torch's ABI",
  };
}

LinkProblem torch_abi_problem(const std::string& symbol, size_t symbol_count) {
  return {
      .rule = "TorchAbiMismatch",
      .message =
          undefined_symbols_message(symbol, symbol_count) + ": it was likely compiled against another torch",
      .remedy = "compile the binary against the installed torch, or install the torch that it was built for",
  };
}

}  // namespace

std::string demangle(const std::string& symbol) {
  std::string name = symbol;
  if (symbol.starts_with("_Z") && symbol.size() < kMaxSymbolLength) {
    const std::unique_ptr<char, void (*)(void*)> demangled(
        abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
    if (demangled) name = std::string_view(demangled.get()).substr(0, kMaxSymbolLength);
  }
  return replace_all(name, "basic_string<char, std::char_traits<char>, std::allocator<char> >", "string");
}

bool is_torch_symbol(const std::string& symbol) {
  // In a mangled name, each namespace follows its length. TV, TI and TS mark vtables and type information.
  static const RE2 pattern(R"(_Z(?:T[VIS])?NK?(?:3c10|2at|5torch|6caffe2).*|(?:aoti_)?torch_.*)");
  return RE2::FullMatch(symbol, pattern);
}

LinkProblem explain_undefined_symbols(const std::vector<std::string>& symbols, const Binary& binary,
                                      const Process& process) {
  const StringAbis library_abis = string_abis_of_other_objects(binary, process);
  for (const std::string& symbol : symbols) {
    if (has_other_string_abi(symbol, library_abis)) return string_abi_problem(symbol, symbols.size());
  }
  for (const std::string& symbol : symbols) {
    if (is_torch_symbol(symbol)) return torch_abi_problem(symbol, symbols.size());
  }
  return {
      .rule = "UndefinedSymbol",
      .message = undefined_symbols_message(symbols.front(), symbols.size()),
      .remedy = "compile the binary against the libraries that are installed",
  };
}

}  // namespace slipway::audit

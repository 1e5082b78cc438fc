// Whether programs and modules can be loaded.
//
// What nothing else loads is loaded as the start of a process. A library is sound if it is sound in any
// process, since some lean on what their users bring along.

#include <cxxabi.h>
#include <dlfcn.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "audit/loader.hpp"
#include "audit/report.hpp"
#include "audit/runtimes.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

std::string demangled(const std::string& name) {
  const std::unique_ptr<char, void (*)(void*)> text(
      name.starts_with("_Z") && name.size() < 1000
          ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr)
          : nullptr,
      std::free);
  return replace_all(text ? std::string(text.get()).substr(0, 1000) : name,
                     "basic_string<char, std::char_traits<char>, std::allocator<char> >", "string");
}

bool is_torch_symbol(const std::string& name) {
  static const RE2 pattern(R"(_Z(?:T[VIS])?NK?(?:3c10|2at|5torch|6caffe2).*|(?:aoti_)?torch_.*)");
  return RE2::FullMatch(name, pattern);
}

// Back ends that packages try, and do without.
bool is_optional_library(const std::string& name) {
  static const RE2 pattern(
      R"(lib(?:mpi\w*|oshmem|open-(?:rte|pal)|pmi\w*|uc[cmpst]|fabric|ibverbs|rdmacm|mlx5|efa|doca\w*|gdrapi|tbb\w*|av(?:codec|device|filter|format|util)|sw(?:resample|scale)|sox|E?GL\w*|OpenCL|X\w+|xcb[\w-]*|xkb[\w-]*|wayland[\w-]*|Qt\w+|tcl[\d.]*|tk[\d.]*|nvinfer\w*|nvonnxparser|ze_loader|sycl|mkl\w*)\.so.*)");
  return RE2::FullMatch(name, pattern);
}

// CuPy has a module for each of these, which it imports only when asked to.
bool is_an_extra_of_cupy(const Binary& binary, const std::string& name) {
  static const RE2 library(R"(lib(?:cutensor\w*|nccl|cudnn|cusparseLt)\.so.*)");
  static const RE2 directory(R"(/cupy(?:x|_backends)?/)");
  return RE2::FullMatch(name, library) && RE2::PartialMatch(binary.path.str(), directory);
}

std::string how_to_install(const std::string& library) {
  static const RE2 of_torch(R"(lib(?:torch(?:_(?:cpu|cuda|hip|python))?|c10(?:_cuda|_hip)?)\.so)");
  return RE2::FullMatch(library, of_torch) ? "install the torch that it was built for"
                                           : "install the package that has it";
}

// A directory that is no system runs on this host's C library, whose symbols it may name with no version.
bool is_in_the_hosts_libc(const std::string& name) {
  static const std::array libraries{::dlopen("libc.so.6", RTLD_LAZY), ::dlopen("libm.so.6", RTLD_LAZY),
                                    ::dlopen("libdl.so.2", RTLD_LAZY),
                                    ::dlopen("libpthread.so.0", RTLD_LAZY)};
  return std::ranges::any_of(
      libraries, [&](void* one) { return one != nullptr && ::dlsym(one, name.c_str()) != nullptr; });
}

bool exports(const Binary& binary, uint64_t symbol) {
  return std::ranges::binary_search(binary.linkage->exports, symbol);
}

struct LinkFault {
  std::string rule;
  std::string subject;  // faults of one package with the same subject are told as one
  std::string message;
  std::string remedy;
  Severity severity = Severity::Error;
};

class Linking {
 public:
  explicit Linking(Audit& audit) : audit_(audit), loader_(audit.inventory) {}

  void check() {
    std::set<std::string> needed;
    for (const Binary& binary : loader_.binaries()) {
      needed.insert(binary.linkage->needed.begin(), binary.linkage->needed.end());
      anywhere_.insert(anywhere_.end(), binary.linkage->exports.begin(), binary.linkage->exports.end());
      machines_[binary.linkage->machine]++;
    }
    std::ranges::sort(anywhere_);
    for (const Binary& binary : loader_.binaries()) {
      if (binary.linkage->is_python_module ||
          (!needed.contains(binary.linkage->soname) && !needed.contains(binary.path.name())))
        start(binary);
    }
    report();
    check_runtimes(audit_, loader_, users_);
  }

 private:
  void start(const Binary& binary) {
    static const RE2 unused(R"(/(?:stubs|\.cache|pkgs|debug|tests?|nsight[^/]*)/)");
    const uint16_t machine =
        std::ranges::max_element(machines_, {}, [](const auto& entry) { return entry.second; })->first;
    if (binary.linkage->machine != machine || RE2::PartialMatch(binary.path.str(), unused)) return;
    const Process process = loader_.load(binary);
    for (const Process::Member& member : process.members) {
      if (member.binary != &binary && is_gpu_runtime(*member.binary))
        users_[member.binary].push_back(&binary);
      if (sound_.contains(member.binary)) continue;
      std::vector<LinkFault> faults = faults_of(*member.binary, process);
      if (faults.empty()) sound_.insert(member.binary);
      faults_.try_emplace(member.binary, std::move(faults));
    }
  }

  std::vector<LinkFault> faults_of(const Binary& binary, const Process& process) {
    std::vector<LinkFault> faults;
    for (const std::string& name : binary.linkage->needed) {
      if (process.by_name.at(name) != nullptr || loader_.is_the_hosts(name)) continue;
      const std::vector<const Binary*> elsewhere = loader_.named(name);
      // A distribution's plug-ins are loaded by programs that know where its private libraries are.
      if (!elsewhere.empty() && !binary.linkage->is_program &&
          audit_.packages.is_of_the_distribution(binary.path))
        return {};
      // Tk comes with every Python of conda's, and is of use only where there is a display.
      const bool is_spared = (is_optional_library(name) && !binary.linkage->is_program &&
                              audit_.inventory.site_of(binary.path)) ||
                             is_an_extra_of_cupy(binary, name) ||
                             (name.starts_with("libX") &&
                              RE2::FullMatch(binary.path.name(), R"(libtk\d.*|_tkinter\..*|wish[\d.]*)"));
      faults.push_back({"MissingLibrary", name,
                        fmt::format("needs {}, which {}", name,
                                    elsewhere.empty() ? "is not there" : "is not on its search path"),
                        elsewhere.empty()
                            ? how_to_install(name)
                            : fmt::format("add {} to its RUNPATH, to ld.so.conf or to LD_LIBRARY_PATH",
                                          elsewhere[0]->path.parent().str()),
                        is_spared ? Severity::Note : Severity::Error});
    }
    for (const auto& [library, versions] : binary.linkage->needed_versions) {
      const auto found = process.by_name.find(library);
      if (found == process.by_name.end() || found->second == nullptr ||
          found->second->linkage->versions.empty())
        continue;
      for (const std::string& version : versions) {
        const auto has_it = [&](const Binary* one) {
          return std::ranges::count(one->linkage->versions, version) > 0;
        };
        if (has_it(found->second)) continue;
        faults.push_back(
            shadowing(library, *found->second, "the version " + version, has_it)
                .value_or(LinkFault{"SymbolVersion", library,
                                    fmt::format("needs the version {} of {}, which {} lacks", version,
                                                library, found->second->path.str()),
                                    "build it on this base, or use a base with a newer " + library}));
        break;
      }
    }
    if (faults.empty()) check_symbols(binary, process, faults);
    return faults;
  }

  std::optional<LinkFault> shadowing(const std::string& name, const Binary& loaded, const std::string& what,
                                     const std::function<bool(const Binary*)>& has_it) const {
    const std::vector<const Binary*> others = loader_.named(name);
    const auto right = std::ranges::find_if(others, has_it);
    if (right == others.end() || (*right)->path.parent().name() == "stubs") return std::nullopt;
    return LinkFault{"ShadowedLibrary", name,
                     fmt::format("needs {} of {}, but {} lacks it and shadows {}, which has it", what, name,
                                 loaded.path.str(), (*right)->path.str()),
                     "remove the older copy, or put the right folder first in the search path"};
  }

  void check_symbols(const Binary& binary, const Process& process, std::vector<LinkFault>& faults) {
    static const RE2 standard(
        R"(_?Py.*|_Z(?:T[VIST])?N?K?(?:St|10__cxxabiv1|9__gnu_cxx|S[abdios]).*|_Z(?:n[wa]|d[la]).*|__(?:cxa|gxx)_.*|_Unwind_.*|(?:cu|nvml)[A-Z].*)");
    static const RE2 versioned(
        R"((?:lib(?:c|m|dl|rt|util|pthread|stdc\+\+|gcc_s|gomp|cuda|nvidia-ml|python3[\d.]*)\.so|ld-linux).*)");
    // A library that is not here could define any symbol, unless it is one whose symbols can be told.
    const bool blind = std::ranges::any_of(process.by_name, [](const auto& one) {
      return one.second == nullptr && !RE2::FullMatch(one.first, versioned);
    });
    const bool is_packaged =
        audit_.packages.is_of_the_distribution(binary.path) && !binary.linkage->is_python_module;
    std::vector<std::string> lacking;
    std::string stray;
    for (const Linkage::Import& import : binary.linkage->imports) {
      const uint64_t hash = symbol_hash(import.name);
      const auto has_it = [&](const Binary* one) { return exports(*one, hash); };
      const auto asked = process.by_name.find(import.library);
      if (!import.library.empty() && asked != process.by_name.end() &&
          (asked->second == nullptr || has_it(asked->second)))
        continue;
      if (std::ranges::any_of(process.members, has_it, &Process::Member::binary)) continue;
      const bool of_torch = is_torch_symbol(import.name);
      if (!of_torch && (blind || RE2::FullMatch(import.name, standard))) continue;
      if (std::ranges::binary_search(anywhere_, hash)) {
        for (const auto& [name, loaded] : process.by_name) {
          if (auto fault =
                  loaded == nullptr ? std::nullopt : shadowing(name, *loaded, demangled(import.name), has_it))
            return faults.push_back(*fault);
        }
        // Whatever loads it may bring that along.
        const auto may_load_it = [&](const Binary& other) {
          return has_it(&other) &&
                 (other.linkage->is_program || of_torch || other.linkage->soname.starts_with("libc.so") ||
                  other.linkage->soname.starts_with("libm.so") ||
                  audit_.packages.is_of_the_distribution(other.path) ||
                  audit_.packages.name_for(other.path) == audit_.packages.name_for(binary.path));
        };
        if (stray.empty() && !is_packaged && !std::ranges::any_of(loader_.binaries(), may_load_it))
          stray = import.name;
        continue;
      }
      if (loader_.named("libc.so.6").empty() && is_in_the_hosts_libc(import.name)) continue;
      if (of_torch ? has_torch()
                   : !is_packaged && (audit_.inventory.is_system() || import.name.starts_with("_Z") ||
                                      !binary.linkage->needed_versions.empty()))
        lacking.push_back(import.name);
    }
    if (!lacking.empty()) faults.push_back(explain(lacking, binary, process));
    if (lacking.empty() && !stray.empty())
      faults.push_back({"UndefinedSymbol", "",
                        "needs " + demangled(stray) + ", which only a library that it does not link defines",
                        "link it to that library, unless its users load that first", Severity::Warning});
  }

  bool has_torch() const {
    return !loader_.named("libc10.so").empty() || !loader_.named("libtorch_cpu.so").empty() ||
           !loader_.named("libtorch.so").empty();
  }

  static LinkFault explain(const std::vector<std::string>& lacking, const Binary& binary,
                           const Process& process) {
    const auto offers = [&](bool Linkage::*kind) {
      return std::ranges::any_of(process.members, [&](const Process::Member& one) {
        return one.binary != &binary && !one.binary->linkage->soname.starts_with("libstdc++") &&
               one.binary->linkage->*kind;
      });
    };
    const auto message = [&](const std::string& symbol, const std::string& cause) {
      return fmt::format("needs {}{}, which nothing defines{}", demangled(symbol),
                         lacking.size() > 1 ? fmt::format(" and {} more symbols", lacking.size() - 1) : "",
                         cause);
    };
    for (const std::string& symbol : lacking) {
      const bool is_new = symbol.find("cxx11") != std::string::npos;
      const bool is_old = !is_new && demangled(symbol).find("std::string") != std::string::npos;
      if (!(is_old && offers(&Linkage::exports_new_strings)) &&
          !(is_new && offers(&Linkage::exports_old_strings) && !offers(&Linkage::exports_new_strings)))
        continue;
      return {"CxxAbiMismatch", "",
              message(symbol,
                      fmt::format(
                          ": it was likely compiled with _GLIBCXX_USE_CXX11_ABI={}, and its library with {}",
                          is_new ? 1 : 0, is_new ? 0 : 1)),
              "compile both for the same C++ string ABI; torch.compiled_with_cxx11_abi() gives torch's"};
    }
    if (const auto symbol = std::ranges::find_if(lacking, is_torch_symbol); symbol != lacking.end())
      return {"TorchAbiMismatch", "", message(*symbol, ": it was likely compiled against another torch"),
              "compile it against the torch that is installed, or install the one that it was made for"};
    return {"UndefinedSymbol", "", message(lacking[0], ""),
            "compile it against the libraries that are installed"};
  }

  // Packages ship a library for each version of what they build on, such as libbitsandbytes_cuda128.so, and
  // load the one that fits.
  bool is_one_of_several(const Binary& binary, const LinkFault& fault) const {
    static const RE2 versions(R"((?:cuda|rocm|xpu|cpu|hpu)?\d*\b|\d+)");
    const auto family = [](const Binary& one) {
      auto [stem, rest] = cut(one.path.name(), '.');
      RE2::GlobalReplace(&stem, versions, "");
      return stem + "." + rest.value_or("");
    };
    size_t others = 0;
    bool one_is_sound = false;
    for (const auto& entry : faults_) {
      const Binary& other = *entry.first;
      if (&other == &binary || other.path.parent() != binary.path.parent() || family(other) != family(binary))
        continue;
      ++others;
      one_is_sound |= sound_.contains(&other);
    }
    if (!audit_.inventory.site_of(binary.path)) return false;
    return binary.linkage->is_python_module ? one_is_sound && fault.rule == "MissingLibrary"
                                            : one_is_sound || others >= 2;
  }

  void report() {
    std::map<std::tuple<std::string, std::string, std::string, Severity, bool>, std::pair<size_t, size_t>>
        told;
    for (const auto& [binary, faults] : faults_) {
      for (const LinkFault& fault : sound_.contains(binary) ? std::vector<LinkFault>() : faults) {
        // Programs inside a package are mostly its makers' tests and tools.
        const bool is_spare = is_one_of_several(*binary, fault) ||
                              (binary->linkage->is_program && audit_.inventory.site_of(binary->path));
        const Severity severity = is_spare ? Severity::Note : fault.severity;
        const std::string package = audit_.packages.name_for(binary->path);
        const bool is_idle = audit_.inherited && audit_.inherited->is_idle(binary->path);
        const auto [entry, is_new] = told.try_emplace(
            {package, fault.rule, severity == Severity::Note ? "" : fault.subject, severity, is_idle},
            audit_.report.findings.size(), 0);
        if (!is_new) ++entry->second.second;
        if (is_new)
          audit_.add(fault.rule, severity, binary->path.str(), binary->path.name() + " " + fault.message,
                     severity == Severity::Note ? "this part is optional; to use it, " + fault.remedy
                                                : fault.remedy);
      }
    }
    for (const auto& entry : told) {
      if (entry.second.second > 0)
        audit_.report.findings[entry.second.first].message +=
            fmt::format(" ({} more like it in this package)", entry.second.second);
    }
  }

  Audit& audit_;
  Loader loader_;
  std::vector<uint64_t> anywhere_;
  std::map<uint16_t, size_t> machines_;
  std::set<const Binary*> sound_;
  std::map<const Binary*, std::vector<LinkFault>> faults_;
  RuntimeUsers users_;
};

}  // namespace

void check_linking(Audit& audit) { Linking(audit).check(); }

}  // namespace slipway::audit

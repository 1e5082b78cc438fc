// Whether Python's packages fit each other and the GPUs.

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "audit/python_versions.hpp"
#include "audit/report.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

using Installed = std::map<std::string, const Package*>;

bool is_framework(const std::string& name) { return name == "torch" || name == "jax" || name == "jaxlib"; }

std::string python_version_of(const RootPath& site) {
  static const RE2 pattern(R"(/python(3\.\d+))");
  std::string version;
  RE2::PartialMatch(site.str(), pattern, &version);
  return version;
}

class PythonChecks {
 public:
  explicit PythonChecks(Audit& audit) : audit_(audit), inventory_(audit.inventory) {}

  void run() {
    for (const Package& package : audit_.packages.all()) {
      if (package.kind != "python") continue;
      const auto [first, is_new] = sites_[package.record.parent()].emplace(package.name, &package);
      anywhere_.emplace(package.name, &package);
      if (!is_new && first->second->version != package.version) {
        add("DuplicateDistribution", is_framework(package.name) ? Severity::Error : Severity::Warning,
            package,
            fmt::format("{} is installed twice in one folder, as {} and {}", package.name,
                        first->second->version, package.version),
            "uninstall it until none is left, and install it once");
      }
      if (package.name == "torch") check_vendor(package);
      check_compilers(package);
    }
    for (const auto& entry : sites_) check_requirements(entry.first, entry.second);
    for (const auto& [pair, path] : audit_.packages.clashes()) {
      const auto& all = audit_.packages.all();
      audit_.add("FileConflict", Severity::Warning, path,
                 fmt::format("{} and {} both own {}, so one has overwritten the other", all[pair.first].name,
                             all[pair.second].name, path),
                 "uninstall both, and install the one that you need");
    }
  }

 private:
  void add(const char* rule, Severity severity, const Package& package, const std::string& message,
           const std::string& remedy) {
    audit_.add(rule, severity, package.record.str(), message, remedy);
    audit_.report.findings.back().package = package.name;
  }

  // A virtual environment sees other directories only if it says so.
  bool stands_alone(const RootPath& site) const {
    const std::string_view settings = inventory_.text_of(site / "../../../pyvenv.cfg");
    return !settings.empty() && settings.find("include-system-site-packages = true") == std::string::npos;
  }

  void check_requirements(const RootPath& site, const Installed& here) {
    const bool is_partial = !inventory_.is_system() && !stands_alone(site) &&
                            (inventory_.is_site || !inventory_.site_of(site / "x"));
    if (site.str().starts_with("/usr/lib/python3/"))
      return;  // the distribution's own, which it keeps in order
    std::map<std::string, std::string> values{{"sys_platform", "linux"},
                                              {"platform_system", "Linux"},
                                              {"os_name", "posix"},
                                              {"implementation_name", "cpython"},
                                              {"platform_python_implementation", "CPython"}};
    const image::Platform platform =
        inventory_.config ? inventory_.config->platform : image::Platform::host();
    values["platform_machine"] = platform.architecture == "arm64" ? "aarch64" : "x86_64";
    if (const std::string version = python_version_of(site); !version.empty())
      values["python_version"] = version, values["python_full_version"] = version + ".99";

    std::vector<std::pair<const Package*, std::string>> queue;
    for (const auto& entry : here) queue.emplace_back(entry.second, "");
    std::set<std::string> told;
    for (size_t i = 0; i < queue.size(); ++i) {
      const Package& package = *queue[i].first;
      values["extra"] = queue[i].second;
      for (const std::string& text : package.requirements) {
        const Requirement need = Requirement::parse(text);
        if (need.name.empty() || marker_holds(need.marker, values) != true) continue;
        const Installed& seen = here.contains(need.name) || stands_alone(site) ? here : anywhere_;
        const Package* found = seen.contains(need.name) ? seen.at(need.name) : nullptr;
        for (const std::string& extra : found == nullptr ? std::vector<std::string>() : need.extras) {
          if (std::ranges::count(queue, std::pair(found, extra)) == 0) queue.emplace_back(found, extra);
        }
        if ((found != nullptr && satisfies(found->version, need.specifier) != false) ||
            !told.insert(package.name + " " + need.name).second)
          continue;
        const auto relaxed = audit_.declared.relax.find(package.name);
        const bool is_accepted =
            (relaxed != audit_.declared.relax.end() && relaxed->second.contains(need.name)) ||
            (found == nullptr && audit_.declared.provided.contains(need.name));
        add("UnmetRequirement",
            is_accepted                                                    ? Severity::Note
            : is_framework(need.name) && !(is_partial && found == nullptr) ? Severity::Error
                                                                           : Severity::Warning,
            package,
            fmt::format(
                "{} {} needs {}{}, {}", package.name, package.version, need.name, need.specifier,
                found == nullptr ? "which is not installed" : "but " + found->version + " is installed"),
            is_accepted ? "its stack accepts that" : "install versions that agree");
      }
    }
  }

  // "cuda", "rocm" or "cpu"; empty if nothing tells.
  std::string flavour_of(const Package& torch) const {
    static const RE2 hip(R"((?m)^hip\b[^=\n]*= *['"])");
    static const RE2 cuda(R"((?m)^cuda\b[^=\n]*= *['"])");
    const RootPath directory = torch.record.parent() / "torch";
    const std::string about(inventory_.text_of(directory / "version.py"));
    const std::string local = cut(torch.version, '+').after.value_or("");
    if (RE2::PartialMatch(about, hip) || inventory_.find(directory / "lib/libtorch_hip.so") ||
        local.find("rocm") != std::string::npos)
      return "rocm";
    if (RE2::PartialMatch(about, cuda) || inventory_.find(directory / "lib/libtorch_cuda.so") ||
        local.starts_with("cu"))
      return "cuda";
    if (about.find("cuda") != std::string::npos || local == "cpu" ||
        inventory_.find(directory / "lib/libtorch_cpu.so"))
      return "cpu";
    return std::ranges::any_of(torch.requirements, [](const auto& one) { return one.starts_with("nvidia-"); })
               ? "cuda"
               : "";
  }

  void check_vendor(const Package& torch) {
    const std::string flavour = flavour_of(torch);
    for (const gpu::Target& target : audit_.report.gpus) {
      if (flavour == gpu::toolkit_of(target.vendor)) continue;
      const std::string made = flavour == "cuda"   ? "is built for CUDA"
                               : flavour == "rocm" ? "is built for ROCm"
                               : flavour == "cpu"  ? "is built for the CPU alone"
                                                   : "shows no sign of a GPU back end";
      add("WrongTorch",
          flavour.empty() && audit_.declared.provided.contains("torch") ? Severity::Warning : Severity::Error,
          torch, fmt::format("torch {} {}, so it cannot use {}", torch.version, made, target.name()),
          "install torch from that vendor's index, and keep other indexes from serving it");
      return;
    }
  }

  bool has_program(const std::vector<std::string>& names,
                   const std::vector<std::string>& more_directories = {}) const {
    std::vector<std::string> directories = inventory_.variable("PATH");
    directories.insert(directories.end(), more_directories.begin(), more_directories.end());
    return std::ranges::any_of(directories, [&](const std::string& directory) {
      return std::ranges::any_of(names, [&](const std::string& name) {
        return inventory_.find(RootPath(directory).resolve(name)) != nullptr;
      });
    });
  }

  void check_compilers(const Package& package) {
    if (!inventory_.is_system()) return;
    const RootPath site = package.record.parent();
    std::vector<std::string> lacking;
    if (package.name == "triton" || package.name.starts_with("pytorch-triton") ||
        package.name == "triton-rocm") {
      std::vector<std::string> compilers = inventory_.variable("CC");
      compilers.insert(compilers.end(), {"cc", "gcc", "clang"});
      if (!has_program(compilers)) lacking.emplace_back("a C compiler (cc or gcc)");
      bool has_headers = false;
      image::walk(inventory_.root, [&](const RootPath& path, const image::Node& /*node*/) {
        has_headers |= path.str().ends_with("/Python.h") &&
                       path.parent().name().starts_with("python" + python_version_of(site));
      });
      if (!has_headers) lacking.emplace_back("Python's headers (Python.h)");
    }
    if ((package.name == "aiter" || package.name == "amd-aiter") &&
        !has_program({"hipcc"}, {"/opt/rocm/bin"}))
      lacking.emplace_back("hipcc");
    if (package.name == "flashinfer-python" &&
        !has_program({"nvcc"}, {"/usr/local/cuda/bin", site.str() + "/nvidia/cu13/bin"}))
      lacking.emplace_back("nvcc");
    if (!lacking.empty())
      add("MissingCompiler", Severity::Warning, package,
          fmt::format("{} compiles at run time, and needs {}", package.name, join(lacking, " and ")),
          "keep them in the image; for Triton on Debian, gcc, libc6-dev and python3-dev");
  }

  Audit& audit_;
  const Inventory& inventory_;
  std::map<RootPath, Installed> sites_;
  Installed anywhere_;
};

}  // namespace

void check_python(Audit& audit) { PythonChecks(audit).run(); }

}  // namespace slipway::audit

// Searches a project's build files and native sources with regular expressions.
// The search cannot follow conditions, so it errs towards more tools. An unneeded tool costs only a download.

#include "stack/lock/survey.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "stack/cuda_packages.hpp"

namespace slipway::stack {
namespace {

// Every build searches its local sources again, so the number of files of each kind is bounded.
constexpr size_t kMostFilesOfEachKind = 1000;

struct SurveyPatterns {
  // Paths. kit/compile/project_files.sh has the same list of directories.
  RE2 unbuilt_directory{R"((?i)(^|/)(tests?|testing|examples?|samples?|benchmarks?|demos?|docs?|tutorials?)"
                        R"(|site-packages|CMakeFiles|\.[^/]+)/)",
                        RE2::Latin1};
  RE2 build_file{
      R"((^|/)(setup\.py|CMakeLists\.txt|[^/]*\.(cmake|mk)|(GNU)?[Mm]akefile|meson\.build|build\.rs)$)",
      RE2::Latin1};
  RE2 kernel_file{R"(\.cuh?$)", RE2::Latin1};
  RE2 host_file{R"(\.(c|cc|cpp|cxx|h|hh|hpp|pyx|pxd)$)", RE2::Latin1};

  // Build files.
  RE2 comment{R"((?m)(^|\s)#.*$)", RE2::Latin1};
  RE2 cuda_build{R"(CUDAExtension\(|\bnvcc\b|CUDA::|(?i:(find_package|enable_language)\s*\(\s*CUDA))"
                 R"(|(?i:project\s*\([^)]*\sCUDA\b))",
                 RE2::Latin1};
  RE2 linked_library{R"re((?:CUDA::|\s-l|["']-l)([\w-]+)|["']((?:cu|nv|npp|nccl)\w*)["'])re"
                     R"(|(?i:find_package)\s*\(\s*(\w+))",
                     RE2::Latin1};
  RE2 cmake_package{R"((?i:find_package)\s*\(\s*([\w-]+))", RE2::Latin1};
  // An indented import is often optional.
  RE2 unconditional_import{R"((?m)^(?:import[ \t]+([\w., ]+)|from\s+(\w+)))", RE2::Latin1};
  RE2 torch_extension{R"((import\s+([\w.]+, *)*|from\s+)torch\b)", RE2::Latin1};
  RE2 cmake_call{R"(["']cmake["'])", RE2::Latin1};

  // Sources.
  RE2 included_header{R"(#\s*include\s*[<"]([\w./]+\.h\w*)[>"])", RE2::Latin1};
};

const SurveyPatterns& survey_patterns() {
  static const SurveyPatterns patterns;
  return patterns;
}

// The lock does not list these modules, which every build has.
bool is_always_available(const std::string& module) {
  static const Strings kModules = split(
      "argparse ast collections contextlib copy ctypes dataclasses datetime distutils fnmatch functools glob "
      "hashlib "
      "importlib io itertools json logging multiprocessing os pathlib platform re setuptools shlex shutil "
      "site stat "
      "subprocess sys sysconfig tarfile tempfile textwrap time typing urllib warnings wheel zipfile",
      ' ');
  return contains(kModules, module);
}

// For each match of the pattern, the text of the group that took part in the match.
Strings captures_of(const RE2& pattern, const std::string& text) {
  Strings captures;
  std::vector<re2::StringPiece> groups(1 + pattern.NumberOfCapturingGroups());
  size_t start = 0;
  while (pattern.Match(text, start, text.size(), RE2::UNANCHORED, groups.data(),
                       static_cast<int>(groups.size()))) {
    for (size_t i = 1; i < groups.size(); ++i) {
      if (!groups[i].empty()) captures.emplace_back(groups[i].data(), groups[i].size());
    }
    start = groups[0].data() + groups[0].size() - text.data();
  }
  return captures;
}

class Surveyor {
 public:
  Surveyor(const Component& component, const SourceFiles& files) : files_(files) {
    const std::string directory = (fs::path(component.directory) / "").lexically_normal();
    if (directory != "./" && directory != ".") prefix_ = directory;
    may_hide_files_ = component.source.kind == Source::Kind::Git && component.source.submodules;
    ignored_ = {component.source.ignored.begin(), component.source.ignored.end()};
    component_script_ = component.prepare + "\n" + component.build;
  }

  Survey run() {
    Strings outer_kernel_files;
    files_.every_path([&](const std::string& path) {
      if (path.starts_with(prefix_)) {
        note_path(path);
      } else if (RE2::PartialMatch(path, patterns_.kernel_file) && !is_left_out(path, path)) {
        outer_kernel_files.push_back(path);
      }
      return true;
    });
    for (Strings* paths : {&build_files_, &kernel_files_, &host_files_, &outer_kernel_files})
      keep_first_files(*paths);

    read_all(build_files_, &Surveyor::search_build_file);
    search_build_file("", component_script_);
    // A project in a subdirectory, such as python/, may compile the kernels beside that directory.
    if (mentions_cuda_ && kernel_files_.empty() && !outer_kernel_files.empty()) {
      uses_cuda_ = true;
      kernel_files_ = outer_kernel_files;
    }
    // The files of submodules are not listed. cuBLAS is the library that such kernels most often need.
    if (may_hide_files_ && mentions_cuda_ && kernel_files_.empty() && files_.read(".gitmodules")) {
      uses_cuda_ = true;
      libraries_.insert("cublas");
    }
    if (uses_cuda_) {
      read_all(kernel_files_, &Surveyor::search_source_file);
      read_all(host_files_, &Surveyor::search_source_file);
    } else {
      libraries_.clear();
    }
    return {.is_done = true,
            .uses_cuda = uses_cuda_,
            .cuda_libraries = {libraries_.begin(), libraries_.end()},
            .imports = {imports_.begin(), imports_.end()}};
  }

 private:
  bool is_ignored(fs::path path) const {
    if (ignored_.empty()) return false;
    while (!path.empty() && !ignored_.contains(path)) path = path.parent_path();
    return !path.empty();
  }

  // `judged_part` is the end of the path in which a directory such as tests/ counts.
  bool is_left_out(const std::string& path, const std::string& judged_part) const {
    return RE2::PartialMatch(judged_part, patterns_.unbuilt_directory) || is_ignored(path);
  }

  void note_path(const std::string& path) {
    if (is_left_out(path, path.substr(prefix_.size()))) return;

    file_names_.insert(fs::path(path).filename());
    if (RE2::PartialMatch(path, patterns_.build_file)) build_files_.push_back(path);
    if (RE2::PartialMatch(path, patterns_.kernel_file)) kernel_files_.push_back(path);
    if (RE2::PartialMatch(path, patterns_.host_file)) host_files_.push_back(path);
    if (path.ends_with(".cu")) uses_cuda_ = true;
    if (path.ends_with(".pyx")) imports_.insert("cython");
  }

  // Files near the top matter most. The order must not depend on the file system.
  static void keep_first_files(Strings& paths) {
    std::ranges::sort(paths, {}, [](const std::string& path) {
      return std::pair<ptrdiff_t, std::string_view>(std::ranges::count(path, '/'), path);
    });
    if (paths.size() > kMostFilesOfEachKind) paths.resize(kMostFilesOfEachKind);
  }

  void read_all(const Strings& paths, void (Surveyor::*search)(const std::string&, std::string)) {
    files_.prefetch(paths);
    for (const std::string& path : paths) (this->*search)(path, read_or_skip(path));
  }

  // A generated source may be too large to read, and a symlink may lead in a circle.
  std::string read_or_skip(const std::string& path) const {
    try {
      return files_.read(path).value_or("");
    } catch (const Error& error) {
      if (error.fault() != Fault::Input) throw;
      return "";
    }
  }

  void note_library(const std::string& word) {
    if (const CudaLibrary* library = cuda_library_for(word)) libraries_.insert(library->name);
  }

  void search_build_file(const std::string& path, std::string text) {
    RE2::GlobalReplace(&text, patterns_.comment, "");
    if (RE2::PartialMatch(text, patterns_.cuda_build)) uses_cuda_ = true;
    if (text.find("CUDA") != std::string::npos) mentions_cuda_ = true;
    for (const std::string& word : captures_of(patterns_.linked_library, text)) note_library(word);

    if (path == prefix_ + "setup.py") search_setup_file(text);
    if (path == prefix_ + "CMakeLists.txt") {
      for (const std::string& name : captures_of(patterns_.cmake_package, text))
        imports_.insert(normalize_python_name(name));
    }
  }

  void search_setup_file(const std::string& text) {
    for (const std::string& list : captures_of(patterns_.unconditional_import, text)) {
      // An item has a form such as "numpy.linalg as la".
      for (const std::string& item : split(list, ',')) {
        const std::string module = cut(cut(trim(item), ' ').before, '.').before;
        const bool is_public = !module.empty() && !module.starts_with('_');
        if (is_public && !is_always_available(module)) imports_.insert(normalize_python_name(module));
      }
    }

    // Without PyTorch, such a project would leave its native code out.
    const bool has_native_code = !kernel_files_.empty() || !host_files_.empty();
    if (has_native_code && RE2::PartialMatch(text, patterns_.torch_extension)) imports_.insert("torch");
    if (file_names_.contains("CMakeLists.txt") && RE2::PartialMatch(text, patterns_.cmake_call))
      imports_.insert("cmake");
  }

  // NOLINTNEXTLINE(performance-unnecessary-value-param): both searches have one type
  void search_source_file(const std::string& /*path*/, std::string text) {
    for (const std::string& header : captures_of(patterns_.included_header, text)) {
      // A header such as nccl.h may be the project's own.
      if (!file_names_.contains(fs::path(header).filename())) note_library(header);
    }
  }

  const SurveyPatterns& patterns_ = survey_patterns();
  const SourceFiles& files_;
  std::string prefix_;  // the project's directory with a final slash, or nothing for the source's top
  std::string component_script_;
  bool may_hide_files_ = false;
  std::set<std::string> ignored_;
  std::set<std::string> file_names_;
  Strings build_files_;
  Strings kernel_files_;
  Strings host_files_;

  bool mentions_cuda_ = false;
  bool uses_cuda_ = false;
  std::set<std::string> libraries_;
  std::set<std::string> imports_;
};

}  // namespace

Survey survey_source(const Component& component, const SourceFiles& files) {
  return Surveyor(component, files).run();
}

}  // namespace slipway::stack

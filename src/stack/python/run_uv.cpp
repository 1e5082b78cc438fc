// Runs `uv pip compile` on the host, to resolve Python requirements to exact versions and hashes for
// a lock file.
//
// A solution takes at least two runs of uv, because no single output format has everything that the lock
// records of a package (its "pin").
// The first run chooses the versions, and tells which index each package comes from.
// The second run is constrained to those versions, and tells the URLs and hashes of their files.

#include "stack/python/run_uv.hpp"

#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/process.hpp"
#include "stack/python/installers.hpp"
#include "stack/python/uv_errors.hpp"
#include "stack/python/uv_output.hpp"

namespace slipway::stack {
namespace {

const std::string kVersionsFile = "pins.txt";

// uv remembers its facts about an interpreter, but asks a wrapper script, such as pyenv's, in every run.
const std::string& host_interpreter() {
  static const std::string path = call_kit_script("host/interpreter.py", Json::object()).at("path");
  return path;
}

// Runs uv for one request, in a scratch directory.
class UvRunner {
 public:
  UvRunner(const ResolveRequest& request, UvAdjustments& adjustments, HostTools& tools)
      : request_(request), adjustments_(adjustments), tools_(tools) {}

  // Leaves the solution in kVersionsFile.
  void choose_versions(const std::vector<PinnedPackage>& preferred, Refresh refresh) {
    std::string preferences;
    for (const PinnedPackage& pin : preferred) {
      if (!pin.version.empty()) preferences += pin.name + "==" + pin.version + "\n";
    }

    while (true) {
      // uv prefers the versions that it finds in an existing output file.
      write_file(directory_.path() / kVersionsFile, preferences);
      Strings arguments{"--output-file=" + kVersionsFile, "--no-annotate", "--emit-index-annotation"};
      if (refresh == Refresh::Yes) arguments.emplace_back("--refresh");

      const CommandResult run = pip_compile(arguments);
      if (!adjust_after_uv_run(run, request_, adjustments_)) {
        if (run.status != 0) throw_uv_error(run, request_);
        return;
      }
      refresh = Refresh::No;
    }
  }

  // Call choose_versions() first.
  UvOutput list_files() {
    const CommandResult run =
        pip_compile({"--constraints=" + kVersionsFile, "--format=pylock.toml", "--generate-hashes"});
    if (run.status != 0) throw_uv_error(run, request_);
    return {.requirements = read_file(directory_.path() / kVersionsFile), .pylock = run.output};
  }

 private:
  CommandResult pip_compile(const Strings& extra_arguments) {
    Strings arguments = write_uv_input(request_, adjustments_, directory_.path());
    append(arguments, extra_arguments);
    const fs::path build_blocker = write_build_blocker();

    // With --no-build-isolation, a build back end would run in the host's Python, where the blocker stops it.
    const fs::path uv = tools_.install(installer_requirement("uv")) / "bin/uv";
    Command command{
        .args = {uv, "pip", "compile", "--no-header", "--no-build-isolation", "--python", host_interpreter()},
        .env = tools_.environment(),
        .directory = directory_.path()};
    command.args.insert(command.args.end(), arguments.begin(), arguments.end());

    command.env.push_back("PYTHONPATH=" + build_blocker.string());
    // This setting hides the user's uv.toml.
    command.env.push_back("XDG_CONFIG_HOME=" + directory_.path().string());
    // For --exclude-newer, uv takes a day to end at midnight in the local time zone.
    command.env.emplace_back("TZ=UTC");
    return run_command(command);
  }

  // Writes the module that ends Python before any package's code runs, and returns the module's directory.
  // The module prints where uv unpacked the package, so that Slipway can read the metadata as text, and
  // run uv again.
  fs::path write_build_blocker() const {
    fs::path module_directory = directory_.path() / "no-builds";
    fs::create_directories(module_directory);
    write_file(module_directory / "sitecustomize.py", embedded_directory("kit").at("host/sitecustomize.py"));
    return module_directory;
  }

  const ResolveRequest& request_;
  UvAdjustments& adjustments_;
  HostTools& tools_;
  TempDir directory_;
};

}  // namespace

std::vector<PinnedPackage> solve_with_uv(const ResolveRequest& request,
                                         const std::vector<PinnedPackage>& preferred, Refresh refresh,
                                         UvAdjustments& adjustments, HostTools& tools) {
  if (request.all_requirements().empty()) return {};

  UvRunner uv(request, adjustments, tools);
  uv.choose_versions(preferred, refresh);
  std::vector<PinnedPackage> pins = read_uv_output(request, uv.list_files());

  // uv knows these packages under a stand-in version, which must not go into the lock.
  for (PinnedPackage& pin : pins) {
    if (contains(adjustments.unversioned, pin.name, required_name)) pin.version.clear();
  }
  return pins;
}

}  // namespace slipway::stack

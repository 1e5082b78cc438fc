// Builds the command line, the standard input and the mounts for each script in kit/. The RUN steps of a
// generated Dockerfile call those scripts to fetch, compile and install software. The comment at the top of a
// script describes the same arguments from the script's side.

#include "stack/kit_interface.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/debian_snapshot.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace slipway::stack::kit {
namespace {

// A secret that the user does not give is simply not mounted.
constexpr const char* kNetrcSecret = "type=secret,id=netrc,target=/root/.netrc";
constexpr const char* kKnownHostsSecret = "type=secret,id=known_hosts";
constexpr const char* kSccacheSecret = "type=secret,id=sccache";
constexpr const char* kSshAgent = "type=ssh";

std::string stage_mount(const std::string& stage, const char* target) {
  return fmt::format("from={},target={}", stage, target);
}

// Only one step at a time uses such a cache.
std::string locked_cache(const std::string& name, const char* target) {
  return fmt::format("type=cache,id=slipway-{},target={},sharing=locked", name, target);
}

std::string package_cache() { return locked_cache("packages", kPackageCacheMount); }

// Without sharing=locked, two runs of uv at once would each download and keep every wheel.
std::string uv_cache() { return locked_cache("uv", kUvCacheMount); }

std::string installers_mount() {
  return fmt::format("from={},source={},target={}", kInstallersStage, kInstallersDirectory, kInstallersMount);
}

std::string mounted_packed_source() { return std::string(kPackedSourceMount) + kPackedSource; }

// Unlike append(), this keeps a repeated argument.
void add_arguments(Call& call, const Strings& arguments) {
  call.command.insert(call.command.end(), arguments.begin(), arguments.end());
}

Call shell_call(const char* shell, const std::string& script, const Strings& arguments = {}) {
  Call call{.scripts = {script}, .command = {shell, fmt::format("{}/{}", kScriptsMount, script)}};
  add_arguments(call, arguments);
  return call;
}

Call git_call(const char* mode, const GitRemote& remote) {
  const bool is_mounted = !remote.packed_stage.empty();
  const std::string url = is_mounted ? "file://" + mounted_packed_source() : remote.url;
  Call call = shell_call("bash", "source/git.sh", {mode, url});
  // A submodule may have an ssh URL even if its parent does not, so the agent is always offered.
  call.mounts = {kNetrcSecret, kSshAgent, kKnownHostsSecret};
  if (is_mounted) call.mounts.push_back(stage_mount(remote.packed_stage, kPackedSourceMount));
  return call;
}

const char* python_mode(Python::From from) {
  if (from == Python::From::Any) return "any";
  if (from == Python::From::Base) return "base";
  return "distribution";
}

std::string subdirectory_of(const Component& component) {
  return component.directory.empty() ? "." : component.directory;
}

// Both scripts start in the project's directory, which the kit calls FOLDER.
std::string build_script_of(const Component& component) {
  const std::string_view prepare = trim(component.prepare);
  const std::string_view build = trim(component.build);
  std::string script;
  if (!prepare.empty()) script = fmt::format("{}\ncd \"$FOLDER\"\n", prepare);
  script += build.empty() ? "build_project \"$@\"" : build;
  return script;
}

const char* name_of(BackEndQuestion question) {
  if (question == BackEndQuestion::Requirements) return "requirements";
  if (question == BackEndQuestion::Metadata) return "metadata";
  return "none";
}

const char* name_of(DevelToolkit toolkit) {
  if (toolkit == DevelToolkit::CudaWheels) return "wheels";
  if (toolkit == DevelToolkit::CudaFromCondaForge) return "conda-forge";
  if (toolkit == DevelToolkit::InstalledCuda) return "installed";
  if (toolkit == DevelToolkit::Rocm) return "rocm";
  return "none";
}

// Puts each member on a line of its own, for readers of the rendered Dockerfile.
std::string expectations_json(const PythonExpectations& expected) {
  Json object;
  object["wanted"] = Json::array();
  for (const PythonExpectations::Requirement& requirement : expected.wanted) {
    object["wanted"].push_back(Json::array({requirement.requirer, requirement.text}));
  }
  object["provided"] = expected.provided;
  object["exact"] = expected.exact;
  object["base_frameworks"] = expected.base_frameworks;
  object["relax"] = expected.relax;

  Strings members;
  for (const auto& member : object.items()) {
    members.push_back(dump_json(member.key()) + ": " + dump_json(member.value()));
  }
  return "{" + join(members, ",\n ") + "}";
}

}  // namespace

bool is_framework(std::string_view distribution) { return std::ranges::count(kFrameworks, distribution) > 0; }

Variables CompileSettings::variables() const {
  Variables variables;
  if (!vendor.empty()) variables["SLIPWAY_VENDOR"] = vendor;
  if (!gpus.empty()) variables["SLIPWAY_GPUS"] = join(gpus, " ");
  if (own_targets) variables["SLIPWAY_OWN_TARGETS"] = "1";
  if (!compiler.empty()) variables["SLIPWAY_COMPILER"] = compiler;
  if (!not_against.empty()) variables["SLIPWAY_NOT_AGAINST"] = join(not_against, " ") + " ";
  if (editable) variables["SLIPWAY_EDITABLE"] = "editable";
  if (!expected_files.empty()) variables["SLIPWAY_EXPECT"] = join(expected_files, "|");
  if (!cpu.empty()) variables["SLIPWAY_CPU"] = cpu;
  if (has_no_recipe) variables["SLIPWAY_NO_RECIPE"] = "1";
  if (has_one_target_list) variables["SLIPWAY_ONE_TARGET_LIST"] = "1";
  if (check_gpu_code) variables["SLIPWAY_CHECK_GPU_CODE"] = "1";
  if (is_local_source) variables["SLIPWAY_LOCAL_SOURCE"] = "1";
  return variables;
}

Call add_repository(const RepositorySetup& setup) {
  const bool is_key_mounted = !setup.keys_stage.empty();
  const std::string key_file = is_key_mounted ? kKeysMount + setup.key_file : setup.key_file;
  Call call = shell_call("sh", "system/repository.sh",
                         {setup.name, setup.family, setup.address, key_file, setup.priority});
  call.mounts = {package_cache()};
  if (is_key_mounted) call.mounts.push_back(stage_mount(setup.keys_stage, kKeysMount));
  return call;
}

Call use_snapshot(const std::string& timestamp) {
  Call call = shell_call("sh", "system/snapshot.sh",
                         {snapshot_archive_url(timestamp), snapshot_security_url(timestamp)});
  call.offline = true;
  return call;
}

Call fetch_installers(const std::string& directory, const Strings& requirements) {
  Call call = shell_call("sh", "system/installers.sh", {directory});
  call.mounts = {package_cache(), kNetrcSecret};
  call.input = join(requirements, "\n");
  return call;
}

Call install_system_packages(const Strings& packages, IfInstalled if_installed) {
  Call call = shell_call("sh", "system/packages.sh");
  if (if_installed == IfInstalled::Upgrade) call.command.emplace_back("--upgrade");
  append(call.command, packages);
  call.mounts = {package_cache()};
  return call;
}

Call set_up_python(const PythonSetup& setup) {
  Call call = shell_call("sh", "system/python.sh", {setup.python.version, python_mode(setup.python.from)});
  if (setup.sees_system_packages) call.command.emplace_back("--system-site-packages");
  call.mounts = {package_cache()};
  if (setup.python.from == Python::From::Any) {
    call.mounts.push_back(fmt::format("from={},source={},target={}", setup.conda_stage, kCondaResultDirectory,
                                      kCondaPythonMount));
  }
  return call;
}

Call add_python_headers(const std::string& version) {
  Call call = shell_call("sh", "system/python.sh", {version, "headers"});
  call.mounts = {package_cache()};
  return call;
}

Call install_conda_packages(const CondaInstall& install) {
  Call call = shell_call("sh", "conda/conda.sh", {install.prefix});
  if (!install.unless_python.empty()) call.command.push_back(install.unless_python);
  call.mounts = {package_cache()};
  call.input = join(install.specifications, "\n");
  return call;
}

std::string conda_result_of(const std::string& prefix) {
  return kCondaResultDirectory / fs::path(prefix).filename();
}

Call fetch_git_source(const GitRemote& remote, const GitCheckout& checkout) {
  Call call = git_call("source", remote);
  call.command.push_back(checkout.ref);
  if (!checkout.tag.empty()) call.command.push_back("tag=" + checkout.tag);
  if (checkout.all_submodules) call.command.emplace_back("submodules");
  for (const std::string& path : checkout.submodule_paths) call.command.push_back("submodule=" + path);
  for (const std::string& path : checkout.sparse_directories) call.command.push_back("sparse=" + path);
  if (checkout.lfs) call.command.emplace_back("lfs");
  return call;
}

Call fetch_git_patch(const GitRemote& remote, const std::string& commit, const std::string& file,
                     const Strings& paths) {
  Call call = git_call("patch", remote);
  add_arguments(call, {commit, file});
  add_arguments(call, paths);
  return call;
}

Call fetch_sdist(const SdistDownload& download) {
  Call call = shell_call("sh", "source/sdist.sh",
                         {download.name, download.specifier, download.index, download.sha256,
                          download.python_version, kPackedSource});
  call.mounts = {kNetrcSecret};
  return call;
}

Call unpack_archive(const std::optional<std::string>& packed_stage) {
  if (!packed_stage) return shell_call("bash", "source/unpack.sh", {kPackedSource});

  Call call = shell_call("bash", "source/unpack.sh", {mounted_packed_source()});
  call.mounts = {stage_mount(*packed_stage, kPackedSourceMount)};
  return call;
}

Call fetch_apt_source(const Source& source) {
  Call call = shell_call("bash", "source/apt.sh", {source.where, source.sha256});
  if (source.apt_patches) call.command.emplace_back("patches");
  for (const std::string& archive : source.apt_archives) call.command.push_back("archive=" + archive);
  return call;
}

Call apply_patches(const std::string& directory, const std::string& patches_stage, const Strings& names) {
  Call call = shell_call("bash", "compile/patch.sh", {directory});
  add_arguments(call, names);
  call.mounts = {stage_mount(patches_stage, kPatchesMount)};
  return call;
}

Call compile(const Component& component) {
  Call call = shell_call("bash", "compile/build.sh", {component.name, subdirectory_of(component)});
  add_arguments(call, component.options);
  call.mounts = {installers_mount(), locked_cache("compile-" + component.name, kCompileCacheMount),
                 kSccacheSecret};
  call.input = build_script_of(component);
  return call;
}

Call probe(const Component& component, const Probe& probe) {
  const char* completeness = probe.lacks_dependencies ? "partial" : "complete";
  Call call = shell_call("bash", "compile/probe.sh",
                         {component.name, subdirectory_of(component), probe.toolkit_version, completeness,
                          name_of(probe.question)});
  add_arguments(call, component.options);
  call.mounts = {installers_mount()};
  call.input = build_script_of(component);
  return call;
}

Call install_python_packages(const PipInstall& install) {
  Call call = shell_call("sh", "system/pip.sh", {join(install.protected_frameworks, " ")});
  add_arguments(call, install.uv_arguments);
  call.mounts = {installers_mount(), uv_cache(), kNetrcSecret};
  if (!install.files_stage.empty()) {
    call.mounts.push_back(stage_mount(install.files_stage, kRequirementsMount));
  }

  for (const std::string& name : install.provided) call.input += "# provided: " + name + "\n";
  call.input += join(install.requirements, "\n");
  return call;
}

Call install_python_packages_apart(const PipInstall& install, const Strings& names) {
  Call call =
      shell_call("sh", "system/pip_apart.sh", {join(install.protected_frameworks, " "), join(names, " ")});
  add_arguments(call, install.uv_arguments);
  call.mounts = {installers_mount(), kNetrcSecret};
  call.input = join(install.requirements, "\n");
  return call;
}

Call make_copy_writable(const Strings& directories) {
  Call call = shell_call("sh", "system/writable_copy.sh", directories);
  call.offline = true;
  return call;
}

Call uninstall_python_packages(const Strings& names) {
  Call call = shell_call("sh", "system/uninstall.sh", names);
  call.mounts = {installers_mount()};
  call.offline = true;
  return call;
}

Call install_results(const ResultsInstall& install) {
  const char* mode = install.may_replace_files ? "replace" : "add";
  Call call = shell_call("sh", "system/install_results.sh", {install.component, mode});
  if (install.keep_wheels) {
    call.command.emplace_back("--keep");
  } else {
    add_arguments(call, install.uv_arguments);
  }
  call.mounts = {stage_mount(install.results_stage, kResultsMount), installers_mount(), package_cache()};
  return call;
}

Call run_script(const std::string& script) {
  Call call = shell_call("sh", "system/run_script.sh");
  call.input = script;
  return call;
}

Call run_smoke_test(const std::string& script) {
  Call call = run_script("cd /tmp\n" + script);
  call.mounts = {"type=tmpfs,target=/tmp"};
  call.is_test = true;
  call.offline = true;
  return call;
}

Call test_imports(const Component& component, const std::string& results_stage) {
  Call call =
      shell_call("sh", "system/smoke.sh", {component.name, results_stage.empty() ? "prebuilt" : "built"});
  // The script finds the built wheels by itself.
  if (results_stage.empty()) add_arguments(call, {component.distribution()});
  call.mounts = {"type=tmpfs,target=/tmp"};
  call.is_test = true;
  if (!results_stage.empty()) call.mounts.push_back(stage_mount(results_stage, kResultsMount));
  call.offline = true;
  return call;
}

Call add_user(const std::string& user, PrimaryGroup group) {
  Call call = shell_call("sh", "system/user.sh", {user, group == PrimaryGroup::Root ? "root" : "own"});
  call.offline = true;
  return call;
}

Call link_cuda_wheels() {
  Call call = shell_call("bash", "system/link_cuda_wheels.sh", {});
  call.offline = true;
  return call;
}

Call lay_out_toolkit(DevelToolkit toolkit, const Strings& gpus) {
  Call call = shell_call("bash", "system/toolkit.sh", {name_of(toolkit), join(gpus, " ")});
  call.offline = true;
  return call;
}

Call try_toolkit(const Strings& gpu_compiler) {
  Call call = shell_call("sh", "system/try_toolkit.sh", gpu_compiler);
  call.mounts = {"type=tmpfs,target=/tmp"};
  call.is_test = true;
  call.offline = true;
  return call;
}

Call foresee_python(const PythonExpectations& expected, const std::string& probes_stage) {
  Call call = shell_call("sh", "system/verify.sh", {"foresee"});
  call.mounts = {installers_mount(), stage_mount(probes_stage, kProbesMount)};
  call.input = expectations_json(expected);
  call.offline = true;
  return call;
}

Call verify_python(const PythonExpectations& expected, LateRequirements late, const Strings& uv_arguments) {
  const char* mode = late == LateRequirements::Install ? "install" : "refuse";
  Call call = shell_call("sh", "system/verify.sh", {mode});
  add_arguments(call, uv_arguments);
  call.mounts = {installers_mount(), uv_cache(), kNetrcSecret};
  call.input = expectations_json(expected);
  return call;
}

Call write_build_info(const std::string& json_members) {
  Call call = shell_call("sh", "system/build_info.sh");
  call.input = json_members;
  call.offline = true;
  return call;
}

Call with_writable_directories(Call call, const Strings& directories) {
  Call wrapper = shell_call("sh", "system/writable.sh");
  append(wrapper.command, directories);
  wrapper.command.emplace_back("--");
  add_arguments(wrapper, call.command);

  call.command = wrapper.command;
  append(call.scripts, wrapper.scripts);
  return call;
}

}  // namespace slipway::stack::kit

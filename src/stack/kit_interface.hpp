#pragma once

// Declares the paths, variables and calls that connect this program to the "kit": the scripts in kit/, which
// a generated Dockerfile runs to fetch, compile and install projects ("components"). That Dockerfile is
// generated from a stack, the TOML description of an image. docs/kit.md says who writes and reads each item.
//
// The scripts spell these paths and names out, so a change here needs the same change in kit/. The files in
// images, and the variables that users' build scripts see, are a released interface: their names must stay.

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/kit_names.hpp"
#include "stack/stack.hpp"

namespace slipway::stack::kit {

// The files that the kit leaves in an image, and the environment variables that are in no cache key.
using namespace kit_names;

// Directories that the kit fills or reads in stages that are not part of the final image.
constexpr const char* kInstallersDirectory = "/opt/installers";  // uv, sccache and `build`
constexpr const char* kCondaInstallerDirectory = "/opt/rattler";
constexpr const char* kCondaToolsDirectory = "/opt/tools";
constexpr const char* kCondaResultDirectory = "/result";
constexpr const char* kInstalledApartDirectory = "/result";  // has Python packages, at their final paths
constexpr const char* kFetchedSourceDirectory = "/source";
constexpr const char* kFetchedPatchesDirectory = "/patches";
constexpr const char* kSourcesDirectory = "/opt/src";  // has a directory for each component
constexpr const char* kResultsDirectory = "/out";      // has wheels/, packages/, files/ and facts/
// The archive or git repository that a source is made from, in the stage that holds only that input.
constexpr const char* kPackedSource = "/packed";

// A probe lists the build requirements that the lock lacks in this file of kResultsDirectory.
constexpr const char* kBackEndRequirementsFile = "build-requires";

// The stage from which later steps mount kInstallersDirectory.
constexpr const char* kInstallersStage = "stack.installers";

// Mount points for the files of other stages.
constexpr const char* kScriptsMount = "/mnt/kit";
constexpr const char* kInstallersMount = "/mnt/installers";
constexpr const char* kKeysMount = "/mnt/keys";
constexpr const char* kCondaPythonMount = "/mnt/conda";
constexpr const char* kRequirementsMount = "/mnt/requirements";
constexpr const char* kPackedSourceMount = "/mnt/packed";
constexpr const char* kPatchesMount = "/mnt/patches";
constexpr const char* kResultsMount = "/mnt/out";
constexpr const char* kProbesMount = "/mnt/probes";

// Mount points for caches, which are in no layer and no cache key.
constexpr const char* kPackageCacheMount = "/mnt/packages";
constexpr const char* kUvCacheMount = "/mnt/uv";
constexpr const char* kCompileCacheMount = "/mnt/cache";

// Packages that a vendor's base image often holds in a special build. These "frameworks" are protected: only
// a component may replace them.
constexpr std::array<std::string_view, 6> kFrameworks{"torch",  "torchvision", "torchaudio",
                                                      "triton", "jax",         "jaxlib"};
bool is_framework(std::string_view distribution);

// The frameworks that extensions link against. kit/compile/results.sh records their versions for each wheel.
constexpr std::array<std::string_view, 2> kLinkedFrameworks{"torch", "jaxlib"};

// The settings of a compile step, which kit/compile/ reads from environment variables.
struct CompileSettings {
  std::string vendor;        // SLIPWAY_VENDOR: "cuda" or "rocm"; empty for a compile without GPUs
  Strings gpus;              // SLIPWAY_GPUS: targets such as "sm_90" or "gfx942"
  bool own_targets = false;  // SLIPWAY_OWN_TARGETS: the compiler wrappers keep the project's target flags
  std::string compiler;      // SLIPWAY_COMPILER: such as "gcc-13"; empty for gcc
  Strings not_against;       // SLIPWAY_NOT_AGAINST: linked frameworks that may be installed, but are not used
  bool editable = false;     // SLIPWAY_EDITABLE: build an editable wheel, and put the source in the image
  Strings expected_files;    // SLIPWAY_EXPECT: glob patterns that must each match a result
  std::string cpu;           // SLIPWAY_CPU: the processor in place of -march=native; empty for a baseline
  bool has_no_recipe = false;   // SLIPWAY_NO_RECIPE: the kit guesses the variables that turn on GPU code
  bool check_gpu_code = false;  // SLIPWAY_CHECK_GPU_CODE: kernel sources must yield GPU code
  // SLIPWAY_ONE_TARGET_LIST: the project leaves no target out on purpose
  bool has_one_target_list = false;
  bool is_local_source = false;  // SLIPWAY_LOCAL_SOURCE: an editable source ships without its .git

  // Leaves out the settings that are empty or false.
  Variables variables() const;
};

// One run of a script. Each function below returns the call of one script, with the mounts that it needs.
struct Call {
  Strings scripts;  // the scripts that `command` names, relative to kit/; the caller mounts them
  Strings command;
  Strings mounts;  // the values of --mount flags
  std::string input;
  bool offline = false;
  bool is_test = false;  // the step runs again only if a file that the step has looked at changes
};

// Calls that set up a base.

struct RepositorySetup {
  std::string name;    // for the package manager's configuration files
  std::string family;  // "apt" or "dnf"
  std::string address;
  std::string key_file;    // empty for a repository without a key
  std::string keys_stage;  // if not empty, `key_file` is a path in this stage, and not in the base
  std::string priority;
};
Call add_repository(const RepositorySetup& setup);
// Points the base's sources of Debian's packages at the snapshot with this timestamp.
Call use_snapshot(const std::string& timestamp);

// Installs tools such as uv into `directory`, with the base's pip.
Call fetch_installers(const std::string& directory, const Strings& requirements);

enum class IfInstalled { Keep, Upgrade };
// A package is NAME, apt:NAME or dnf:NAME. A package that ends in "?" may be unavailable.
Call install_system_packages(const Strings& packages, IfInstalled if_installed);

struct PythonSetup {
  Python python;  // must not be from conda-forge alone, since that Python is simply copied
  bool sees_system_packages = false;
  std::string conda_stage;  // the stage with conda-forge's Python, for Python::From::Any
};
Call set_up_python(const PythonSetup& setup);
Call add_python_headers(const std::string& version);

struct CondaInstall {
  std::string prefix;
  Strings specifications;
  std::string unless_python;  // if the base or its distribution has this version, nothing is installed
};
Call install_conda_packages(const CondaInstall& install);
// Where the call above leaves the installed prefix, such as /result/tools for /opt/tools.
std::string conda_result_of(const std::string& prefix);

// Calls that fetch a source to kFetchedSourceDirectory.

struct GitRemote {
  std::string url;
  std::string packed_stage;  // if not empty, the repository is kPackedSource in this stage, and not at `url`
};
struct GitCheckout {
  std::string ref;
  std::string tag;
  bool all_submodules = false;
  Strings submodule_paths;
  Strings sparse_directories;
  bool lfs = false;
};
Call fetch_git_source(const GitRemote& remote, const GitCheckout& checkout);
// Writes the commit's changes to `file`. With `paths`, writes only the changes to those paths.
Call fetch_git_patch(const GitRemote& remote, const std::string& commit, const std::string& file,
                     const Strings& paths);

struct SdistDownload {
  std::string name;
  std::string specifier;
  std::string index;   // empty for the default index
  std::string sha256;  // empty if the sdist is not locked
  std::string python_version;
};
// Downloads the archive to kPackedSource.
Call fetch_sdist(const SdistDownload& download);
// Unpacks kPackedSource: from `packed_stage` if that is given, and otherwise from the step's own files.
Call unpack_archive(const std::optional<std::string>& packed_stage);
Call fetch_apt_source(const Source& source);

// Calls that build a component.

// `patches_stage` holds the patches as /1, /2 and so on. The names are for messages.
Call apply_patches(const std::string& directory, const std::string& patches_stage, const Strings& names);
// Runs the component's `prepare` and `build` scripts. The stage must have the variables of CompileSettings.
Call compile(const Component& component);

// What a probe asks the build back end of a Python project for.
enum class BackEndQuestion {
  None,
  Requirements,  // the build's requirements; a failure of the back end is tolerated
  Metadata,      // also the wheel's metadata
};
struct Probe {
  std::string toolkit_version;      // the version that the stack states; may be empty
  bool lacks_dependencies = false;  // components that this component is built against are not installed
  BackEndQuestion question = BackEndQuestion::None;
};
// Tries the compilers and the back end, in the environment of compile(). Leaves the answers in
// kResultsDirectory.
Call probe(const Component& component, const Probe& probe);

// Calls that install into a stage, and that finish an image.

struct PipInstall {
  Strings requirements;
  Strings provided;              // distributions that components provide, which no index may serve
  Strings protected_frameworks;  // the step fails if the requirements would replace one of these
  Strings uv_arguments;
  std::string files_stage;  // if not empty, every file of this stage is a requirements file to install too
};
Call install_python_packages(const PipInstall& install);
// Leaves the files of the locked packages `names` in kInstalledApartDirectory, and keeps no download.
Call install_python_packages_apart(const PipInstall& install, const Strings& names);
// Lets group 0 write the files of kInstalledApartDirectory that belong in the directories.
Call make_copy_writable(const Strings& directories);
// Skips the packages that are not installed.
Call uninstall_python_packages(const Strings& names);

struct ResultsInstall {
  std::string component;
  std::string results_stage;
  bool may_replace_files = false;
  bool keep_wheels = false;  // copy the wheels to kWheelsDirectory, and do not install them
  Strings uv_arguments;
};
Call install_results(const ResultsInstall& install);

Call run_script(const std::string& script);
// Runs the script without a network, in an empty /tmp.
Call run_smoke_test(const std::string& script);
// The smoke test that every component gets. `results_stage` is empty for a prebuilt component.
Call test_imports(const Component& component, const std::string& results_stage);

enum class PrimaryGroup { Own, Root };
// `user` is USER or USER:GROUP. Does nothing if the image has that user and that group.
Call add_user(const std::string& user, PrimaryGroup group);

// Makes /usr/local/cuda lead to the nvcc that the image has from a wheel, unless that path is taken.
Call link_cuda_wheels();

// The GPU toolkit of a devel image.
enum class DevelToolkit { None, CudaWheels, CudaFromCondaForge, InstalledCuda, Rocm };
// Makes the toolkit usable at $CUDA_HOME or $ROCM_PATH, which the stage must have set.
Call lay_out_toolkit(DevelToolkit toolkit, const Strings& gpus);
// The smoke test of a devel image. `gpu_compiler` is a program with its flags, and may be empty.
Call try_toolkit(const Strings& gpu_compiler);

// What the Python packages of a finished image must satisfy.
struct PythonExpectations {
  struct Requirement {
    std::string requirer;  // for messages, such as "the lock"
    std::string text;
  };
  std::vector<Requirement> wanted;
  Variables provided;                    // the component that provides a distribution, by distribution
  Strings exact;                         // NAME==VERSION for each prebuilt component
  Strings base_frameworks;               // the frameworks that the image keeps from its base
  std::map<std::string, Strings> relax;  // the requirements that may have any version, by distribution
};
// A late requirement is a requirement of a built wheel that the lock lacks.
// Installed late requirements are written to kLateRequirementsList.
enum class LateRequirements { Install, Refuse };
Call verify_python(const PythonExpectations& expected, LateRequirements late, const Strings& uv_arguments);
// The same check before any compile. `probes_stage` has a directory with the answers of each component's
// probe. Late requirements are written to kLateRequirementsList, and are not installed.
Call foresee_python(const PythonExpectations& expected, const std::string& probes_stage);

// Writes kBuildInfoFile. `json_members` are the members that the stack decides, each followed by a comma.
Call write_build_info(const std::string& json_members);

// Wraps a call, so that group 0 may write the directories and the files that the call puts in them.
Call with_writable_directories(Call call, const Strings& directories);

}  // namespace slipway::stack::kit

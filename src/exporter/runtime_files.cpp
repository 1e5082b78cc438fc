// Generates the files from which Apptainer and enroot, two container runtimes for HPC clusters, read an
// image's environment and command. The files are added to the in-memory tree of the image's root file system.

#include "exporter/runtime_files.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "base/text.hpp"

namespace slipway::exporter {
namespace {

using image::FinalSymlink;

constexpr uint16_t kDataFileMode = 0644;
constexpr uint16_t kScriptMode = 0755;
constexpr uint16_t kDirectoryMode = 0755;
constexpr uint16_t kTmpDirectoryMode = 01777;

// Adds the directory of the host's GPU driver libraries to the library search path.
constexpr const char* kDriverPathScript =
    "#!/bin/sh\n"
    "export LD_LIBRARY_PATH=\"${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}/.singularity.d/libs\"\n";

// Quotes each argument for the shell, and puts a space after each argument.
std::string quote_arguments(const std::vector<std::string>& arguments) {
  std::string text;
  for (const std::string& argument : arguments) text += shell_quote(argument) + " ";
  return text;
}

// Returns shell code that starts the image's command.
// As in Docker, the user's arguments replace CMD, and are appended to ENTRYPOINT.
std::string start_commands(const image::Config& config) {
  std::string default_arguments = quote_arguments(config.cmd);
  if (config.cmd.empty() && config.entrypoint.empty()) default_arguments = "/bin/sh";

  return fmt::format(
      "[ $# -gt 0 ] || set -- {}\n"
      "exec {}\"$@\"\n",
      default_arguments, quote_arguments(config.entrypoint));
}

bool is_shell_variable_name(const std::string& name) {
  if (name.empty() || std::isdigit(static_cast<unsigned char>(name.front())) != 0) return false;
  return std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
}

// The usual way to write an apostrophe inside single quotes is '\''. Apptainer's built-in shell wrongly keeps
// that backslash, so the apostrophe is put in double quotes instead.
std::string quote_for_apptainer(const std::string& value) {
  return "'" + replace_all(value, "'", R"('"'"')") + "'";
}

// Variables whose names a shell would reject are omitted.
std::string apptainer_environment_script(const image::Config& config) {
  std::string script = "#!/bin/sh\n";
  for (const std::string& variable : config.env) {
    const auto [name, value] = cut(variable, '=');
    if (!is_shell_variable_name(name)) continue;
    script += "export " + name + "=" + quote_for_apptainer(value.value_or("")) + "\n";
  }
  return script;
}

// Appends the config's variables to the image's own /etc/environment.
// That file has one variable on each line, so variables that contain a newline are omitted.
std::string enroot_environment_file(const std::string& existing_text, const image::Config& config) {
  std::string text = existing_text;
  if (!text.empty()) text += "\n";
  for (const std::string& variable : config.env) {
    if (variable.find('\n') == std::string::npos) text += variable + "\n";
  }
  return text;
}

std::string enroot_start_script(const image::Config& config) {
  const std::string working_directory = config.working_dir.empty() ? "/" : config.working_dir;
  return "cd " + shell_quote(working_directory) + " || exit\n" + start_commands(config);
}

// Edits a root file system. Symlinks in a path's directories are followed, as they are in a container.
class RootfsEditor {
 public:
  RootfsEditor(const image::NodePtr& tree, store::ContentStore& contents)
      : tree_(tree), contents_(contents) {}

  // Returns an empty string if the file does not exist.
  std::string read_file(const char* path) {
    const image::NodePtr file = tree_.find(tree_.resolve(RootPath(path), FinalSymlink::Follow));
    if (!file || file->info.size == 0) return "";
    return contents_.read_all(file->info.content, file->info.size);
  }

  // Replaces whatever is at `path`. A symlink at `path` itself is replaced too, and is not followed.
  void write_file(const char* path, const std::string& text, uint16_t mode) {
    const RootPath resolved = tree_.resolve(RootPath(path), FinalSymlink::Keep);
    tree_.make_directories(resolved.parent(), {});
    const image::FileInfo info{
        .type = image::FileType::Regular, .mode = mode, .size = text.size(), .content = contents_.add(text)};
    tree_.put(resolved, image::make_node(info));
  }

  void create_file_if_missing(const char* path) {
    const RootPath resolved = tree_.resolve(RootPath(path), FinalSymlink::Keep);
    if (!tree_.find(resolved)) write_file(path, "", kDataFileMode);
  }

  void create_directory_if_missing(const char* path, uint16_t mode) {
    const RootPath resolved = tree_.resolve(RootPath(path), FinalSymlink::Follow);
    tree_.make_directories(resolved.parent(), {});
    if (!tree_.find(resolved)) tree_.make_directories(resolved, {.mode = mode});
  }

  // Makes `path` a real directory. Any file or symlink that is in the way is replaced.
  void force_directory(const char* path) { tree_.make_directories(RootPath(path), {}); }

  image::NodePtr finish() { return tree_.finish(); }

 private:
  image::TreeEditor tree_;
  store::ContentStore& contents_;
};

void add_mount_points(RootfsEditor& rootfs) {
  for (const char* path : {"/dev", "/proc", "/sys", "/home", "/root"}) {
    rootfs.create_directory_if_missing(path, kDirectoryMode);
  }
  for (const char* path : {"/tmp", "/var/tmp"}) rootfs.create_directory_if_missing(path, kTmpDirectoryMode);
  for (const char* path : {"/etc/hosts", "/etc/resolv.conf"}) rootfs.create_file_if_missing(path);
}

// The directory has its name from Singularity, the former name of Apptainer.
void add_apptainer_files(RootfsEditor& rootfs, const image::Config& config) {
  // With --nv or --rocm, Apptainer bind-mounts the host's GPU driver libraries here.
  rootfs.force_directory("/.singularity.d/libs");

  // Apptainer sources the scripts of env/ in the order of their names.
  rootfs.write_file("/.singularity.d/env/10-docker2singularity.sh", apptainer_environment_script(config),
                    kScriptMode);
  rootfs.write_file("/.singularity.d/env/99-base.sh", kDriverPathScript, kScriptMode);

  rootfs.write_file("/.singularity.d/runscript", "#!/bin/sh\n" + start_commands(config), kScriptMode);
  rootfs.write_file("/.singularity.d/labels.json", dump_json(Json(config.labels)) + "\n", kDataFileMode);
}

void add_enroot_files(RootfsEditor& rootfs, const image::Config& config, const std::string& old_environment) {
  rootfs.write_file("/etc/environment", enroot_environment_file(old_environment, config), kDataFileMode);
  rootfs.write_file("/etc/rc", enroot_start_script(config), kDataFileMode);
}

}  // namespace

image::NodePtr add_runtime_files(const image::NodePtr& tree, const image::Config& config,
                                 store::ContentStore& contents) {
  RootfsEditor rootfs(tree, contents);
  add_mount_points(rootfs);

  const std::string old_environment = rootfs.read_file("/etc/environment");
  add_apptainer_files(rootfs, config);
  add_enroot_files(rootfs, config, old_environment);
  return rootfs.finish();
}

}  // namespace slipway::exporter

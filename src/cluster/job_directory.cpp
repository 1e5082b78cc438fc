// Manages the private directory through which a build passes secrets and variables to its cluster jobs, and
// removes the directories that dead builds have left. Also generates each job's shell script, which starts a
// worker: the Slipway process that builds one stage.
//
// A directory is named after the user, the "spec" (the description of the build that workers read), and the
// "origin" (the way in which the build reached its cluster).

#include "cluster/job_directory.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <system_error>
#include <utility>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "plan/arguments.hpp"

namespace slipway::cluster {
namespace {

constexpr const char* kVariablesFile = "variables";
constexpr mode_t kOwnerOnly = 0600;
constexpr size_t kSpecIdDigits = 12;
constexpr size_t kSecretIdDigits = 16;
constexpr size_t kOriginIdDigits = 8;

// A live build has no job for a moment between two submissions. So a directory counts as abandoned only after
// this time without a change. A longer time is safer for live builds, but leaves the secrets of a dead
// build on disk for longer.
constexpr std::chrono::minutes kAbandonedAfter(2);
// The jobs of another cluster cannot be listed. This time must exceed the longest wait in a queue.
constexpr std::chrono::days kForeignAbandonedAfter(30);

std::string origin_id(const std::string& origin) {
  return Digest::of(origin).hex().substr(0, kOriginIdDigits);
}

bool is_private_directory(const fs::path& path) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0) return false;
  const bool others_have_access = (status.st_mode & (S_IRWXG | S_IRWXO)) != 0;
  return S_ISDIR(status.st_mode) && status.st_uid == ::geteuid() && !others_have_access;
}

// A job that is being stopped may still write its log, and then the directory cannot be removed.
// The secrets must go in any case, so no error stops the removal.
void remove_job_directory(const fs::path& directory) {
  std::error_code ignored;
  for (const std::string& name : list_directory_if_exists(directory)) fs::remove(directory / name, ignored);
  fs::remove(directory, ignored);
}

bool has_recent_file(const fs::path& directory, std::chrono::minutes age) {
  const fs::file_time_type threshold = fs::file_time_type::clock::now() - age;
  std::error_code ignored;  // another build may be removing the files
  for (const std::string& name : list_directory_if_exists(directory)) {
    if (fs::last_write_time(directory / name, ignored) > threshold) return true;
  }
  return false;
}

// The parent of the job directories may hold other things too, which must never be removed.
bool looks_like_job_directory(const fs::path& path) {
  std::error_code ignored;
  return !fs::is_symlink(path, ignored) && is_file(path / kVariablesFile);
}

}  // namespace

std::vector<std::string> worker_command(const std::string& program, const cache::Location& cache,
                                        const Digest& spec, const std::string& stage,
                                        const std::vector<std::string>& flags) {
  std::vector<std::string> command{program, "worker", "--cache=" + cache.flag_value()};
  command.insert(command.end(), flags.begin(), flags.end());
  command.insert(command.end(), {spec.hex(), stage});
  return command;
}

std::vector<std::string> flags_for_nodes(unsigned nodes, const engine::Options& options) {
  if (nodes == 1) return {};
  std::vector<std::string> flags{fmt::format("--nodes={}", nodes)};
  if (!options.spreads_unhinted_steps) flags.emplace_back("--spread-hinted-only");
  return flags;
}

std::string short_spec_id(const Digest& spec) { return spec.hex().substr(0, kSpecIdDigits); }

JobDirectory::JobDirectory(fs::path directory, const engine::Options& options,
                           const plan::Options& plan_options)
    : directory_(std::move(directory)) {
  // The parent is often shared, so another user may have created a directory or a symlink of this name.
  create_private_directory(directory_);
  if (!is_private_directory(directory_)) {
    throw Error(Fault::Host, directory_.string() + " is not a private directory of yours")
        .remedy("remove that path, or set folder in [slurm] of the site settings");
  }

  // The variables file marks a job directory for later removal, so the file must exist before any secret.
  write_variables(options, plan_options);
  write_secrets(options);
}

// A flag such as --build-env=NAME, without a value, makes the worker read the value from its environment.
void JobDirectory::write_variables(const engine::Options& options, const plan::Options& plan_options) {
  std::string exports;
  const auto add_variable = [&](const std::string& flag, const std::string& name, const std::string& value) {
    exports += "export " + shell_quote(name + "=" + value) + "\n";
    worker_flags_.push_back(flag + "=" + name);
  };

  for (const std::string& entry : options.env) {
    const auto [name, value] = cut(entry, '=');
    add_variable("--build-env", name, value.value_or(""));
  }
  for (const auto& [name, value] : plan_options.build_args) {
    if (plan::is_proxy_argument(name)) add_variable("--build-arg", name, value);
  }
  write_file_atomically(directory_ / kVariablesFile, exports, kOwnerOnly);
}

void JobDirectory::write_secrets(const engine::Options& options) {
  for (const auto& [id, value] : options.secrets) {
    // A secret's id may hold any character, so the file is named by a hash of the id.
    const fs::path file = directory_ / ("secret-" + Digest::of(id).hex().substr(0, kSecretIdDigits));
    write_file_atomically(file, value, kOwnerOnly);
    worker_flags_.push_back("--secret=" + csv_field("id=" + id) + "," + csv_field("src=" + file.string()));
  }
}

std::string JobDirectory::script(std::vector<std::string> command, const std::string& node_name_variable,
                                 const std::optional<ArrayVariables>& array) const {
  command.insert(command.end(), worker_flags_.begin(), worker_flags_.end());
  for (std::string& word : command) word = shell_quote(word);
  if (array)
    command.push_back(
        fmt::format(R"({}="${}" {}="${}")", kTeamFlag, array->id, kNodeNumberFlag, array->index));

  // The first event starts with a newline, because an earlier run may have been killed in the middle of a
  // line. SLIPWAY_STORE is unset so that the worker keeps its local cache (the "store") on its own node.
  return fmt::format(R"(#!/bin/sh
printf '\n{{"event":"job","node":"%s"}}\n' "${node_name}"
. {variables}
unset SLIPWAY_STORE
{command} --progress=json || exit
echo '{{"event":"done"}}'
)",
                     fmt::arg("node_name", node_name_variable),
                     fmt::arg("variables", shell_quote((directory_ / kVariablesFile).string())),
                     fmt::arg("command", join(command, " ")));
}

void JobDirectory::remove() const { remove_job_directory(directory_); }

fs::path JobDirectories::path_for(const Digest& spec) const {
  const std::string prefix = fmt::format("{}-{}-", ::geteuid(), short_spec_id(spec));
  fs::path own_path = parent / (prefix + origin_id(origin));
  if (!active_specs.contains(short_spec_id(spec)) || looks_like_job_directory(own_path)) return own_path;

  // The jobs were submitted from another host of this cluster.
  for (const std::string& name : list_directory_if_exists(parent)) {
    if (name.starts_with(prefix) && looks_like_job_directory(parent / name)) return parent / name;
  }
  return own_path;
}

void JobDirectories::remove_abandoned() const {
  const std::string own_uid = std::to_string(::geteuid());
  for (const std::string& name : list_directory_if_exists(parent)) {
    // The names of release 0.1.0 have no origin.
    const std::vector<std::string> fields = split(name, '-');
    if (fields.size() < 2 || fields[0] != own_uid || active_specs.contains(fields[1])) continue;

    std::chrono::minutes age = kForeignAbandonedAfter;
    if (fields.back() == origin_id(origin)) age = kAbandonedAfter;
    const fs::path directory = parent / name;
    if (!has_recent_file(directory, age) && looks_like_job_directory(directory))
      remove_job_directory(directory);
  }
}

}  // namespace slipway::cluster

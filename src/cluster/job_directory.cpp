#include "cluster/job_directory.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "plan/arguments.hpp"

namespace slipway::cluster {
namespace {

// Jobs that are being stopped may still write their logs, but the secrets must go.
void empty_and_remove(const fs::path& directory) {
  std::error_code ignored;
  for (const std::string& name : names_in(directory)) fs::remove(directory / name, ignored);
  fs::remove(directory, ignored);
}

}  // namespace

std::vector<std::string> worker_command(const std::string& program, const cache::Location& cache,
                                        const Digest& spec, const std::string& stage) {
  return {program, "worker", "--cache=" + cache.flag_value(), spec.hex(), stage};
}

JobDirectory::JobDirectory(const fs::path& parent, const Digest& spec, const engine::Options& options,
                           const plan::Options& plan)
    : directory_(parent / fmt::format("{}-{}", ::geteuid(), short_name(spec))) {
  create_private_directory(directory_);
  if (struct stat status{}; ::lstat(directory_.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
                            status.st_uid != ::geteuid() || (status.st_mode & 077) != 0)
    throw Error(Fault::Host, directory_.string() + " is not a private directory of yours")
        .remedy("remove it, or set directory in [slurm] of the site settings");
  std::string variables;
  const auto pass = [&](const std::string& flag, const std::string& name, const std::string& value) {
    variables += "export " + shell_quote(name + "=" + value) + "\n";
    flags_.push_back(flag + "=" + name);
  };
  for (const std::string& entry : options.env)
    pass("--build-env", cut(entry, '=').before, cut(entry, '=').after.value_or(""));
  for (const auto& [name, value] : plan.build_args) {
    if (plan::is_proxy_argument(name)) pass("--build-arg", name, value);
  }
  // Before the secrets, since `sweep` knows the directory by this file.
  write_file_atomically(directory_ / "variables", variables, 0600);
  for (const auto& [id, value] : options.secrets) {
    const fs::path file = directory_ / ("secret-" + Digest::of(id).hex().substr(0, 16));
    write_file_atomically(file, value, 0600);
    flags_.push_back("--secret=" + csv_field("id=" + id) + "," + csv_field("src=" + file.string()));
  }
}

std::string JobDirectory::script(std::vector<std::string> command) const {
  command.insert(command.end(), flags_.begin(), flags_.end());
  for (std::string& word : command) word = shell_quote(word);
  return fmt::format(R"(#!/bin/sh
printf '\n{{"event":"job","node":"%s"}}\n' "$SLURMD_NODENAME"
. {}
unset SLIPWAY_STORE
{} --progress=json || exit
echo '{{"event":"done"}}'
)",
                     shell_quote((directory_ / "variables").string()), join(command, " "));
}

void JobDirectory::remove() const { empty_and_remove(directory_); }

void JobDirectory::sweep(const fs::path& parent, const std::set<std::string>& busy) {
  for (const std::string& name : names_in(parent)) {
    const auto [user, spec] = cut(name, '-');
    if (user != std::to_string(::geteuid()) || busy.contains(spec.value_or(""))) continue;
    // Another build may be between two jobs. Its logs say when it last had one.
    bool is_recent = false;
    std::error_code gone;
    for (const std::string& file : names_in(parent / name))
      is_recent |= fs::last_write_time(parent / name / file, gone) >
                   fs::file_time_type::clock::now() - std::chrono::minutes(2);
    if (!is_recent && !fs::is_symlink(parent / name, gone) && is_file(parent / name / "variables"))
      empty_and_remove(parent / name);
  }
}

}  // namespace slipway::cluster

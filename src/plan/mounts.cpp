// Turns the --mount flags of a RUN into validated descriptions of bind, cache, tmpfs, secret and ssh mounts.
// The default ids, targets and modes are the same as BuildKit's.
// plan_mounts() is declared in plan/steps.hpp.

#include <cstdint>
#include <string>
#include <utility>

#include "plan/arguments.hpp"
#include "plan/mount_options.hpp"
#include "plan/steps.hpp"

namespace slipway::plan {
namespace {

constexpr uint16_t kDefaultSecretMode = 0400;
constexpr uint16_t kDefaultSshSocketMode = 0600;

// The absolute path of the mount point. A relative target starts at the working directory.
RootPath mount_target(const MountOptions& options, const InstructionContext& context,
                      const std::string& default_target = "") {
  const std::string text = options.text("target");
  RootPath target = RootPath(context.config.working_dir).resolve(text.empty() ? default_target : text);
  if (!target.is_root()) return target;

  // `slipway check` does not look up the base image, whose working directory could make a relative target
  // such as "." valid. This call lets the check report the error below as a warning.
  if (!text.starts_with('/')) context.scope.note_use_of_working_directory();
  std::string cause = "a mount cannot have the root directory as its target";
  if (text.empty()) cause = "the mount has no target";
  throw options.error(cause, "target").remedy("add target=/some/directory to the mount");
}

Mount bind_mount(const MountOptions& options, const InstructionContext& context) {
  options.reject({"required", "size", "sharing", "mode", "uid", "gid"});
  RootPath target = mount_target(options, context);

  BindMount bind{.from = {.kind = Source::Kind::Context}};
  if (!options.text("from").empty()) bind.from = context.find_source(options.text("from"));
  bind.source = RootPath(options.text("source"));
  bind.writable = options.is_writable();
  return {.target = std::move(target), .what = std::move(bind)};
}

// Without an "id" option, the id is the normalised target. The working directory is not part of the id.
std::string default_cache_id(const std::string& target) {
  if (target.starts_with('/')) return RootPath(target).str();
  return "./" + RootPath(target).relative();
}

std::string cache_id(const MountOptions& options, const InstructionContext& context) {
  std::string id = options.text("id");
  if (id.empty()) id = default_cache_id(options.text("target"));

  const std::string id_namespace = build_arg_value(context.scope.state().options, "BUILDKIT_CACHE_MOUNT_NS");
  if (id_namespace.empty()) return id;
  return id_namespace + '/' + id;
}

Sharing cache_sharing(const MountOptions& options) {
  const std::string sharing = options.choice("sharing", {"shared", "private", "locked"});
  if (sharing == "private") return Sharing::Private;
  if (sharing == "locked") return Sharing::Locked;
  return Sharing::Shared;
}

Mount cache_mount(const MountOptions& options, const InstructionContext& context) {
  options.reject({"required", "size"});
  CacheMount cache{.source = RootPath(options.text("source")),
                   .uid = options.numeric_id("uid"),
                   .gid = options.numeric_id("gid"),
                   .mode = options.mode(),
                   .writable = options.is_writable()};
  cache.id = cache_id(options, context);
  cache.sharing = cache_sharing(options);
  if (!options.text("from").empty()) cache.from = context.find_source(options.text("from"));
  return {.target = mount_target(options, context), .what = std::move(cache)};
}

Mount tmpfs_mount(const MountOptions& options, const InstructionContext& context) {
  options.reject({"required", "sharing", "mode", "uid", "gid", "from"});
  return {.target = mount_target(options, context),
          .what = TmpfsMount{.size = options.size(), .writable = options.is_writable()}};
}

// The secret is named by "id", or by its alias "source", or else by the file name of the target.
std::string secret_id(const MountOptions& options) {
  if (!options.text("id").empty()) return options.text("id");
  if (!options.text("source").empty()) return options.text("source");

  std::string file_name = RootPath(options.text("target")).name();
  if (file_name.empty()) {
    throw options.error("the secret mount names no secret", "id").remedy("add id=NAME to the mount");
  }
  return file_name;
}

Mount secret_mount(const MountOptions& options, const InstructionContext& context) {
  options.reject({"size", "sharing", "from"});
  if (!options.text("id").empty() && !options.text("source").empty()) {
    throw options.error("a secret mount takes an id or a source, not both", "id")
        .remedy("keep the id, and name the file when you build: --secret id=NAME,src=FILE");
  }

  SecretMount secret{.required = options.boolean("required"),
                     .uid = options.numeric_id("uid").value_or(0),
                     .gid = options.numeric_id("gid").value_or(0),
                     .mode = options.mode().value_or(kDefaultSecretMode)};
  secret.id = secret_id(options);

  // With "env", the secret is also a file only if the mount has a target.
  if (options.has("env")) {
    secret.variable = options.text("env");
    if (secret.variable.empty()) secret.variable = secret.id;
    secret.as_file = !options.text("target").empty();
  }

  const std::string default_target = "/run/secrets/" + RootPath(secret.id).name();
  return {.target = mount_target(options, context, default_target), .what = std::move(secret)};
}

// `ssh_index` counts the SSH mounts of one RUN, from 0.
Mount ssh_mount(const MountOptions& options, const InstructionContext& context, size_t ssh_index) {
  options.reject({"size", "sharing", "from"});
  RootPath target = mount_target(options, context, "/run/buildkit/ssh_agent." + std::to_string(ssh_index));

  SshMount ssh{.id = options.text("id"),
               .required = options.boolean("required"),
               .uid = options.numeric_id("uid").value_or(0),
               .gid = options.numeric_id("gid").value_or(0),
               .mode = options.mode().value_or(kDefaultSshSocketMode)};
  if (ssh.id.empty()) ssh.id = "default";
  return {.target = std::move(target), .what = std::move(ssh)};
}

}  // namespace

std::vector<Mount> plan_mounts(const std::vector<dockerfile::MountFields>& mounts,
                               const InstructionContext& context) {
  // All option names are validated before any value is expanded. Once an instruction has read a variable
  // without a value, `slipway check` reports its errors only as warnings. A misspelt name must stay an error.
  for (const dockerfile::MountFields& fields : mounts) {
    for (const dockerfile::MountField& field : fields) validate_mount_field(field, context);
  }

  std::vector<Mount> planned;
  size_t ssh_count = 0;
  for (const dockerfile::MountFields& fields : mounts) {
    const MountOptions options(fields, context);
    if (options.type() == "bind") {
      planned.push_back(bind_mount(options, context));
    } else if (options.type() == "cache") {
      planned.push_back(cache_mount(options, context));
    } else if (options.type() == "tmpfs") {
      planned.push_back(tmpfs_mount(options, context));
    } else if (options.type() == "secret") {
      planned.push_back(secret_mount(options, context));
    } else {
      planned.push_back(ssh_mount(options, context, ssh_count));
      ++ssh_count;
    }
    context.scope.state().budget.spend(sizeof(Mount) + planned.back().target.str().size());
  }
  return planned;
}

}  // namespace slipway::plan

// Acquires what each --mount flag of a RUN needs, such as a cache directory, a secret or an SSH relay, and
// adds the mount to the container.

#include "engine/run/attach_mounts.hpp"

#include <variant>

#include "base/error.hpp"
#include "base/text.hpp"
#include "engine/run/container_builder.hpp"
#include "engine/run/mount_files.hpp"

namespace slipway::engine {
namespace {

constexpr uint16_t kScriptFileMode = 0755;

image::NodePtr load_cache_seed(store::Store& store, const RunSpec::Mount& mount) {
  image::NodePtr seed = load_mount_files(store, mount.files);
  if (!seed->is_directory()) {
    throw Error(Fault::Step, "the source of a cache mount is a file").remedy("give a directory as source=");
  }
  return seed;
}

// A cache mount's "identity" is the digest that names the cache.
// All steps acquire their caches in the order of the identities, so two steps cannot deadlock.
// A cache that a step mounts twice is acquired once.
std::map<Digest, CacheDirectory> acquire_caches(const RunSpec& spec, store::Store& store,
                                                const std::function<void(std::string_view)>& print) {
  std::map<Digest, const RunSpec::Mount*> by_identity;
  for (const RunSpec::Mount& mount : spec.mounts) {
    const bool is_cache = std::holds_alternative<plan::CacheMount>(mount.definition.what);
    if (is_cache) by_identity.emplace(mount.identity, &mount);
  }

  std::map<Digest, CacheDirectory> directories;
  for (const auto& entry : by_identity) {
    const RunSpec::Mount& mount = *entry.second;
    const auto& cache = std::get<plan::CacheMount>(mount.definition.what);
    const auto load_seed = [&] { return load_cache_seed(store, mount); };
    directories.emplace(mount.identity, acquire_cache(store, cache, mount.identity, load_seed, print));
  }
  return directories;
}

// An optional secret that was not given yields an empty variable and no file.
void attach_secret(ContainerBuilder& builder, const RootPath& target, const plan::SecretMount& secret,
                   const Options& options) {
  const auto entry = options.secrets.find(secret.id);
  if (entry == options.secrets.end()) {
    if (secret.required) {
      throw Error(Fault::Step, "the secret " + quote(secret.id) + " is required, but was not given")
          .remedy("add --secret id=" + printable(secret.id) + ",src=FILE");
    }
    if (!secret.variable.empty()) builder.set_variable(secret.variable, "");
    return;
  }

  const std::string& value = entry->second;
  if (!secret.variable.empty()) builder.set_variable(secret.variable, value);
  if (secret.as_file) {
    const sandbox::MemoryFile file{
        .content = value, .mode = secret.mode, .uid = secret.uid, .gid = secret.gid};
    builder.mount({.target = target, .source = file});
  }
}

// Returns null if the agent is optional and was not given.
const SshAgent* find_ssh_agent(const plan::SshMount& ssh, const Options& options) {
  if (options.ssh_agents.contains(ssh.id)) return options.ssh_agents.at(ssh.id).get();
  if (!ssh.required) return nullptr;
  throw Error(Fault::Step, "the SSH agent " + quote(ssh.id) + " is required, but was not given")
      .remedy("add --ssh " + printable(ssh.id));
}

void attach_ssh_agent(ContainerBuilder& builder, const RootPath& target, const plan::SshMount& ssh,
                      store::Store& store, const Options& options, HeldMounts& held) {
  builder.set_variable_if_unset("SSH_AUTH_SOCK", target.str());
  const SshAgent* agent = find_ssh_agent(ssh, options);
  if (agent == nullptr) return;

  held.ssh_relays.push_back(std::make_unique<SshRelay>(agent->socket(), ssh, store.scratch()));
  const sandbox::HostPath relay_socket{.path = held.ssh_relays.back()->socket(), .writable = true};
  builder.mount({.target = target, .source = relay_socket});
}

}  // namespace

HeldMounts attach_mounts(const RunSpec& spec, ContainerBuilder& builder, store::Store& store,
                         const Options& options, const std::function<void(std::string_view)>& print) {
  HeldMounts held{.caches = acquire_caches(spec, store, print)};

  for (const RunSpec::Mount& mount : spec.mounts) {
    const RootPath& target = mount.definition.target;
    const auto& kind = mount.definition.what;
    if (const auto* bind = std::get_if<plan::BindMount>(&kind)) {
      builder.mount_files(target, mount.files, *bind);
    } else if (const auto* cache = std::get_if<plan::CacheMount>(&kind)) {
      const fs::path& directory = held.caches.at(mount.identity).path;
      builder.mount({target, sandbox::HostPath{.path = directory, .writable = cache->writable}});
    } else if (const auto* tmpfs = std::get_if<plan::TmpfsMount>(&kind)) {
      builder.mount({target, sandbox::Tmpfs{.size = tmpfs->size, .writable = tmpfs->writable}});
    } else if (const auto* secret = std::get_if<plan::SecretMount>(&kind)) {
      attach_secret(builder, target, *secret, options);
    } else if (const auto* ssh = std::get_if<plan::SshMount>(&kind)) {
      attach_ssh_agent(builder, target, *ssh, store, options, held);
    } else {
      const auto& script = std::get<plan::ScriptMount>(kind);
      builder.mount({target, sandbox::MemoryFile{.content = script.content, .mode = kScriptFileMode}});
    }
  }
  return held;
}

}  // namespace slipway::engine

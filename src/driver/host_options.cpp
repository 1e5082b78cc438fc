// Turns the flags that concern this host (such as --memory, --build-env and --secret) into the
// engine's options. Refuses a --build-env variable that might change a step's files.

#include "driver/host_options.hpp"

#include <fmt/core.h>
#include <fnmatch.h>
#include <re2/re2.h>

#include "base/text.hpp"
#include "engine/run/ssh.hpp"

namespace slipway::driver {
namespace {

// Whether a variable only sets a job count, or says where a compiler cache is.
bool is_known_to_be_harmless(const std::string& name, const std::string& entry) {
  static const RE2 job_counts(
      R"((?:\w+_)?(?:JOBS|NUM_THREADS)|CMAKE_BUILD_PARALLEL_LEVEL|NVCC_THREADS|NVTE_BUILD_THREADS_PER_JOB|UV_CONCURRENT_\w+)");
  static const RE2 sccache_settings(
      R"(SCCACHE_(?:DIR|CACHE_SIZE|IDLE_TIMEOUT|BUCKET|ENDPOINT|REGION|(?:S3|GCS|REDIS|MEMCACHED|WEBDAV|AZURE|GHA)\w*))");
  static const RE2 ccache_settings(
      R"(CCACHE_(?:DIR|MAXSIZE|DISABLE|READONLY|REMOTE_STORAGE|REMOTE_ONLY|SECONDARY_STORAGE))");
  // MAKEFLAGS could hold any option of make, so the value is checked too.
  static const RE2 only_job_flags(R"((?:MAKE|NINJA)FLAGS=(?: *(?:-[jl] ?|--jobs=|--load-average=)[\d.]+)*)");

  return RE2::FullMatch(name, job_counts) || RE2::FullMatch(name, sccache_settings) ||
         RE2::FullMatch(name, ccache_settings) || RE2::FullMatch(entry, only_job_flags);
}

// A --build-env variable is in no cache key. So the variable must be unable to change a step's files.
void require_harmless(const std::string& entry, const site::Settings& settings) {
  const std::string name = cut(entry, '=').before;
  if (is_known_to_be_harmless(name, entry)) return;
  for (const std::string& pattern : settings.build_env) {
    if (::fnmatch(pattern.c_str(), name.c_str(), 0) == 0) return;
  }
  throw Error(Fault::Input,
              "--build-env " + quote(name) + " might change what a step makes, and is in no cache key")
      .remedy(
          "use --build-arg; or, if the variable cannot change a step's files, list it under env_names in "
          "[build] of the site settings");
}

std::shared_ptr<engine::SshAgent> start_agent(const SshSource& source) {
  try {
    return std::make_shared<engine::SshAgent>(source.paths);
  } catch (Error& error) {
    error.prefix("--ssh " + printable(source.id));
    throw;
  }
}

}  // namespace

engine::Options prepare_host(const HostRequest& request, const site::Settings& settings) {
  for (const std::string& entry : request.build_env) require_harmless(entry, settings);

  engine::Options options{.budget = sandbox::Budget::claim(request.memory, request.cpus),
                          .env = request.build_env,
                          .caches_compiles = request.caches_compiles && settings.compile_cache,
                          .verified_share = request.verified_percent / 100};
  set_credentials(options, request);
  return options;
}

void set_credentials(engine::Options& options, const HostRequest& request) {
  options.secrets.clear();
  options.ssh_agents.clear();
  for (const SecretSource& secret : request.secrets) options.secrets[secret.id] = secret.read();
  for (const SshSource& source : request.ssh) options.ssh_agents.emplace(source.id, start_agent(source));
}

std::vector<std::string> flags_for_workers(const BuildRequest& request) {
  std::vector<std::string> flags;
  const HostRequest& host = request.host;
  if (!host.caches_compiles) flags.emplace_back("--no-compile-cache");
  if (host.verified_percent > 0) flags.push_back(fmt::format("--verify-compiles={}", host.verified_percent));
  if (request.resume) flags.emplace_back("--resume");
  return flags;
}

}  // namespace slipway::driver

#include "cli/build_flags.hpp"

#include <arpa/inet.h>
#include <fnmatch.h>
#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "base/files.hpp"
#include "base/text.hpp"
#include "build/ssh.hpp"
#include "cli/progress.hpp"

namespace slipway::cli {
namespace {

Error bad_flag(const std::string& flag, const std::string& value, const std::string& shape) {
  return Error(Fault::Input, flag + " " + quote(value) + " is malformed")
      .remedy("write " + flag + " " + shape);
}

sandbox::HostEntry parse_host(const std::string& text) {
  const auto [name, written] = cut(text, text.find('=') == std::string::npos ? ':' : '=');
  std::string address = written.value_or("");
  if (address.starts_with('[') && address.ends_with(']')) address = address.substr(1, address.size() - 2);
  if (address == "host-gateway") address = "127.0.0.1";  // steps share the host's network
  in6_addr parsed{};
  const bool is_address = ::inet_pton(AF_INET, address.c_str(), &parsed) == 1 ||
                          ::inet_pton(AF_INET6, address.c_str(), &parsed) == 1;
  if (!is_address || name.empty() || name.find_first_of(" \t\r\n#") != std::string::npos) {
    throw bad_flag("--add-host", text, "NAME=ADDRESS");
  }
  return {name, address};
}

std::pair<std::string, std::string> read_secret(const std::string& text) {
  const std::string shape = "id=ID,src=FILE or id=ID,env=VARIABLE";
  std::map<std::string, std::string> fields;
  for (const auto& field : split_csv(text).value_or(std::vector<std::string>(1))) {
    const auto [key, value] = cut(field, '=');
    const std::string name = lower(key) == "source" ? "src" : lower(key);
    // The value is not shown, in case it is the secret itself.
    if (!value || (name != "id" && name != "src" && name != "env" && name != "type")) {
      throw Error(Fault::Input, "--secret takes only id, src, env and type")
          .remedy("write --secret " + shape);
    }
    fields[name] = *value;
  }
  const std::string id = fields["id"];
  const std::string type = fields["type"];
  if (id.empty() || !(type.empty() || type == "file" || type == "env"))
    throw bad_flag("--secret", text, shape);
  const std::string source = fields["src"].empty() ? id : fields["src"];
  const std::string variable = fields["env"].empty() ? source : fields["env"];
  const char* value = std::getenv(variable.c_str());
  if (type == "env" || !fields["env"].empty() ||
      (type.empty() && fields["src"].empty() && value != nullptr)) {
    return {id, value == nullptr ? "" : value};
  }
  if (::access(source.c_str(), R_OK) != 0 || fs::is_directory(source)) {
    throw Error(Fault::Input, "the secret " + quote(id) + " cannot be read from " + quote(source))
        .remedy("write --secret " + shape);
  }
  return {id, read_file(source, 16 * kMiB)};
}

std::pair<std::string, std::shared_ptr<build::SshAgent>> start_agent(const std::string& text) {
  const auto [id, paths] = cut(text, '=');
  if (id.empty()) throw bad_flag("--ssh", text, "default, or ID=SOCKET or ID=KEY,...");
  try {
    return {id, std::make_shared<build::SshAgent>(split(paths.value_or(""), ','))};
  } catch (Error& error) {
    error.prefix("--ssh " + printable(id));
    throw;
  }
}

sandbox::Budget claim_budget(const std::string& memory, const std::string& cpus) {
  const auto bytes = memory.empty() ? std::nullopt : std::optional(size_of_flag("--memory", memory));
  if (bytes && *bytes < 6 * kMiB)
    throw Error(Fault::Input, "--memory " + quote(memory) + " is too little for any step")
        .remedy("give a unit, as in --memory 32GiB");
  char* end = nullptr;
  const double cores = std::strtod(cpus.c_str(), &end);
  if (!cpus.empty() && (*end != '\0' || !(cores > 0 && cores < 1e6)))
    throw bad_flag("--cpus", cpus, "N, a number above 0");
  return sandbox::Budget::claim(
      bytes, cpus.empty() ? std::nullopt : std::optional(static_cast<unsigned>(std::ceil(cores))));
}

// What is outside cache keys must be known not to change what a step makes.
std::string harmless_variable(const std::string& text, const site::Settings& settings) {
  static const RE2 known(
      R"((?:\w+_)?(?:JOBS|NUM_THREADS)|CMAKE_BUILD_PARALLEL_LEVEL|NVCC_THREADS|NVTE_BUILD_THREADS_PER_JOB|UV_CONCURRENT_\w+|)"
      R"(SCCACHE_(?:DIR|CACHE_SIZE|IDLE_TIMEOUT|BUCKET|ENDPOINT|REGION|(?:S3|GCS|REDIS|MEMCACHED|WEBDAV|AZURE|GHA)\w*)|)"
      R"(CCACHE_(?:DIR|MAXSIZE|DISABLE|READONLY|REMOTE_STORAGE|REMOTE_ONLY|SECONDARY_STORAGE))");
  static const RE2 only_jobs(R"((?:MAKE|NINJA)FLAGS=(?: *(?:-[jl] ?|--jobs=|--load-average=)[\d.]+)*)");
  const auto [name, written] = cut(text, '=');
  const std::optional<std::string> value = written ? written : host_variable(name);
  if (name.empty() || !value) throw bad_flag("--build-env", text, "NAME=VALUE");
  const auto is_listed = [&wanted = name](const std::string& pattern) {
    return ::fnmatch(pattern.c_str(), wanted.c_str(), 0) == 0;
  };
  if (RE2::FullMatch(name, known) || RE2::FullMatch(name + "=" + *value, only_jobs) ||
      std::ranges::any_of(settings.build_env, is_listed))
    return name + "=" + *value;
  throw Error(Fault::Input,
              "--build-env " + quote(name) + " might change what a step makes, and is in no cache key")
      .remedy("use --build-arg; or, if it cannot, list it under env_names in [build] of the site settings");
}

// Flags of buildx that have no meaning here, each with what to do instead.
const std::map<std::string, std::string> kUnsupportedFlags{
    {"--allow", "steps always have the host's network, and never more privileges"},
    {"--annotation", "add annotation.KEY=VALUE to --output, or use --label"},
    {"--attest", "remove it"},
    {"--builder", "remove it: there is no daemon to choose"},
    {"--call", "use slipway check or slipway plan"},
    {"--cgroup-parent", "start Slipway in that cgroup"},
    {"--provenance", "remove it, or write --provenance=false"},
    {"--sbom", "remove it, or write --sbom=false"},
    {"--shm-size", "mount a tmpfs with size= at /dev/shm in the step"},
    {"--ulimit", "set the limit in the shell that starts Slipway, or in the step"}};

}  // namespace

void BuildFlags::declare(Arguments& arguments) {
  arguments.optional(
      "CONTEXT", context,
      "The folder, git address or URL that COPY reads; - is standard input; by default the current folder");
  arguments.option("-f,--file", "FILE", file,
                   "The Dockerfile, or a stack if it ends in .toml; - is standard input");
  arguments.repeated("-t,--tag", "NAME[:TAG]", tags, "Name the image, and keep it in the store");
  arguments.repeated("-o,--output", "type=TYPE,...", outputs,
                     "Write the result: oci, docker, local, tar, squashfs, image, registry or cacheonly");
  arguments.option("--target", "STAGE", target,
                   "The stage or variant to build; by default the last stage, or a stack's image");
  arguments.repeated(
      "--build-context", "NAME=SOURCE", contexts,
      "A folder, URL, docker-image://NAME, oci-layout://DIR or bootstrap://SUITE under this name");
  arguments.repeated("--label", "NAME=VALUE", labels, "Add a label to the image");
  arguments.option("--platform", "OS/ARCH", platform, "The platform to build for; by default this machine's");
  arguments.choice("--network", {"default", "host", "none"}, network,
                   "The network of RUN; by default the host's");
  arguments.repeated("--add-host", "NAME=ADDRESS", hosts, "Add a line to /etc/hosts in RUN");
  arguments.flag("--no-cache", no_cache, "Run every step again");
  arguments.repeated("--no-cache-filter", "STAGE,...", no_cache_filters,
                     "Run the steps of these stages again");
  declare_for_host(arguments);
  arguments.repeated("--cache-from", "type=TYPE,...", cache_from,
                     "Take steps from a shared cache: type=local,src=FOLDER or type=registry,ref=NAME");
  arguments.repeated("--cache-to", "type=TYPE,...", cache_to,
                     "Publish each step to one: type=local,dest=FOLDER or type=registry,ref=NAME");
  arguments.choice("--executor", {"local", "slurm"}, executor, "Where heavy stages run");
  arguments.flag("--resume", resume, "Run a failed step again on top of the files that it left");
  arguments.flag("--fail-fast", fail_fast, "Stop the other stages at the first failure");
  arguments.option("--trace", "FILE", trace, "Write a timeline that Perfetto opens");
  arguments.choice(
      "--layers", {"steps", "packages"}, layers,
      "A layer for each step, as for a Dockerfile, or the final tree cut by package, as for a stack");
  arguments.option("--max-layer-size", "SIZE", max_layer_size, "Split larger layers; by default 9.5GB");
  arguments.option("--audit", "GPUS", audit, "Audit the result for these GPUs, and fail before any push");
  arguments.option("--waivers", "FILE", waivers, "Findings of the audit to accept");
  arguments.flag("--locked", locked, "Refuse a stack whose lock is missing or stale");
  arguments.flag("--rm,--force-rm", idle, "No effect: a step's container is always removed");
  arguments.flag("--pull", pull, "Get the newest base images");
  arguments.flag("--push", push, "Send the image to the registries of its names");
  arguments.flag("--load", load, "Keep the image in the store, which is the default");
  arguments.option("--iidfile", "FILE", iid_file, "Write the image's id to a file");
  arguments.option("--metadata-file", "FILE", metadata_file, "Write the image's digests and names as JSON");
  arguments.flag("-q,--quiet", quiet, "Show no progress, and print the image's id");
  for (const auto& entry : kUnsupportedFlags) arguments.hidden(entry.first, unsupported[entry.first]);
}

void BuildFlags::declare_for_host(Arguments& arguments) {
  arguments.repeated("--build-arg", "NAME[=VALUE]", build_args,
                     "Set an ARG; with no value, from the environment");
  arguments.repeated("--secret", "id=ID,src=FILE", secrets,
                     "Offer a secret to RUN, from src=FILE or env=VARIABLE");
  arguments.repeated("--ssh", "ID[=SOCKET|KEY,...]", agents,
                     "Offer an SSH agent, or key files, to RUN and to git");
  arguments.option(
      "-m,--memory", "SIZE", memory,
      "The memory of all steps together; by default what the machine, cgroup or Slurm job allows");
  arguments.option("--cpus", "N", cpus, "The cores of the whole build");
  arguments.repeated("--build-env", "NAME=VALUE", build_env,
                     "Set a job count or a cache's address in every RUN, and rebuild nothing");
  arguments.choice("--progress", progress_modes(), progress, "How to show progress");
}

cache::Locations BuildFlags::caches() const {
  cache::Locations locations;
  for (const auto& text : cache_from) locations.from.push_back(cache::Location::parse("--cache-from", text));
  for (const auto& text : cache_to) locations.to.push_back(cache::Location::parse("--cache-to", text));
  if (executor != "local") locations.from.push_back(workers_cache());
  return locations;
}

cache::Location BuildFlags::workers_cache() const {
  if (resume)
    throw Error(Fault::Input,
                "--resume cannot be used with jobs, since a resumed step enters no shared cache")
        .remedy("leave it out: finished steps are kept in any case");
  if (cache_to.empty())
    throw Error(Fault::Input, "jobs pass their results through a shared cache, and none is named")
        .remedy("add --cache-to type=local,dest=FOLDER, with a folder that all nodes see");
  return cache::Location::parse("--cache-to", cache_to[0]);
}

plan::Options BuildFlags::plan_options() const {
  plan::Options options{.target = target};
  if (const auto epoch = host_variable("SOURCE_DATE_EPOCH")) options.build_args["SOURCE_DATE_EPOCH"] = *epoch;
  for (const auto& argument : build_args) {
    const auto [name, value] = cut(argument, '=');
    if (name.empty()) throw bad_flag("--build-arg", argument, "NAME=VALUE");
    if (const char* given = value ? value->c_str() : std::getenv(name.c_str()))
      options.build_args[name] = given;
  }
  for (const auto& label : labels) {
    const auto [name, value] = cut(label, '=');
    if (name.empty()) throw bad_flag("--label", label, "NAME=VALUE");
    options.labels[name] = value.value_or("");
  }
  if (platform.find(',') != std::string::npos) {
    throw Error(Fault::Input, "--platform with several platforms is not supported")
        .remedy("build each on a machine of its own kind");
  }
  if (!platform.empty() && platform != "local") options.platform = image::Platform::parse(platform);
  return options;
}

build::Options BuildFlags::build_options(const site::Settings& settings) const {
  for (const auto& [flag, values] : unsupported) {
    const bool is_switch = flag == "--provenance" || flag == "--sbom";
    for (const std::string& value : values) {
      if ((is_switch && parse_bool(value) == false) || (flag == "--allow" && value == "network.host"))
        continue;
      throw Error(Fault::Input, flag + " is not supported").remedy(kUnsupportedFlags.at(flag));
    }
  }
  build::Options options{.no_cache = no_cache,
                         .resume = resume,
                         .fail_fast = fail_fast,
                         .budget = claim_budget(memory, cpus),
                         .network = parse_network(network)};
  for (const auto& variable : build_env) options.env.push_back(harmless_variable(variable, settings));
  for (const auto& stage : split(join(no_cache_filters, ","), ','))
    options.no_cache_stages.insert(lower(trim(stage)));
  for (const auto& host : split(join(hosts, ","), ',')) options.extra_hosts.push_back(parse_host(host));
  for (const auto& secret : secrets) {
    auto [id, value] = read_secret(secret);
    options.secrets[id] = std::move(value);
  }
  for (const auto& agent : agents) options.ssh_agents.insert(start_agent(agent));
  return options;
}

exporter::Options BuildFlags::export_options() const {
  exporter::Options options;
  for (const auto& output : outputs) options.outputs.push_back(exporter::parse_output(output));
  if (push) {
    for (exporter::Output& output : options.outputs) output.push = output.type == exporter::OutputType::Image;
    if (std::ranges::none_of(options.outputs, &exporter::Output::push))
      options.outputs.push_back({.push = true});
  }
  if (!max_layer_size.empty()) options.layering.largest = size_of_flag("--max-layer-size", max_layer_size);
  if (options.layering.largest < 64 * kKiB)
    throw bad_flag("--max-layer-size", max_layer_size, "SIZE, of 64KiB or more");
  options.sends_ahead = audit.empty();
  if (load) options.outputs.emplace_back();
  for (const auto& tag : tags) options.tags.push_back(image::parse_tag(tag));
  if (const std::string epoch = plan_options().build_args["SOURCE_DATE_EPOCH"]; !epoch.empty()) {
    options.source_date_epoch = parse_number<uint32_t>(epoch);
    if (!options.source_date_epoch) {
      throw Error(Fault::Input, "SOURCE_DATE_EPOCH is " + quote(epoch))
          .remedy("give it whole seconds since 1970, as `date +%s` prints");
    }
  }
  return options;
}

std::map<std::string, std::string> BuildFlags::named_contexts() const {
  std::map<std::string, std::string> result;
  for (const auto& named : contexts) {
    const auto [key, value] = cut(named, '=');
    if (key.empty() || !value || value->empty()) throw bad_flag("--build-context", named, "NAME=SOURCE");
    result[key] = *value;
  }
  return result;
}

uint64_t size_of_flag(const std::string& flag, const std::string& text) {
  if (const auto size = parse_size(text)) return *size;
  throw bad_flag(flag, text, "SIZE, such as 32GiB or 500MB");
}

sandbox::Network parse_network(const std::string& name) {
  return name == "none" ? sandbox::Network::None : sandbox::Network::Host;
}

}  // namespace slipway::cli

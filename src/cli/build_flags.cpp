#include "cli/build_flags.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <cmath>

#include "base/environment.hpp"
#include "base/flag_fields.hpp"
#include "base/host_entry.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/progress/progress.hpp"
#include "plan/arguments.hpp"

namespace slipway::cli {
namespace {

HostEntry parse_host(const std::string& text) {
  const auto [name, written] = cut(text, text.find('=') == std::string::npos ? ':' : '=');
  std::string address = written.value_or("");
  if (address.starts_with('[') && address.ends_with(']')) address = address.substr(1, address.size() - 2);
  if (address == "host-gateway") address = "127.0.0.1";  // steps share the host's network
  in6_addr parsed{};
  const bool is_address = ::inet_pton(AF_INET, address.c_str(), &parsed) == 1 ||
                          ::inet_pton(AF_INET6, address.c_str(), &parsed) == 1;
  if (!is_address || name.empty() || name.find_first_of(" \t\r\n#") != std::string::npos) {
    throw malformed_flag("--add-host", text, "NAME=ADDRESS");
  }
  return {name, address};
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

void refuse_unsupported_flags(const std::map<std::string, std::vector<std::string>>& given) {
  for (const auto& [flag, values] : given) {
    for (const std::string& value : values) {
      const bool is_switched_off = (flag == "--provenance" || flag == "--sbom") && parse_bool(value) == false;
      const bool is_always_allowed = flag == "--allow" && value == "network.host";
      if (is_switched_off || is_always_allowed) continue;
      throw Error(Fault::Input, flag + " is not supported").remedy(kUnsupportedFlags.at(flag));
    }
  }
}

uint64_t parse_memory(const std::string& text) {
  // Docker's minimum too. A smaller number is most likely a number of gigabytes without its unit.
  constexpr uint64_t kLeastMemory = 6 * kMiB;
  const uint64_t bytes = size_of_flag("--memory", text);
  if (bytes >= kLeastMemory) return bytes;
  throw Error(Fault::Input, "--memory " + quote(text) + " is too little for any step")
      .remedy("give a unit, as in --memory 32GiB");
}

// A fraction, as Docker allows, is rounded up.
unsigned parse_cpus(const std::string& text) {
  char* end = nullptr;
  const double cores = std::strtod(text.c_str(), &end);
  const bool is_valid = *end == '\0' && cores > 0 && cores < 1e6;
  if (!is_valid) throw malformed_flag("--cpus", text, "N, a number above 0");
  return static_cast<unsigned>(std::ceil(cores));
}

// A lone NAME takes its value from this process's environment.
std::string parse_build_env(const std::string& text) {
  auto [name, value] = cut(text, '=');
  if (!value) value = environment_variable(name);
  if (name.empty() || !value) throw malformed_flag("--build-env", text, "NAME=VALUE");
  return name + "=" + *value;
}

std::map<std::string, std::string> parse_named_contexts(const std::vector<std::string>& flags) {
  std::map<std::string, std::string> contexts;
  for (const std::string& flag : flags) {
    const auto [name, source] = cut(flag, '=');
    if (name.empty() || !source || source->empty())
      throw malformed_flag("--build-context", flag, "NAME=SOURCE");
    contexts[name] = *source;
  }
  return contexts;
}

std::optional<int64_t> parse_source_date_epoch(const plan::Options& options) {
  const std::string text = plan::given_argument(options, "SOURCE_DATE_EPOCH");
  if (text.empty()) return std::nullopt;
  if (const std::optional<uint32_t> seconds = parse_number<uint32_t>(text)) return *seconds;
  throw Error(Fault::Input, "SOURCE_DATE_EPOCH is " + quote(text))
      .remedy("give it whole seconds since 1970, as `date +%s` prints");
}

exporter::Options parse_outputs(const BuildFlags& flags) {
  exporter::Options options;
  for (const std::string& output : flags.outputs) options.outputs.push_back(exporter::parse_output(output));
  if (flags.push) {
    for (exporter::Output& output : options.outputs) output.push = output.type == exporter::OutputType::Image;
    if (std::ranges::none_of(options.outputs, &exporter::Output::push))
      options.outputs.push_back({.push = true});
  }
  if (flags.load) options.outputs.push_back({.type = exporter::OutputType::Image});
  for (const std::string& tag : flags.tags) options.tags.push_back(image::parse_tag(tag));

  if (!flags.max_layer_size.empty())
    options.layering.largest = size_of_flag("--max-layer-size", flags.max_layer_size);
  if (options.layering.largest < 64 * kKiB)
    throw malformed_flag("--max-layer-size", flags.max_layer_size, "SIZE, of 64KiB or more");
  // Under --audit, no layer may reach a registry before the image has passed.
  options.sends_ahead = flags.audit.empty();
  return options;
}

}  // namespace

void BuildFlags::declare(Arguments& arguments) {
  arguments.optional("CONTEXT", context,
                     "The directory, git address or URL that COPY reads; - is standard input; by default the "
                     "current directory");
  arguments.option("-f,--file", "FILE", file,
                   "The Dockerfile, or a stack if it ends in .toml; - is standard input");
  arguments.repeated("-t,--tag", "NAME[:TAG]", tags, "Name the image, and keep it in the store");
  arguments.repeated("-o,--output", "type=TYPE,...", outputs,
                     "Write the result: oci, docker, local, tar, squashfs, image, registry or cacheonly");
  arguments.option("--target", "STAGE", target,
                   "The stage or variant to build; by default the last stage, or a stack's image");
  arguments.repeated(
      "--build-context", "NAME=SOURCE", contexts,
      "A directory, URL, docker-image://NAME, oci-layout://DIR or bootstrap://SUITE under this name");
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
                     "Take steps from a shared cache: type=local,src=DIR or type=registry,ref=NAME");
  arguments.repeated("--cache-to", "type=TYPE,...", cache_to,
                     "Publish each step to one: type=local,dest=DIR or type=registry,ref=NAME");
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

driver::BuildRequest BuildFlags::request() const {
  refuse_unsupported_flags(unsupported);
  driver::BuildRequest request{.context = context,
                               .file = file,
                               .named_contexts = parse_named_contexts(contexts),
                               .pull = pull,
                               .locked = locked,
                               .plan = plan_options(),
                               .host = host_request(),
                               .resume = resume,
                               .fail_fast = fail_fast,
                               .outputs = parse_outputs(*this),
                               .waivers = waivers};
  request.outputs.source_date_epoch = parse_source_date_epoch(request.plan);
  for (const std::string& text : cache_from)
    request.caches.from.push_back(cache::Location::parse("--cache-from", text));
  for (const std::string& text : cache_to)
    request.caches.to.push_back(cache::Location::parse("--cache-to", text));
  if (executor == "slurm") request.executor = driver::Executor::Slurm;
  if (layers == "steps") request.layers = driver::LayerMode::ByStep;
  if (layers == "packages") request.layers = driver::LayerMode::ByPackage;
  if (!audit.empty()) request.audit_gpus = gpu::parse_targets(audit);
  return request;
}

driver::HostRequest BuildFlags::host_request() const {
  driver::HostRequest host;
  if (!memory.empty()) host.memory = parse_memory(memory);
  if (!cpus.empty()) host.cpus = parse_cpus(cpus);
  for (const std::string& text : build_env) host.build_env.push_back(parse_build_env(text));
  for (const std::string& text : secrets) host.secrets.push_back(driver::SecretSource::parse(text));
  for (const std::string& text : agents) host.ssh.push_back(driver::SshSource::parse(text));
  return host;
}

plan::Options BuildFlags::plan_options() const {
  plan::Options options{.no_cache = no_cache};
  if (!target.empty()) options.targets = {target};
  if (network == "none") options.network = plan::Network::None;
  // These two flags may be repeated, and each value may be a list with commas.
  for (const std::string& stage : split(join(no_cache_filters, ","), ','))
    options.no_cache_stages.insert(lower(trim(stage)));
  for (const std::string& host : split(join(hosts, ","), ','))
    options.extra_hosts.push_back(parse_host(host));

  if (const auto epoch = environment_variable("SOURCE_DATE_EPOCH"))
    options.build_args["SOURCE_DATE_EPOCH"] = *epoch;
  for (const auto& argument : build_args) {
    const auto [name, value] = cut(argument, '=');
    if (name.empty()) throw malformed_flag("--build-arg", argument, "NAME=VALUE");
    if (const char* given = value ? value->c_str() : std::getenv(name.c_str()))
      options.build_args[name] = given;
  }
  for (const auto& label : labels) {
    const auto [name, value] = cut(label, '=');
    if (name.empty()) throw malformed_flag("--label", label, "NAME=VALUE");
    options.labels[name] = value.value_or("");
  }
  if (platform.find(',') != std::string::npos) {
    throw Error(Fault::Input, "--platform with several platforms is not supported")
        .remedy("build each on a machine of its own kind");
  }
  if (!platform.empty() && platform != "local") options.platform = image::Platform::parse(platform);
  return options;
}

uint64_t size_of_flag(const std::string& flag, const std::string& text) {
  if (const auto size = parse_size(text)) return *size;
  throw malformed_flag(flag, text, "SIZE, such as 32GiB or 500MB");
}

}  // namespace slipway::cli

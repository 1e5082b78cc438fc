// Declares the flags of `slipway build` with their help texts, and converts their values to a build request.
//
// In the help texts, a "stack" is a TOML file that describes an image, as an alternative to a Dockerfile. The
// "store" is the local directory of images and cached steps, and a "shared cache" is a build cache that
// several machines use.

#include "cli/build_flags.hpp"

#include <algorithm>
#include <optional>

#include "base/flag_fields.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/cache_flags.hpp"
#include "cli/flag_values.hpp"
#include "cli/progress/progress.hpp"
#include "gpu/arm_products.hpp"
#include "plan/arguments.hpp"

namespace slipway::cli {
namespace {

// The smallest value of --max-layer-size that is accepted.
constexpr uint64_t kMinLayerSizeLimit = 64 * kKiB;

// The flags of buildx that Slipway does not support, each with its remedy: what the user can do instead.
// The flags are declared all the same, so that the user gets the remedy instead of "no such option".
const std::map<std::string, std::string> kUnsupportedFlags{
    {"--allow", "steps always have the host's network, and never more privileges"},
    {"--call", "use --check or slipway plan"},
    {"--cgroup-parent", "start Slipway in that cgroup"}};

// Whether this value of an unsupported flag only asks for what Slipway does anyway.
bool is_default_behaviour(const std::string& flag, const std::string& value) {
  if (flag == "--call") return value == "build" || value == "check";
  return flag == "--allow" && value == "network.host";
}

void reject_unsupported_flags(const std::map<std::string, std::vector<std::string>>& values_by_flag) {
  for (const auto& [flag, values] : values_by_flag) {
    for (const std::string& value : values) {
      if (is_default_behaviour(flag, value)) continue;
      throw Error(Fault::Input, flag + " is not supported").remedy(kUnsupportedFlags.at(flag));
    }
  }
}

// The items of a flag that may be repeated, and whose values may be comma-separated lists.
std::vector<std::string> list_items(const std::vector<std::string>& values) {
  return split(join(values, ","), ',');
}

// The build argument SOURCE_DATE_EPOCH sets the timestamps in the image, for reproducible builds.
std::optional<int64_t> parse_source_date_epoch(const plan::Options& options) {
  const std::string text = plan::build_arg_value(options, "SOURCE_DATE_EPOCH");
  if (text.empty()) return std::nullopt;

  const std::optional<uint32_t> seconds = parse_number<uint32_t>(text);
  if (!seconds) {
    throw Error(Fault::Input, "SOURCE_DATE_EPOCH is " + quote(text))
        .remedy("give whole seconds since 1970, as `date +%s` prints");
  }
  return *seconds;
}

// The same platform may be given several times.
image::Platform parse_platform_flags(const std::vector<std::string>& values) {
  std::optional<image::Platform> chosen;
  for (const std::string& text : list_items(values)) {
    if (text.empty()) continue;

    // buildx calls the host's platform "local".
    image::Platform platform = image::Platform::host();
    if (text != "local") platform = image::Platform::parse(text);
    if (chosen && *chosen != platform) {
      throw Error(Fault::Input, "--platform names several platforms, " + chosen->str() + " and " +
                                    platform.str() + ", but a build makes one")
          .remedy(
              "build each platform on a host of that platform, and join the images with slipway index "
              "create");
    }
    chosen = platform;
  }
  return chosen.value_or(image::Platform::host());
}

// --push pushes every output of type=image. If there is no such output, the flag adds one.
void apply_push_flag(std::vector<exporter::Output>& outputs) {
  for (exporter::Output& output : outputs) output.push = output.type == exporter::OutputType::Image;
  if (std::ranges::none_of(outputs, &exporter::Output::push)) outputs.push_back({.push = true});
}

}  // namespace

// The order of the declarations is the order in --help.
void BuildFlags::declare(Arguments& arguments) {
  declare_main_flags(arguments);
  declare_step_flags(arguments);
  declare_worker_flags(arguments);
  declare_scheduling_flags(arguments);
  declare_image_flags(arguments);
  declare_result_flags(arguments);
  attestations.declare(arguments);
  for (const auto& [flag, remedy] : kUnsupportedFlags) arguments.hidden(flag, unsupported_flags[flag]);
}

void BuildFlags::declare_bake_flags(Arguments& arguments) {
  declare_worker_flags(arguments);
  declare_scheduling_flags(arguments);
  declare_image_flags(arguments);
}

void BuildFlags::declare_main_flags(Arguments& arguments) {
  arguments.optional("CONTEXT", context,
                     "The build context: a directory, a git URL, a URL, or - for standard input; "
                     "by default the current directory");
  arguments.option("-f,--file", "FILE", file,
                   "The Dockerfile, or a stack if the name ends in .toml; - reads standard input");
  arguments.repeated("-t,--tag", "NAME[:TAG]", tags, "Tag the image, and keep the image in the store");
  arguments.repeated(
      "-o,--output", "type=TYPE,...", outputs,
      "Export the result; TYPE is oci, docker, local, tar, squashfs, image, registry or cacheonly");
  arguments.option("--target", "STAGE", target,
                   "The stage, or the stack's variant, to build; by default the last stage, or the stack's "
                   "main image");
  arguments.repeated("--targets", "PATTERN,...", targets,
                     "Build all the targets that match, as one graph; {target} in -t and -o stands for each");
  arguments.repeated("--build-context", "NAME=SOURCE", build_contexts,
                     "Add a named context; SOURCE is a directory, a URL, docker-image://NAME, "
                     "oci-layout://DIR or bootstrap://SUITE");
  arguments.repeated("--label", "NAME=VALUE", labels, "Add a label to the image");
  arguments.repeated("--annotation", "[LEVEL:]KEY=VALUE", annotations,
                     "Add an annotation; LEVEL is manifest, manifest-descriptor, index or index-descriptor");
  arguments.repeated("--platform", "OS/ARCH", platforms, "The platform to build for; by default the host's");
  arguments.flag("--check", check, "Lint the file as slipway check does, and build nothing");
}

void BuildFlags::declare_step_flags(Arguments& arguments) {
  arguments.choice("--network", {"default", "host", "none"}, network,
                   "The network for RUN instructions; by default the host's network");
  arguments.repeated("--add-host", "NAME=ADDRESS", extra_hosts,
                     "Add an entry to /etc/hosts for RUN instructions");
  arguments.option("--shm-size", "SIZE", shm_size,
                   "The size of /dev/shm in RUN instructions; by default half of the host's memory");
  arguments.repeated("--ulimit", "NAME=SOFT[:HARD]", ulimits,
                     "Set a resource limit, such as nofile, for RUN instructions");
  arguments.flag("--no-cache", no_cache, "Ignore the build cache, and run every step");
  arguments.repeated("--no-cache-filter", "STAGE,...", no_cache_filters,
                     "Ignore the build cache for these stages");
}

void BuildFlags::declare_worker_flags(Arguments& arguments) {
  arguments.repeated("--build-arg", "NAME[=VALUE]", build_args,
                     "Set a build argument; without a value, use the environment variable NAME");
  arguments.repeated(
      "--secret", "id=ID,src=FILE", secrets,
      "Expose a secret to RUN, from a file (src=FILE) or an environment variable (env=VARIABLE)");
  arguments.repeated("--ssh", "ID[=SOCKET|KEY,...]", ssh,
                     "Expose an SSH agent socket or SSH key files to RUN and to git");
  arguments.option(
      "-m,--memory", "SIZE", memory,
      "The memory limit for all steps together; by default the limit of the host, cgroup or Slurm job");
  arguments.option("--cpus", "N", cpus, "The number of CPU cores for the whole build");
  arguments.repeated(
      "--build-env", "NAME=VALUE", build_env,
      "Set an environment variable, such as MAX_JOBS, in every RUN without invalidating the cache");
  arguments.flag("--no-compile-cache", no_compile_cache,
                 "Run every compiler in RUN instructions without the compile cache");
  arguments.option("--verify-compiles", "PERCENT", verify_compiles,
                   "Compile this share of the compile cache's hits anew, and fail if a result differs");
  arguments.choice("--progress", progress_modes(), progress, "The type of progress output; by default auto");
}

void BuildFlags::declare_scheduling_flags(Arguments& arguments) {
  arguments.repeated("--cache-from", "type=TYPE,...", cache_from,
                     "Import cached steps from a shared cache: type=local,src=DIR or type=registry,ref=NAME");
  arguments.repeated(
      "--cache-to", "type=TYPE,...", cache_to,
      "Export each finished step to a shared cache: type=local,dest=DIR or type=registry,ref=NAME");
  arguments.choice("--executor", {"local", "slurm"}, executor,
                   "Run expensive stages on this host or as Slurm jobs; by default local");
  arguments.option(
      "--nodes", "N", nodes,
      "Divide the compiles of a stage among up to N nodes, each of which runs the stage's compiling steps");
  arguments.flag("--resume", resume, "Run a failed step again, starting from the files that the step left");
  arguments.flag("--fail-fast", fail_fast, "Stop all other stages at the first failure");
  arguments.flag("--preflight", preflight,
                 "Stop after all that a stack's build can check before its first compile");
  arguments.option("--trace", "FILE", trace_file,
                   "Write a timeline of the build, for the Perfetto trace viewer");
}

void BuildFlags::declare_image_flags(Arguments& arguments) {
  arguments.choice(
      "--layers", {"steps", "packages"}, layers,
      "Make a layer for each step (the default for a Dockerfile), or divide the files by package "
      "(the default for a stack)");
  arguments.option("--max-layer-size", "SIZE", max_layer_size,
                   "Split any layer larger than SIZE; by default 9.5GB");
  slim.declare(arguments);
  arguments.option("--audit", "GPUS", audit_gpus,
                   "Audit the image for these GPUs; an error fails the build before anything is pushed");
  arguments.option("--waivers", "FILE", waivers, "A TOML file that lists the audit findings to accept");
  arguments.flag("--locked", locked, "Fail if the stack's lock file is missing or out of date");
}

void BuildFlags::declare_result_flags(Arguments& arguments) {
  arguments.flag("--rm,--force-rm", remove_containers,
                 "Accepted for compatibility with Docker; a step's container is always removed");
  arguments.option("--builder", "NAME", builder,
                   "Accepted for compatibility with Docker; Slipway has no builder instances");
  arguments.flag("--pull", pull, "Always pull the latest version of each base image");
  arguments.flag("--push", push, "Push each tag of the image to its registry");
  arguments.flag("--load", load, "Keep the image in the store, which is the default without --output");
  arguments.option("--iidfile", "FILE", iid_file, "Write the image ID to a file");
  arguments.option("--metadata-file", "FILE", metadata_file,
                   "Write the image's digests and names to a JSON file");
  arguments.flag("-q,--quiet", quiet, "Hide the progress output, and print the image ID");
  arguments.flag("-D,--debug", debug,
                 "Show all output, as --progress plain does, and a stack's internal steps too");
}

std::string BuildFlags::progress_mode() const {
  if (quiet) return "quiet";
  if (debug && progress == "auto") return "plain";
  return progress;
}

bool BuildFlags::asks_for_check() const {
  const auto calls = unsupported_flags.find("--call");
  return check || (calls != unsupported_flags.end() && std::ranges::count(calls->second, "check") > 0);
}

driver::BuildRequest BuildFlags::request() const {
  reject_unsupported_flags(unsupported_flags);

  driver::BuildRequest request{.context = context,
                               .file = file,
                               .named_contexts = parse_build_context_flags(build_contexts),
                               .pull = pull,
                               .locked = locked,
                               .preflight_only = preflight,
                               .plan = plan_options(),
                               .host = host_request(),
                               .resume = resume,
                               .fail_fast = fail_fast,
                               .waivers = waivers};
  if (targets.empty()) {
    request.outputs = exporter_options();
  } else {
    add_targets(request);
  }

  request.attestations = attestations.request(request.flag_warnings);
  request.slim = slim.request(request.flag_warnings);
  request.caches.from = parse_cache_flags("--cache-from", cache_from, request.flag_warnings);
  request.caches.to = parse_cache_flags("--cache-to", cache_to, request.flag_warnings);
  if (!builder.empty() && builder != "default") {
    request.flag_warnings.push_back(
        {.message = "--builder " + quote(builder) + " is ignored, because Slipway has no builder instances",
         .remedy = "remove the flag; to run steps on other hosts, use --executor slurm"});
  }

  if (executor == "slurm") request.executor = driver::Executor::Slurm;
  if (!nodes.empty()) request.nodes = parse_count_flag("--nodes", nodes);
  if (layers == "steps") request.layers = driver::LayerMode::ByStep;
  if (layers == "packages") request.layers = driver::LayerMode::ByPackage;
  if (!audit_gpus.empty()) request.audit_gpus = gpu::parse_targets(audit_gpus);
  const std::vector<std::string> arm_only_gpus = gpu::arm_only_products(audit_gpus);
  if (!arm_only_gpus.empty() && request.plan.platform.architecture == "amd64") {
    request.flag_warnings.push_back(gpu::arm_only_warning(arm_only_gpus));
  }
  return request;
}

void BuildFlags::add_targets(driver::BuildRequest& request) const {
  if (!target.empty()) {
    throw Error(Fault::Input, "--target cannot be combined with --targets")
        .remedy("list that target in --targets");
  }
  for (const std::string& pattern : list_items(targets)) {
    if (!trim(pattern).empty()) request.target_patterns.push_back(lower(trim(pattern)));
  }
  if (request.target_patterns.empty()) throw malformed_flag("--targets", join(targets, ","), "PATTERN,...");

  request.outputs_of_target = [flags = *this](const std::string& name) {
    BuildFlags filled = flags;
    for (std::vector<std::string>* texts : {&filled.tags, &filled.outputs, &filled.annotations}) {
      for (std::string& text : *texts) text = replace_all(text, kTargetPlaceholder, name);
    }
    return filled.exporter_options();
  };
  request.outputs = request.outputs_of_target("target");
}

driver::HostRequest BuildFlags::host_request() const {
  driver::HostRequest host;
  if (!memory.empty()) host.memory = parse_memory_flag(memory);
  if (!cpus.empty()) host.cpus = parse_cpus_flag(cpus);
  for (const std::string& text : build_env) host.build_env.push_back(parse_build_env_flag(text));
  for (const std::string& text : secrets) host.secrets.push_back(driver::SecretSource::parse(text));
  for (const std::string& text : ssh) host.ssh.push_back(driver::SshSource::parse(text));

  host.caches_compiles = !no_compile_cache;
  if (!verify_compiles.empty()) {
    if (no_compile_cache) {
      throw Error(Fault::Input, "--verify-compiles cannot be combined with --no-compile-cache")
          .remedy("remove one of the flags: without the compile cache, there are no hits to verify");
    }
    host.verified_percent = parse_percent_flag("--verify-compiles", verify_compiles);
  }
  return host;
}

plan::Options BuildFlags::plan_options() const {
  plan::Options options{.no_cache = no_cache};
  if (!target.empty()) options.targets = {target};
  if (network == "none") options.network = plan::Network::None;

  for (const std::string& stage : list_items(no_cache_filters)) {
    options.no_cache_stages.insert(lower(trim(stage)));
  }
  for (const std::string& text : list_items(extra_hosts)) {
    options.extra_hosts.push_back(parse_add_host_flag(text));
  }
  options.build_args = parse_build_arg_flags(build_args);
  options.labels = parse_label_flags(labels);
  options.limits = parse_limit_flags(shm_size, list_items(ulimits));
  options.platform = parse_platform_flags(platforms);
  return options;
}

exporter::Options BuildFlags::exporter_options() const {
  exporter::Options options;
  for (const std::string& text : outputs) options.outputs.push_back(exporter::parse_output(text));
  if (push) apply_push_flag(options.outputs);
  if (load) options.outputs.push_back({.type = exporter::OutputType::Image});
  for (const std::string& tag : tags) options.tags.push_back(image::parse_tag(tag));
  options.annotations = exporter::parse_annotation_flags(annotations);
  options.source_date_epoch = parse_source_date_epoch(plan_options());

  if (!max_layer_size.empty()) {
    const uint64_t limit = parse_size_flag("--max-layer-size", max_layer_size);
    if (limit < kMinLayerSizeLimit) {
      throw malformed_flag("--max-layer-size", max_layer_size, "SIZE, of 64KiB or more");
    }
    options.layering.max_layer_size = limit;
  }

  // The audit may find a credential, so with --audit no layer is uploaded until the image has passed.
  options.uploads_early = audit_gpus.empty();
  return options;
}

}  // namespace slipway::cli

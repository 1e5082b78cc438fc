// Fills a BuildFlags from a target, so that the parsers of `slipway build` check the target's values.

#include "cli/bake_flags.hpp"

#include "bake/paths.hpp"
#include "base/text.hpp"

namespace slipway::cli {
namespace {

// A bake file gives the path from the context, whereas -f takes the path from the current directory.
std::string file_flag_for(const bake::Target& target, const std::string& context) {
  const std::string file = target.dockerfile.value_or("Dockerfile");
  if (file == "-" || context == "-") {
    throw Error(Fault::Input, "a context or a Dockerfile cannot come from standard input")
        .remedy("give a path, or use dockerfile-inline");
  }

  if (target.dockerfile_inline) return "";
  if (file.starts_with(bake::kCurrentDirectoryPrefix)) return fs::absolute(bake::without_cwd_prefix(file));

  // Without -f, Slipway also looks for a Containerfile or a stack.
  if (bake::is_address(context)) return file == "Dockerfile" ? "" : file;
  std::string path = bake::resolve_path(context, file);
  if (file == "Dockerfile" && !fs::exists(path)) return "";
  return path;
}

std::vector<std::string> assignments_of(const bake::Target::Map& map) {
  std::vector<std::string> assignments;
  for (const auto& [name, value] : map) assignments.push_back(name + "=" + value);
  return assignments;
}

std::vector<std::string> flag_values_of(bake::EntryKind kind, const bake::Target::Entries& entries) {
  std::vector<std::string> values;
  if (!entries) return values;
  for (const bake::Entry& entry : *entries) values.push_back(bake::to_flag_value(kind, entry));
  return values;
}

// Of two values with the same name, the later wins.
void prepend_values(std::vector<std::string>& values, const std::vector<std::string>& earlier) {
  values.insert(values.begin(), earlier.begin(), earlier.end());
}

void set_step_flags(const bake::Target& target, BuildFlags& flags) {
  flags.network = target.network.value_or("");
  if (flags.network.empty()) flags.network = "default";
  if (flags.network != "default" && flags.network != "host" && flags.network != "none") {
    throw Error(Fault::Input, "the network " + quote(flags.network) + " is not supported")
        .remedy("choose default, host or none");
  }

  for (const auto& [host, addresses] : target.extra_hosts) {
    for (const std::string& address : split(addresses, ','))
      flags.extra_hosts.push_back(host + "=" + address);
  }
  flags.shm_size = target.shm_size.value_or("");
  if (target.ulimits) flags.ulimits = *target.ulimits;
  prepend_values(flags.secrets, flag_values_of(bake::EntryKind::Secret, target.secrets));
  prepend_values(flags.ssh, flag_values_of(bake::EntryKind::Ssh, target.ssh));

  flags.no_cache = target.no_cache.value_or(false);
  if (target.no_cache_filter) flags.no_cache_filters = *target.no_cache_filter;
  prepend_values(flags.cache_from, flag_values_of(bake::EntryKind::Cache, target.cache_from));
  prepend_values(flags.cache_to, flag_values_of(bake::EntryKind::Cache, target.cache_to));
}

void set_result_flags(const bake::Target& target, BuildFlags& flags) {
  flags.outputs = flag_values_of(bake::EntryKind::Output, target.outputs);
  const bool has_no_result = flags.outputs == std::vector<std::string>{"type=cacheonly"};
  if (has_no_result) {
    flags.audit_gpus.clear();
    flags.slim = SlimFlags();
    return;
  }

  if (target.tags) flags.tags = *target.tags;
  if (target.annotations) flags.annotations = *target.annotations;
  flags.attestations.attests = flag_values_of(bake::EntryKind::Attestation, target.attestations);
}

// Also parses the flags, so that a bad value throws.
BuildFlags checked_flags(const bake::Target& target, BuildFlags flags) {
  flags.context = bake::without_cwd_prefix(target.context.value_or("."));
  flags.file = file_flag_for(target, flags.context);
  flags.target = target.stage.value_or("");
  if (target.platforms) flags.platforms = *target.platforms;
  prepend_values(flags.build_args, assignments_of(target.args));
  for (const auto& [name, source] : target.contexts) {
    flags.build_contexts.push_back(name + "=" + bake::without_cwd_prefix(source));
  }
  flags.labels = assignments_of(target.labels);
  flags.pull = target.pull.value_or(false);
  flags.check = target.call == bake::kLintCall;
  if (!flags.check && !target.call.value_or("").empty()) flags.unsupported_flags["--call"] = {*target.call};

  set_step_flags(target, flags);
  set_result_flags(target, flags);
  flags.request();
  return flags;
}

// The name of the first attribute that fails on its own, or "" if only a combination fails.
std::string faulty_attribute(const bake::Target& target) {
  for (const bake::Attribute& attribute : bake::target_attributes()) {
    bake::Target alone;
    std::visit([&](auto member) { alone.*member = target.*member; }, attribute.member);
    try {
      checked_flags(alone, {});
    } catch (const Error&) {
      return attribute.name;
    }
  }
  return "";
}

}  // namespace

BuildFlags flags_for_target(const bake::Target& target, const BuildFlags& common) {
  common.request();  // an error in these flags is not the target's
  try {
    return checked_flags(target, common);
  } catch (Error& error) {
    const std::string attribute = faulty_attribute(target);
    error.prefix("the target " + quote(target.name));
    if (const std::optional<SourceLocation> place = target.place_of(attribute)) error.locate(*place);

    if (attribute != "platforms") throw;
    throw std::move(error).remedy("choose one with --set '*.platform=" + image::Platform::host().str() +
                                  "'; slipway index create joins the images of several hosts");
  }
}

}  // namespace slipway::cli

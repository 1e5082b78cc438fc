// Decides which originals the workers need in place of a masked Dockerfile and masked build arguments, by
// planning the masked build and comparing its steps. Also restores those originals on a worker.

#include "cluster/withheld.hpp"

#include <algorithm>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cluster/url_credentials.hpp"
#include "dockerfile/dockerfile.hpp"
#include "plan/arguments.hpp"

namespace slipway::cluster {
namespace {

constexpr const char* kDockerfileSecret = "SLIPWAY_DOCKERFILE";
// The name of a build argument follows this prefix.
constexpr std::string_view kArgumentSecretPrefix = "SLIPWAY_ARG_";

// A checksum of 16 bits catches a wrong file, but is too short to confirm a guess at a password.
uint64_t short_checksum(const std::string& original) { return Digest::of(original).prefix() & 0xffff; }

// The texts of a step that a variable or a heredoc can fill, and that affect the step's result.
// The addresses of ADD are left out, because a worker gets the downloaded files from the build spec.
std::vector<std::string> texts_of_action(const plan::Run& run) {
  std::vector<std::string> texts = run.args;
  texts.insert(texts.end(), run.env.begin(), run.env.end());
  texts.insert(texts.end(), {run.directory.str(), run.user});
  for (const plan::Mount& mount : run.mounts) {
    texts.push_back(mount.target.str());
    if (const auto* script = std::get_if<plan::ScriptMount>(&mount.what)) texts.push_back(script->content);
    if (const auto* bind = std::get_if<plan::BindMount>(&mount.what)) texts.push_back(bind->source.str());
    if (const auto* secret = std::get_if<plan::SecretMount>(&mount.what)) texts.push_back(secret->id);
  }
  return texts;
}

std::vector<std::string> texts_of_action(const plan::Copy& copy) {
  std::vector<std::string> texts{copy.destination.str(), copy.chown, copy.chmod};
  for (const plan::Input& input : copy.inputs) {
    texts.push_back(std::to_string(input.index()));
    if (const auto* path = std::get_if<plan::PathInput>(&input)) texts.push_back(path->pattern);
    if (const auto* heredoc = std::get_if<plan::InlineInput>(&input)) texts.push_back(heredoc->content);
  }
  return texts;
}

std::vector<std::string> texts_of_action(const plan::MakeDirectory& workdir) {
  return {workdir.path.str(), workdir.user};
}

bool does_same_work(const plan::Step& left, const plan::Step& right) {
  const auto texts_of = [](const auto& action) { return texts_of_action(action); };
  return left.action.index() == right.action.index() && plan::sources_of(left) == plan::sources_of(right) &&
         std::visit(texts_of, left.action) == std::visit(texts_of, right.action);
}

// Returns the plan of `text`, if its steps do the same work as the steps of `graph`.
std::optional<plan::Graph> plan_if_equivalent(const BuildText& text, const BuildSpec& spec,
                                              const plan::Graph& graph, plan::Resolver& resolver) {
  plan::Options options = spec.plan;
  for (const auto& [name, value] : text.build_args) options.build_args[name] = value;
  plan::Graph planned;
  try {
    planned = plan::make_graph(dockerfile::parse(text.dockerfile, spec.file_name), options, resolver);
  } catch (const Error& error) {
    // A placeholder has made an instruction invalid, so the workers need the original.
    if (error.fault() != Fault::Input) throw;
    return std::nullopt;
  }

  const auto is_same_stage = [](const plan::Stage& left, const plan::Stage& right) {
    return left.base == right.base && std::ranges::equal(left.steps, right.steps, does_same_work);
  };
  if (!std::ranges::equal(planned.stages, graph.stages, is_same_stage)) return std::nullopt;
  return planned;
}

// What a worker needs in order to turn `masked` into `wanted`.
Secrets originals_for(const BuildText& masked, const BuildText& wanted) {
  Secrets secrets;
  if (wanted.dockerfile != masked.dockerfile) secrets[kDockerfileSecret] = wanted.dockerfile;
  for (const auto& [name, value] : wanted.build_args) {
    if (value != masked.build_args.at(name)) secrets[std::string(kArgumentSecretPrefix) + name] = value;
  }
  return secrets;
}

// Tries the texts that need the fewest originals first.
Withholding choose_originals(const BuildText& masked, const BuildText& original, const BuildSpec& spec,
                             const plan::Graph& graph, plan::Resolver& resolver) {
  const std::vector<BuildText> candidates{
      masked, {masked.dockerfile, original.build_args}, {original.dockerfile, masked.build_args}};
  for (const BuildText& text : candidates) {
    std::optional<plan::Graph> planned = plan_if_equivalent(text, spec, graph, resolver);
    if (planned) return {.secrets = originals_for(masked, text), .worker_graph = std::move(*planned)};
  }
  return {.secrets = originals_for(masked, original), .worker_graph = graph};
}

}  // namespace

Withholding withhold_credentials(BuildSpec& spec, const plan::Graph& graph, plan::Resolver& resolver) {
  // Proxy arguments never go into a spec, and reach a worker by flags of their own.
  BuildText original{.dockerfile = spec.dockerfile, .build_args = spec.plan.build_args};
  std::erase_if(original.build_args,
                [](const auto& argument) { return plan::is_proxy_argument(argument.first); });
  const MaskedBuildText masked = mask_url_credentials(original, graph);
  if (masked.credentials.empty()) return {.worker_graph = graph};

  Withholding withholding = choose_originals(masked.text, original, spec, graph, resolver);
  spec.dockerfile = masked.text.dockerfile;
  spec.plan.build_args = masked.text.build_args;
  for (const auto& [id, value] : withholding.secrets) spec.withheld[id] = short_checksum(value);
  return withholding;
}

std::string flags_for_withheld(const BuildSpec& spec) {
  std::vector<std::string> flags;
  for (const auto& [id, checksum] : spec.withheld) {
    std::string source = "src=" + spec.file_name;
    if (id != kDockerfileSecret) source = "env=" + id.substr(kArgumentSecretPrefix.size());
    flags.push_back(printable("--secret id=" + id + "," + source));
  }
  return join(flags, " ");
}

void restore_withheld(BuildSpec& spec, Secrets& secrets) {
  if (spec.withheld.empty()) return;
  const std::string remedy =
      "give the worker the same Dockerfile or build argument as slipway jobs had, with " +
      flags_for_withheld(spec);

  for (const auto& [id, checksum] : spec.withheld) {
    const auto secret = secrets.find(id);
    if (secret == secrets.end()) {
      throw Error(Fault::Input, "a step needs a credential in a URL, which the shared cache does not hold")
          .remedy(remedy);
    }
    if (short_checksum(secret->second) != checksum) {
      throw Error(Fault::Input, "the secret " + quote(id) + " differs from what the build was submitted with")
          .remedy(remedy);
    }

    if (id == kDockerfileSecret) {
      spec.dockerfile = secret->second;
    } else {
      spec.plan.build_args[id.substr(kArgumentSecretPrefix.size())] = secret->second;
    }
    secrets.erase(secret);
  }

  for (const std::string& credential :
       mask_url_credentials({spec.dockerfile, spec.plan.build_args}, {}).credentials) {
    secrets["credential " + std::to_string(secrets.size())] = credential;
  }
}

}  // namespace slipway::cluster

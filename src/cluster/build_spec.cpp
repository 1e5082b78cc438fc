// Writes and reads a build spec: the description of a build that workers on other machines build from.
//
// A build spec is one entry of the shared cache, which is a build cache in a directory or a registry that all
// the machines use. An entry has a byte string (its "head") and a tree of files.
//
// The head holds these fields, in the encoding of base/encoding.hpp. Each list starts with its length.
//   1. The format, the Dockerfile, the Dockerfile's name, the project and the run id.
//   2. The plan options, the named contexts, and the ids and checksums of the withheld originals.
//   3. The ids of the contexts that the build uses.
//   4. The id and the manifest digest of each base image. The images are separate entries of the cache.
//   5. The inputs of the steps, each with the names of its selected files.
//   6. The digest of the tree.
//
// The tree holds the selected files under the names "0", "1" and so on, in the order of field 5.
// The entry's name is the digest of the head. Through field 6, that name covers the files' content too.

#include "cluster/build_spec.hpp"

#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "base/encoding.hpp"
#include "base/host_entry.hpp"
#include "base/text.hpp"
#include "cluster/spec_inputs.hpp"
#include "cluster/withheld.hpp"
#include "plan/arguments.hpp"
#include "plan/remote.hpp"
#include "store/tree_encoding.hpp"

namespace slipway::cluster {
namespace {

// The format names the release, because cache keys may change between releases. The submitting host would
// never find the results of a worker that computes other keys.
constexpr std::string_view kSpecFormat = "slipway build spec 4, of version " SLIPWAY_VERSION;

using StringMap = std::map<std::string, std::string>;

Error incomplete_spec_error(const Digest& name) {
  return Error(Fault::Host, "the shared cache lacks all or part of the build spec " + name.hex())
      .remedy("check that this node sees the same cache as the host that submitted the job");
}

// Everybody who can read the shared cache can read a spec, and proxy arguments and URLs may hold passwords.
void remove_credentials(BuildSpec& spec) {
  std::erase_if(spec.plan.build_args,
                [](const auto& argument) { return plan::is_proxy_argument(argument.first); });

  for (auto& [name, location] : spec.named_contexts) {
    // The id of a remote context is its URL, with the password and the query masked.
    const std::string id = plan::public_name(location);
    if (spec.resolved_inputs.contexts.contains(id)) location = id;

    // A worker never opens a context that the target does not use.
    const bool is_unused = !spec.resolved_inputs.contexts.contains(location);
    if (is_unused && (is_url(location) || id != location)) location = "unused";
  }
}

void encode_string_map(Encoder& out, const StringMap& map) {
  out.number(map.size());
  for (const auto& [key, value] : map) out.text(key).text(value);
}

StringMap decode_string_map(Decoder& in) {
  StringMap map;
  const uint64_t count = in.number();
  for (uint64_t i = 0; i < count; ++i) {
    const std::string key(in.text());
    map[key] = in.text();
  }
  return map;
}

// Labels are left out. A label changes no step, and only the submitting host writes the image.
void encode_plan_options(Encoder& out, const plan::Options& options) {
  out.text(join(options.targets, ","));
  encode_string_map(out, options.build_args);
  out.text(options.platform.str());
  out.number(options.no_cache ? 1 : 0);
  out.text(join({options.no_cache_stages.begin(), options.no_cache_stages.end()}, ","));
  out.number(static_cast<uint64_t>(options.network));

  out.number(options.extra_hosts.size());
  for (const HostEntry& host : options.extra_hosts) out.text(host.name).text(host.address);
  options.limits.encode(out);
}

plan::Options decode_plan_options(Decoder& in) {
  plan::Options options;
  options.targets = split(in.text(), ',');
  options.build_args = decode_string_map(in);
  options.platform = image::Platform::parse(std::string(in.text()));
  options.no_cache = in.number() != 0;
  for (const std::string& stage : split(in.text(), ',')) options.no_cache_stages.insert(stage);
  options.network = static_cast<plan::Network>(in.number());

  const uint64_t host_count = in.number();
  for (uint64_t i = 0; i < host_count; ++i) {
    HostEntry& host = options.extra_hosts.emplace_back();
    host.name = in.text();
    host.address = in.text();
  }
  options.limits = ProcessLimits::decode(in);
  return options;
}

// Writes field 5 of the head, and adds the selected files to `tree`.
void encode_inputs(Encoder& out, const InputsByRequest& inputs, image::Node& tree) {
  out.number(inputs.size());
  for (const auto& [request, input] : inputs) {
    const std::vector<engine::SelectedFile> selection = input.load();
    out.digest(request).digest(input.digest).text(input.subject);

    out.number(selection.size());
    for (const engine::SelectedFile& file : selection) {
      out.text(file.name);
      const size_t file_number = tree.children.size();
      tree.children.emplace(std::to_string(file_number), file.node);
    }
  }
}

InputsByRequest decode_inputs(Decoder& in, const cache::Entry& entry, const Digest& spec_name) {
  InputsByRequest inputs;
  size_t file_number = 0;
  const uint64_t input_count = in.number();
  for (uint64_t i = 0; i < input_count; ++i) {
    const Digest request = in.digest();
    engine::StepInput& input = inputs[request];
    input.digest = in.digest();
    input.subject = in.text();

    std::vector<engine::SelectedFile> selection;
    const uint64_t file_count = in.number();
    for (uint64_t j = 0; j < file_count; ++j) {
      engine::SelectedFile& file = selection.emplace_back();
      file.name = in.text();
      file.node = entry.tree->child(std::to_string(file_number));
      if (!file.node) throw incomplete_spec_error(spec_name);
      ++file_number;
    }
    input.load = [selection] { return selection; };
  }
  return inputs;
}

void require_known_format(std::string_view format) {
  if (format == kSpecFormat) return;
  throw Error(Fault::Host, "the build spec has the format " + quote(format) + ", but this worker reads " +
                               quote(kSpecFormat))
      .remedy("run the same release of Slipway on every node");
}

}  // namespace

PublishedSpec publish_spec(engine::Engine& engine, const plan::Graph& graph, BuildSpec spec) {
  spec.resolved_inputs = engine.sources.given();
  const Withholding withholding = withhold_credentials(spec, graph, engine.sources);
  remove_credentials(spec);
  spec.resolved_inputs.files = collect_inputs(engine.sources, graph, withholding.worker_graph);

  Encoder out;
  out.text(kSpecFormat).text(spec.dockerfile).text(spec.file_name).text(spec.project).text(spec.run_id);
  encode_plan_options(out, spec.plan);
  encode_string_map(out, spec.named_contexts);
  out.number(spec.withheld.size());
  for (const auto& [id, checksum] : spec.withheld) out.text(id).number(checksum);

  out.number(spec.resolved_inputs.contexts.size());
  for (const std::string& id : spec.resolved_inputs.contexts) out.text(id);

  out.number(spec.resolved_inputs.images.size());
  for (const auto& [id, image] : spec.resolved_inputs.images) {
    engine.shared_cache.publish_image(cache::base_image_entry_name(image.manifest.digest), image);
    out.text(id).digest(image.manifest.digest);
  }

  const auto tree = std::make_shared<image::Node>();
  encode_inputs(out, spec.resolved_inputs.files, *tree);
  out.digest(store::digest_of_files(*tree));

  // Publishing reads the files' content from the store, which is this host's local cache directory. So the
  // store's pending writes are flushed first.
  const Digest name = Digest::of(out.bytes());
  engine.store.contents().flush();
  engine.shared_cache.publish(name, {.head = out.bytes(), .tree = tree});
  return {.name = name, .secrets = withholding.secrets, .flags_for_secrets = flags_for_withheld(spec)};
}

BuildSpec fetch_spec(cache::SharedCache& shared, const Digest& name) {
  const std::optional<cache::Entry> entry = shared.find(name);
  if (!entry || Digest::of(entry->head) != name) throw incomplete_spec_error(name);

  Decoder in(entry->head);
  require_known_format(in.text());

  BuildSpec spec;
  spec.dockerfile = in.text();
  spec.file_name = in.text();
  spec.project = in.text();
  spec.run_id = in.text();
  spec.plan = decode_plan_options(in);
  spec.named_contexts = decode_string_map(in);

  const uint64_t withheld_count = in.number();
  for (uint64_t i = 0; i < withheld_count; ++i) {
    const std::string id(in.text());
    spec.withheld[id] = in.number();
  }

  const uint64_t context_count = in.number();
  for (uint64_t i = 0; i < context_count; ++i) spec.resolved_inputs.contexts.emplace(in.text());

  const uint64_t image_count = in.number();
  for (uint64_t i = 0; i < image_count; ++i) {
    const std::string id(in.text());
    const Digest manifest = in.digest();
    std::optional<image::Image> image = shared.find_image(cache::base_image_entry_name(manifest));
    if (!image) throw incomplete_spec_error(name);
    spec.resolved_inputs.images.emplace(id, std::move(*image));
  }

  spec.resolved_inputs.files = decode_inputs(in, *entry, name);
  return spec;
}

}  // namespace slipway::cluster

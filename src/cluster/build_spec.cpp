#include "cluster/build_spec.hpp"

#include "base/host_entry.hpp"
#include "base/text.hpp"
#include "plan/arguments.hpp"
#include "plan/remote.hpp"
#include "store/encoding.hpp"
#include "store/tree_encoding.hpp"

namespace slipway::cluster {
namespace {

// Keys may change between releases, and a worker with other keys would build for nothing.
constexpr std::string_view kSpecFormat = "slipway build spec 2, of version " SLIPWAY_VERSION;

using Texts = std::map<std::string, std::string>;

void encode_texts(store::Encoder& out, const Texts& texts) {
  out.number(texts.size());
  for (const auto& [name, value] : texts) out.text(name).text(value);
}

Texts decode_texts(store::Decoder& in) {
  Texts texts;
  for (uint64_t left = in.number(); left > 0; --left) {
    const std::string name(in.text());
    texts[name] = in.text();
  }
  return texts;
}

// Labels are left out: they change no step, and only the submitter writes the image.
void encode_plan_options(store::Encoder& out, const plan::Options& options) {
  out.text(join(options.targets, ","));
  encode_texts(out, options.build_args);
  out.text(options.platform.str());
  out.number(options.no_cache ? 1 : 0);
  out.text(join({options.no_cache_stages.begin(), options.no_cache_stages.end()}, ","));
  out.number(static_cast<uint64_t>(options.network));
  out.number(options.extra_hosts.size());
  for (const HostEntry& host : options.extra_hosts) out.text(host.name).text(host.address);
}

plan::Options decode_plan_options(store::Decoder& in) {
  plan::Options options;
  options.targets = split(in.text(), ',');
  options.build_args = decode_texts(in);
  options.platform = image::Platform::parse(std::string(in.text()));
  options.no_cache = in.number() != 0;
  for (const std::string& stage : split(in.text(), ',')) options.no_cache_stages.insert(stage);
  options.network = static_cast<plan::Network>(in.number());
  for (uint64_t left = in.number(); left > 0; --left) {
    options.extra_hosts.push_back({std::string(in.text()), std::string(in.text())});
  }
  return options;
}

Digest name_of_image(const Digest& manifest) {
  return KeyHasher("base image").add("manifest", manifest).finish();
}

std::vector<std::pair<plan::Source, engine::FileRequest>> requests_of(const plan::Step& step) {
  std::vector<std::pair<plan::Source, engine::FileRequest>> requests;
  if (const auto* copy = std::get_if<plan::Copy>(&step.action)) {
    for (const plan::Input& input : copy->inputs) {
      if (const auto* path = std::get_if<plan::PathInput>(&input))
        requests.emplace_back(copy->from, engine::request_of(*copy, *path));
    }
  } else if (const auto* run = std::get_if<plan::Run>(&step.action)) {
    for (const plan::Mount& mount : run->mounts) {
      if (const auto* bind = std::get_if<plan::BindMount>(&mount.what))
        requests.emplace_back(bind->from, engine::request_of(bind->source));
      if (const auto* cache = std::get_if<plan::CacheMount>(&mount.what))
        requests.emplace_back(cache->from, engine::request_of(cache->source));
    }
  }
  return requests;
}

engine::StepInput loaded(engine::StepInput taken) {
  taken.load = [selection = taken.load()] { return selection; };
  return taken;
}

std::map<Digest, engine::StepInput> take_all(const engine::BuildSources& sources, const plan::Graph& graph) {
  std::map<Digest, engine::StepInput> files;
  const std::vector<plan::Input> none;
  const auto select = [&](const plan::Source& source, const engine::FileRequest& request) {
    if (source.kind == plan::Source::Kind::Context)
      files[engine::digest_of(source.name, request)].load = [selection = sources.select(source, request)] {
        return selection;
      };
  };
  for (const plan::Stage& stage : graph.stages) {
    select(stage.base, engine::request_of(RootPath()));
    for (const plan::Step& step : stage.steps) {
      try {
        for (const auto& [source, request] : requests_of(step)) select(source, request);
        const auto* copy = std::get_if<plan::Copy>(&step.action);
        for (const plan::Input& input : copy == nullptr ? none : copy->inputs) {
          if (const auto* url = std::get_if<plan::UrlInput>(&input))
            files[engine::digest_of(*url)] = loaded(sources.fetch(*url));
          if (const auto* git = std::get_if<plan::GitInput>(&input))
            files[engine::digest_of(*git)] = loaded(sources.fetch(*git));
        }
      } catch (Error& error) {
        error.locate(step.place);
        throw;
      }
    }
  }
  return files;
}

}  // namespace

Digest publish_spec(engine::Engine& engine, const plan::Graph& graph, BuildSpec spec) {
  spec.given = engine.sources.given();
  spec.given.files = take_all(engine.sources, graph);
  std::erase_if(spec.plan.build_args,
                [](const auto& argument) { return plan::is_proxy_argument(argument.first); });
  for (auto& named : spec.named_contexts) {
    if (const std::string id = plan::public_name(named.second); spec.given.contexts.contains(id))
      named.second = id;
    // One that the target does not use may hold a password, and is never opened.
    if (!spec.given.contexts.contains(named.second) && is_url(named.second)) named.second = "unused";
  }

  store::Encoder out;
  out.text(kSpecFormat).text(spec.dockerfile).text(spec.file_name).text(spec.project).text(spec.run);
  encode_plan_options(out, spec.plan);
  encode_texts(out, spec.named_contexts);
  out.number(spec.given.contexts.size());
  for (const std::string& id : spec.given.contexts) out.text(id);
  out.number(spec.given.images.size());
  for (const auto& [id, image] : spec.given.images) {
    engine.shared.publish_image(name_of_image(image.manifest.digest), image);
    out.text(id).digest(image.manifest.digest);
  }
  // The selected files are the entry's tree, each under a number.
  auto files = std::make_shared<image::Node>();
  out.number(spec.given.files.size());
  for (const auto& [request, taken] : spec.given.files) {
    const std::vector<engine::SelectedFile> selection = taken.load();
    out.digest(request).digest(taken.digest).text(taken.subject).number(selection.size());
    for (const engine::SelectedFile& selected : selection) {
      out.text(selected.name);
      files->children.emplace(std::to_string(files->children.size()), selected.node);
    }
  }
  out.digest(store::digest_of_files(*files));
  const Digest name = Digest::of(out.bytes());
  engine.store.contents().flush();
  engine.shared.publish(name, {out.bytes(), files});
  return name;
}

BuildSpec fetch_spec(cache::SharedCache& shared, const Digest& name) {
  const auto missing = [&] {
    return Error(Fault::Host, "the shared cache lacks all or part of the order " + name.hex())
        .remedy("check that this node sees the same cache as the host that submitted it");
  };
  const std::optional<cache::Entry> entry = shared.find(name);
  if (!entry || Digest::of(entry->head) != name) throw missing();
  store::Decoder in(entry->head);
  if (const std::string_view format = in.text(); format != kSpecFormat)
    throw Error(Fault::Host,
                "the order is a " + quote(format) + ", and this worker takes a " + quote(kSpecFormat))
        .remedy("run the same Slipway on every node");
  BuildSpec spec{std::string(in.text()), std::string(in.text())};
  spec.project = in.text();
  spec.run = in.text();
  spec.plan = decode_plan_options(in);
  spec.named_contexts = decode_texts(in);
  for (uint64_t left = in.number(); left > 0; --left) spec.given.contexts.emplace(in.text());
  for (uint64_t left = in.number(); left > 0; --left) {
    const std::string id(in.text());
    std::optional<image::Image> image = shared.find_image(name_of_image(in.digest()));
    if (!image) throw missing();
    spec.given.images.emplace(id, std::move(*image));
  }
  size_t number = 0;
  for (uint64_t left = in.number(); left > 0; --left) {
    engine::StepInput& taken = spec.given.files[in.digest()];
    taken = {.digest = in.digest(), .subject = std::string(in.text())};
    std::vector<engine::SelectedFile> selection;
    for (uint64_t count = in.number(); count > 0; --count) {
      selection.push_back({std::string(in.text()), entry->tree->child(std::to_string(number++))});
      if (!selection.back().node) throw missing();
    }
    taken.load = [selection] { return selection; };
  }
  return spec;
}

}  // namespace slipway::cluster

#include "cluster/order.hpp"

#include "base/text.hpp"
#include "plan/arguments.hpp"
#include "plan/remote.hpp"
#include "store/encoding.hpp"
#include "store/manifest.hpp"

namespace slipway::cluster {
namespace {

// Keys may change between releases, and a worker with other keys would build for nothing.
constexpr std::string_view kOrderFormat = "slipway order 1, of version " SLIPWAY_VERSION;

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

Digest name_of_image(const Digest& manifest) {
  return KeyHasher("base image").add("manifest", manifest).finish();
}

std::vector<std::pair<plan::Source, build::Request>> requests_of(const plan::Step& step) {
  std::vector<std::pair<plan::Source, build::Request>> requests;
  if (const auto* copy = std::get_if<plan::Copy>(&step.action)) {
    for (const plan::Input& input : copy->inputs) {
      if (const auto* path = std::get_if<plan::PathInput>(&input))
        requests.emplace_back(copy->from, build::request_of(*copy, *path));
    }
  } else if (const auto* run = std::get_if<plan::Run>(&step.action)) {
    for (const plan::Mount& mount : run->mounts) {
      if (const auto* bind = std::get_if<plan::BindMount>(&mount.what))
        requests.emplace_back(bind->from, build::request_of(bind->source));
      if (const auto* cache = std::get_if<plan::CacheMount>(&mount.what))
        requests.emplace_back(cache->from, build::request_of(cache->source));
    }
  }
  return requests;
}

build::Taken loaded(build::Taken taken) {
  taken.load = [selection = taken.load()] { return selection; };
  return taken;
}

std::map<Digest, build::Taken> take_all(const build::Origins& origins, const plan::Graph& graph) {
  std::map<Digest, build::Taken> files;
  const std::vector<plan::Input> none;
  const auto select = [&](const plan::Source& source, const build::Request& request) {
    if (source.kind == plan::Source::Kind::Context)
      files[build::digest_of(source.name, request)].load = [selection = origins.select(source, request)] {
        return selection;
      };
  };
  for (const plan::Stage& stage : graph.stages) {
    select(stage.base, build::request_of(RootPath()));
    for (const plan::Step& step : stage.steps) {
      try {
        for (const auto& [source, request] : requests_of(step)) select(source, request);
        const auto* copy = std::get_if<plan::Copy>(&step.action);
        for (const plan::Input& input : copy == nullptr ? none : copy->inputs) {
          if (const auto* url = std::get_if<plan::UrlInput>(&input))
            files[build::digest_of(*url)] = loaded(origins.fetch(*url));
          if (const auto* git = std::get_if<plan::GitInput>(&input))
            files[build::digest_of(*git)] = loaded(origins.fetch(*git));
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

Digest publish_order(build::Engine& engine, const plan::Graph& graph, Order order) {
  order.given = engine.origins.given();
  order.given.files = take_all(engine.origins, graph);
  std::erase_if(order.plan.build_args,
                [](const auto& argument) { return plan::is_proxy_argument(argument.first); });
  for (auto& named : order.named_contexts) {
    if (const std::string id = plan::public_name(named.second); order.given.contexts.contains(id))
      named.second = id;
    // One that the target does not use may hold a password, and is never opened.
    if (!order.given.contexts.contains(named.second) && is_url(named.second)) named.second = "unused";
  }

  store::Encoder out;
  out.text(kOrderFormat)
      .text(order.dockerfile)
      .text(order.file_name)
      .text(order.plan.target)
      .text(order.plan.platform.str());
  encode_texts(out, order.plan.build_args);
  encode_texts(out, order.named_contexts);
  const build::Options& options = order.options;
  out.text(order.run)
      .text(options.project)
      .number(options.no_cache ? 1 : 0)
      .number(static_cast<uint64_t>(options.network));
  out.text(join({options.no_cache_stages.begin(), options.no_cache_stages.end()}, ","))
      .number(options.extra_hosts.size());
  for (const sandbox::HostEntry& host : options.extra_hosts) out.text(host.name).text(host.address);
  out.number(order.given.contexts.size());
  for (const std::string& id : order.given.contexts) out.text(id);
  out.number(order.given.images.size());
  for (const auto& [id, image] : order.given.images) {
    engine.shared.publish_image(name_of_image(image.manifest.digest), image);
    out.text(id).digest(image.manifest.digest);
  }
  // The selected files are the entry's tree, each under a number.
  auto files = std::make_shared<image::Node>();
  out.number(order.given.files.size());
  for (const auto& [request, taken] : order.given.files) {
    const std::vector<build::Selected> selection = taken.load();
    out.digest(request).digest(taken.digest).text(taken.subject).number(selection.size());
    for (const build::Selected& selected : selection) {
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

Order fetch_order(cache::SharedCache& shared, const Digest& name) {
  const auto missing = [&] {
    return Error(Fault::Host, "the shared cache lacks all or part of the order " + name.hex())
        .remedy("check that this node sees the same cache as the host that submitted it");
  };
  const std::optional<cache::Entry> entry = shared.find(name);
  if (!entry || Digest::of(entry->head) != name) throw missing();
  store::Decoder in(entry->head);
  if (const std::string_view format = in.text(); format != kOrderFormat)
    throw Error(Fault::Host,
                "the order is a " + quote(format) + ", and this worker takes a " + quote(kOrderFormat))
        .remedy("run the same Slipway on every node");
  Order order{std::string(in.text()), std::string(in.text())};
  order.plan.target = in.text();
  order.plan.platform = image::Platform::parse(std::string(in.text()));
  order.plan.build_args = decode_texts(in);
  order.named_contexts = decode_texts(in);
  order.run = in.text();
  order.options.project = in.text();
  order.options.no_cache = in.number() != 0;
  order.options.network = static_cast<sandbox::Network>(in.number());
  for (const std::string& stage : split(in.text(), ',')) order.options.no_cache_stages.insert(stage);
  for (uint64_t left = in.number(); left > 0; --left)
    order.options.extra_hosts.push_back({std::string(in.text()), std::string(in.text())});
  for (uint64_t left = in.number(); left > 0; --left) order.given.contexts.emplace(in.text());
  for (uint64_t left = in.number(); left > 0; --left) {
    const std::string id(in.text());
    std::optional<image::Image> image = shared.find_image(name_of_image(in.digest()));
    if (!image) throw missing();
    order.given.images.emplace(id, std::move(*image));
  }
  size_t number = 0;
  for (uint64_t left = in.number(); left > 0; --left) {
    build::Taken& taken = order.given.files[in.digest()];
    taken = {.digest = in.digest(), .subject = std::string(in.text())};
    std::vector<build::Selected> selection;
    for (uint64_t count = in.number(); count > 0; --count) {
      selection.push_back({std::string(in.text()), entry->tree->child(std::to_string(number++))});
      if (!selection.back().node) throw missing();
    }
    taken.load = [selection] { return selection; };
  }
  return order;
}

}  // namespace slipway::cluster

#include "engine/inputs/build_sources.hpp"

#include "base/text.hpp"
#include "engine/inputs/remote_context.hpp"
#include "image/reference.hpp"
#include "importer/bootstrap.hpp"
#include "plan/remote.hpp"
#include "store/images.hpp"
#include "store/unpack.hpp"

namespace slipway::engine {
namespace {

// "debian", "debian:latest" and "docker.io/library/debian" name the same context.
std::string normalised(const std::string& name) {
  const auto reference = image::Reference::try_parse(name);
  return reference ? reference->str() : name;
}

}  // namespace

BuildSources::BuildSources(store::Store& store, const site::Settings& settings,
                           registry::Registries& registries, RemoteFetcher& fetcher,
                           cache::SharedCache& shared, events::Tasks& tasks, SourceOptions options)
    : store_(store),
      settings_(settings),
      finder_(store, registries),
      fetcher_(fetcher),
      shared_(shared),
      tasks_(tasks),
      options_(std::move(options)) {
  if (options_.given) return;
  if (const auto* directory = std::get_if<fs::path>(&options_.context)) {
    add_directory("", *directory, options_.ignore_file);
  } else {
    directories_[""] = std::make_unique<TreeSource>(std::get<image::NodePtr>(options_.context));
  }
}

std::optional<plan::ResolvedSource> BuildSources::named_context(const std::string& name,
                                                                const image::Platform& platform) {
  for (const auto& [given, value] : options_.named) {
    if (normalised(given) != normalised(name) && lower(given) != name) continue;
    try {
      return open(value, platform);
    } catch (Error& error) {
      error.prefix("--build-context " + printable(given));
      throw;
    }
  }
  return std::nullopt;
}

plan::ResolvedSource BuildSources::open(const std::string& value, const image::Platform& platform) {
  if (options_.given && options_.given->contexts.contains(value)) return {value, std::nullopt};
  std::string_view rest = value;
  if (consume_prefix(rest, "docker-image://")) return image(std::string(rest), platform);
  if (consume_prefix(rest, "bootstrap://")) {
    return add_image(value, platform, [&] { return bootstrapped(std::string(rest)); });
  }
  if (image::has_transport(value)) return image(value, platform);
  if (fs::is_directory(value)) return add_directory(value, value, fs::path(value) / ".dockerignore");
  if (value != "-" && is_remote_context(value)) {
    const std::string id = plan::public_name(value);
    if (!directories_.contains(id)) {
      directories_[id] = tasks_.perform("fetch " + id, [&](const events::Tasks::Running& /*task*/) {
        return std::make_unique<TreeSource>(open_remote_files(fetcher_, value, false));
      });
    }
    return {id, std::nullopt};
  }
  throw Error(Fault::Input, quote(value) + " is not a directory")
      .remedy(
          "give a directory, a URL, a git address, docker-image://NAME, oci-layout://DIR:TAG or "
          "bootstrap://SUITE");
}

plan::ResolvedSource BuildSources::image(const std::string& name, const image::Platform& platform) {
  return add_image(name, platform, [&] {
    if (auto found = finder_.find_local(name, platform,
                                        options_.pull ? importer::Pull::Always : importer::Pull::Missing))
      return std::move(*found);
    return tasks_.perform("resolve " + name, [&](const events::Tasks::Running& task) {
      image::Image found = finder_.from_registry(image::Reference::parse(name), platform);
      task.print("manifest " + found.manifest.digest.str() + "\n");
      return found;
    });
  });
}

plan::ResolvedSource BuildSources::add_image(const std::string& name, const image::Platform& platform,
                                             const std::function<image::Image()>& load) {
  const std::string id = name + " for " + platform.str();
  Base& base = images_[id];
  base.name = name;
  if (!base.snapshot)
    base.snapshot = store::Snapshot::of_image(
        std::make_shared<image::Image>(options_.given ? options_.given->images.at(id) : load()));
  return {id, base.snapshot->image()->config};
}

plan::ResolvedSource BuildSources::add_directory(const std::string& id, const fs::path& directory,
                                                 const fs::path& ignore_file) {
  if (!directories_.contains(id)) {
    directories_.emplace(
        id, std::make_unique<ContextDirectory>(store_, directory, ignore_file, options_.dry_run));
  }
  return {id, std::nullopt};
}

image::Image BuildSources::bootstrapped(const std::string& suite) {
  const auto name = image::Reference::try_parse("slipway.localhost/bootstrap:" + suite);
  if (!name)
    throw Error(Fault::Input, quote(suite) + " is not the name of a Debian suite")
        .remedy("write bootstrap://bookworm");
  // No two bootstraps give the same files, so hosts that share steps must share their base.
  const Digest shared_name =
      KeyHasher("bootstrap").add("suite", suite).add("platform", image::Platform::host().str()).finish();
  std::optional<image::Image> base = options_.pull ? std::nullopt : store::find_image(store_, *name);
  const bool is_kept = base.has_value();
  if (!base && !options_.pull) base = shared_.find_image(shared_name);
  if (options_.dry_run == DryRun::Yes) return base ? *base : importer::unmade_bootstrap();
  if (!is_kept) {
    base = tasks_.perform(
        (base ? "fetch Debian " : "bootstrap Debian ") + suite, [&](const events::Tasks::Running& task) {
          return importer::fetch_or_bootstrap(store_, settings_, suite, base,
                                              [&](std::string_view data) { task.print(data); });
        });
    store_.tags().set(*name, base->manifest);
  }
  shared_.publish_image(shared_name, *base);
  return *base;
}

store::SnapshotPtr BuildSources::snapshot(const plan::Source& source) const {
  if (source.kind == plan::Source::Kind::Scratch) return store::Snapshot::scratch();
  return source.kind == plan::Source::Kind::Image ? images_.at(source.name).snapshot : nullptr;
}

std::vector<SelectedFile> BuildSources::select(const plan::Source& source, const FileRequest& request) const {
  if (options_.given) return options_.given->files.at(digest_of(source.name, request)).load();
  return engine::select(*directories_.at(source.name), request);
}

StepInput BuildSources::fetch(const plan::UrlInput& url) const {
  return options_.given ? options_.given->files.at(digest_of(url)) : fetcher_.download(url, options_.dry_run);
}

StepInput BuildSources::fetch(const plan::GitInput& git) const {
  return options_.given ? options_.given->files.at(digest_of(git)) : fetcher_.check_out(git);
}

SourceOptions::Given BuildSources::given() const {
  SourceOptions::Given given;
  for (const auto& [id, base] : images_) given.images.emplace(id, *base.snapshot->image());
  for (const auto& directory : directories_) given.contexts.insert(directory.first);
  return given;
}

std::string BuildSources::name_of(const plan::Source& source) const {
  if (source.kind == plan::Source::Kind::Scratch) return "scratch";
  if (source.kind == plan::Source::Kind::Image) return printable(images_.at(source.name).name);
  return source.name.empty() ? "the context" : printable(source.name);
}

image::NodePtr BuildSources::tree(const store::SnapshotPtr& snapshot) {
  for (auto& entry : images_) {
    Base& base = entry.second;
    if (!base.snapshot || base.snapshot->image() != snapshot->image()) continue;
    base.tree.get([&] {
      const auto load = [&](const auto&... /*task*/) { return base.snapshot->tree(store_); };
      if (store::is_unpacked(store_, *snapshot->image())) return load();
      if (options_.dry_run == DryRun::Yes) throw Undecided(base.name + " must be unpacked to tell");
      return tasks_.perform("unpack " + base.name, load);
    });
  }
  return snapshot->tree(store_);
}

}  // namespace slipway::engine

// Resolves the names in FROM, --from and --build-context to images and contexts, and serves their files to
// the steps. Images are kept in the store, Slipway's local cache directory. A worker, which builds one stage
// on a cluster node, resolves nothing: the submitting host's results are in SourceOptions::given.

#include "engine/inputs/build_sources.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "engine/inputs/remote_context.hpp"
#include "image/reference.hpp"
#include "importer/bootstrap.hpp"
#include "plan/remote.hpp"
#include "store/images.hpp"
#include "store/unpack.hpp"

namespace slipway::engine {
namespace {

// The source id of the main context, as plan::Source defines it.
constexpr const char* kMainContextId = "";

// Reading the contexts is shown as a task once this much has been read. Less takes too short a time to show.
constexpr uint64_t kLongReadingSize = 256 * kMiB;

// Spells an image reference in full. Any other name is returned unchanged.
std::string canonical_name(const std::string& name) {
  const std::optional<image::Reference> reference = image::Reference::try_parse(name);
  return reference ? reference->str() : name;
}

// Whether --build-context `flag_name` replaces the source that the Dockerfile calls `name`.
// "debian", "debian:latest" and "docker.io/library/debian" are one name. Stage names are in lower case.
bool names_same_source(const std::string& flag_name, const std::string& name) {
  return canonical_name(flag_name) == canonical_name(name) || lower(flag_name) == name;
}

// The name under which the store keeps a "bootstrapped" base: a Debian image made from an apt repository.
image::Reference bootstrap_tag(const std::string& suite) {
  const std::optional<image::Reference> tag =
      image::Reference::try_parse("slipway.localhost/bootstrap:" + replace_all(suite, "@", "-"));
  if (!tag) {
    throw Error(Fault::Input, quote(suite) + " is not the name of a Debian suite")
        .remedy("write bootstrap://bookworm");
  }
  return *tag;
}

// The name under which a shared cache (a build cache for several machines) keeps a bootstrapped Debian base.
// Debian's packages change over time, so hosts can share cached steps only if they share the base too.
Digest shared_bootstrap_name(const std::string& suite) {
  return KeyHasher("bootstrap").add("suite", suite).add("platform", image::Platform::host().str()).finish();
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
  if (options_.given) return;  // a worker has no main context to open

  if (const auto* directory = std::get_if<fs::path>(&options_.context)) {
    add_directory(kMainContextId, *directory, options_.ignore_file);
  } else {
    contexts_[kMainContextId] = std::make_unique<TreeSource>(std::get<image::NodePtr>(options_.context));
  }
}

std::optional<plan::ResolvedSource> BuildSources::named_context(const std::string& name,
                                                                const image::Platform& platform) {
  for (const auto& [flag_name, location] : options_.named) {
    if (!names_same_source(flag_name, name)) continue;
    try {
      return open_named_context(location, platform);
    } catch (Error& error) {
      error.prefix("--build-context " + printable(flag_name));
      throw;
    }
  }
  return std::nullopt;
}

plan::ResolvedSource BuildSources::image(const std::string& name, const image::Platform& platform) {
  return add_image(name, platform, [&] { return find_in_store_or_registry(name, platform); });
}

// `location` is the part of a --build-context flag after the "=".
plan::ResolvedSource BuildSources::open_named_context(const std::string& location,
                                                      const image::Platform& platform) {
  if (options_.given && options_.given->contexts.contains(location)) return {location, std::nullopt};

  const bool is_built_image =
      options_.given ? location.starts_with(kTargetContextPrefix) : options_.built_images.contains(location);
  if (is_built_image)
    return add_image(location, platform, [&] { return options_.built_images.at(location); });

  std::string_view after_scheme = location;
  if (consume_prefix(after_scheme, "docker-image://")) return image(std::string(after_scheme), platform);
  if (consume_prefix(after_scheme, "bootstrap://")) {
    return add_image(location, platform, [&] { return find_or_bootstrap(std::string(after_scheme)); });
  }
  if (image::has_transport(location)) return image(location, platform);

  if (fs::is_directory(location)) {
    return add_directory(location, location, fs::path(location) / ".dockerignore");
  }
  // Only the main context can come from standard input.
  if (location != "-" && is_remote_context(location)) return add_remote_context(location);

  throw Error(Fault::Input, quote(location) + " is not a directory")
      .remedy(
          "give a directory, a URL, a git address, docker-image://NAME, oci-layout://DIR:TAG or "
          "bootstrap://SUITE");
}

// Calls `find_image` only the first time that a name is resolved, and never on a worker.
plan::ResolvedSource BuildSources::add_image(const std::string& name, const image::Platform& platform,
                                             const std::function<image::Image()>& find_image) {
  const std::string id = name + " for " + platform.str();
  BaseImage& base = images_[id];
  base.name = name;
  if (!base.snapshot) {
    image::Image resolved = options_.given ? options_.given->images.at(id) : find_image();
    base.snapshot = store::Snapshot::of_image(std::make_shared<image::Image>(std::move(resolved)));
  }
  return {id, base.snapshot->image()->config};
}

plan::ResolvedSource BuildSources::add_directory(const std::string& id, const fs::path& directory,
                                                 const fs::path& ignore_file) {
  if (!contexts_.contains(id)) {
    const auto on_read = [this](uint64_t size) { show_long_reading(size); };
    contexts_[id] =
        std::make_unique<ContextDirectory>(store_, directory, ignore_file, options_.dry_run, on_read);
  }
  return {id, std::nullopt};
}

plan::ResolvedSource BuildSources::add_remote_context(const std::string& address) {
  // The id appears in messages, so the id must not hold the address's password.
  const std::string id = plan::public_name(address);
  if (!contexts_.contains(id)) {
    contexts_[id] = tasks_.perform("fetch " + id, [&](const events::Tasks::Running& /*task*/) {
      return std::make_unique<TreeSource>(open_remote_files(fetcher_, address, /*keep_git_dir=*/false));
    });
  }
  return {id, std::nullopt};
}

image::Image BuildSources::find_in_store_or_registry(const std::string& name,
                                                     const image::Platform& platform) {
  const importer::PullPolicy pull =
      options_.pull ? importer::PullPolicy::Always : importer::PullPolicy::Missing;
  if (std::optional<image::Image> local = finder_.find_local(name, platform, pull)) return std::move(*local);

  return tasks_.perform("resolve " + name, [&](const events::Tasks::Running& task) {
    image::Image remote = finder_.from_registry(image::Reference::parse(name), platform);
    task.print("manifest " + remote.manifest.digest.str() + "\n");
    return remote;
  });
}

// Takes the base from the store, or else from the shared cache, or else bootstraps a new base.
// With --pull, a new base is always bootstrapped.
image::Image BuildSources::find_or_bootstrap(const std::string& suite) {
  const image::Reference tag = bootstrap_tag(suite);
  const Digest shared_name = shared_bootstrap_name(suite);

  std::optional<image::Image> base;
  if (!options_.pull) base = store::find_image(store_, tag);
  const bool is_in_store = base.has_value();
  if (!options_.pull && !is_in_store) base = shared_.find_image(shared_name);

  if (options_.dry_run == DryRun::Yes) return base ? *base : importer::placeholder_bootstrap_image();

  if (!is_in_store) {
    const std::string action = base ? "fetch" : "bootstrap";
    base = tasks_.perform(action + " Debian " + suite, [&](const events::Tasks::Running& task) {
      const auto print = [&](std::string_view output) { task.print(output); };
      return importer::fetch_or_bootstrap(store_, settings_, suite, base, print);
    });
    store_.tags().set(tag, base->manifest);
  }
  shared_.publish_image(shared_name, *base);
  return *base;
}

store::SnapshotPtr BuildSources::snapshot(const plan::Source& source) const {
  if (source.kind == plan::Source::Kind::Scratch) return store::Snapshot::scratch();
  if (source.kind == plan::Source::Kind::Image) return images_.at(source.name).snapshot;
  return nullptr;
}

image::NodePtr BuildSources::tree(const store::SnapshotPtr& snapshot) {
  // A snapshot is a stage's file system after some step.
  // Snapshot::tree would unpack the base image too, but without a task that the user can see.
  for (auto& entry : images_) {
    BaseImage& base = entry.second;
    const bool is_base_of_snapshot = base.snapshot && base.snapshot->image() == snapshot->image();
    if (is_base_of_snapshot) base.tree.get([&] { return unpack(base); });
  }
  return snapshot->tree(store_);
}

image::NodePtr BuildSources::unpack(const BaseImage& base) {
  // Builds that run side by side in this process download and unpack a common base once.
  static PerKey<Digest, std::mutex> mutex_of_image;
  const std::lock_guard lock(mutex_of_image[base.snapshot->image()->manifest.digest]);

  if (store::is_unpacked(store_, *base.snapshot->image())) return base.snapshot->tree(store_);
  if (options_.dry_run == DryRun::Yes) throw UnknownInDryRun(base.name + " must be unpacked to tell");

  return tasks_.perform("unpack " + base.name,
                        [&](const events::Tasks::Running& /*task*/) { return base.snapshot->tree(store_); });
}

void BuildSources::read_contexts(const plan::Graph& graph) {
  const std::vector<ContextRequest> requests = context_requests(graph);
  const auto is_read = [&](const ContextRequest& request) {
    return context_results_.contains(digest_of(request.context.name, request.files));
  };
  if (std::ranges::all_of(requests, is_read)) return;

  const auto context_of = [&](const plan::Source& source) -> FileSource& {
    return *contexts_.at(source.name);
  };
  context_results_ = read_one_version(requests, context_of);
  if (reading_task_) reading_task_->succeed();
  reading_task_.reset();
  bytes_read_ = 0;
}

void BuildSources::show_long_reading(uint64_t file_size) {
  if (options_.dry_run == DryRun::Yes) return;
  const std::lock_guard lock(reading_mutex_);
  bytes_read_ += file_size;
  if (bytes_read_ >= kLongReadingSize && !reading_task_) {
    reading_task_ = tasks_.start_on_heap({.title = "read the context"});
  }
}

std::vector<SelectedFile> BuildSources::select(const plan::Source& source, const FileRequest& request) const {
  const Digest key = digest_of(source.name, request);
  if (options_.given) return options_.given->files.at(key).load();

  const auto result = context_results_.find(key);
  if (result == context_results_.end()) return engine::select(*contexts_.at(source.name), request);
  // Each step gets a copy of the error, because the step adds its own source location.
  if (result->second.failure) throw Error(*result->second.failure);
  return result->second.selection;
}

StepInput BuildSources::fetch(const plan::UrlInput& url) const {
  if (options_.given) return options_.given->files.at(digest_of(url));
  return fetcher_.download(url, options_.dry_run);
}

StepInput BuildSources::fetch(const plan::GitInput& git) const {
  if (options_.given) return options_.given->files.at(digest_of(git));
  return fetcher_.check_out(git);
}

SourceOptions::Resolved BuildSources::given() const {
  SourceOptions::Resolved resolved;
  for (const auto& [id, base] : images_) resolved.images.emplace(id, *base.snapshot->image());
  for (const auto& [id, context] : contexts_) resolved.contexts.insert(id);
  return resolved;
}

std::string BuildSources::name_of(const plan::Source& source) const {
  if (source.kind == plan::Source::Kind::Scratch) return "scratch";
  if (source.kind == plan::Source::Kind::Image) return printable(images_.at(source.name).name);
  if (source.name == kMainContextId) return "the context";
  return printable(source.name);
}

}  // namespace slipway::engine

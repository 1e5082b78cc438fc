// Hashes what a file tree has at the paths that a command has read, and saves and loads those paths.

#include "engine/run/tracked_reads.hpp"

#include <array>
#include <string>
#include <unordered_map>

#include "base/encoding.hpp"
#include "engine/run/mount_files.hpp"

namespace slipway::engine {
namespace {

using sandbox::ReadDepth;

// Slipway reads these files itself to start a container. The rest of the list comes from the command.
constexpr std::array kFilesReadAtStart{"/etc/passwd", "/etc/group"};

// Hashes each file that the kernel meets on the way to a path, and not only the last file.
class ReadsHasher {
 public:
  explicit ReadsHasher(image::NodePtr tree) : tree_(std::move(tree)) { look_at(RootPath()); }

  void add(const std::string& path, ReadDepth depth) {
    if (depth == ReadDepth::Subtree) refuse_moved_symlink(look_at(resolve_parents(path)));
    const image::NodePtr node = look_at(resolve(path));
    if (node) add_children(*node, depth);
  }

  Digest finish() const { return Digest::of(seen_.bytes()); }

 private:
  // At its new place, the symlink leads to files that no listed path leads to in the tree.
  static void refuse_moved_symlink(const image::NodePtr& node) {
    if (node && node->info.type == image::FileType::Symlink) throw Error(Fault::Step, "moves a symlink");
  }

  // A ".." after a symlink leads to the parent of the symlink's target, so the path is taken apart as text.
  RootPath resolve_parents(const std::string& path) {
    const size_t last_slash = path.rfind('/');
    if (last_slash == std::string::npos) return {};
    return resolve(path.substr(0, last_slash)) / path.substr(last_slash + 1);
  }

  RootPath resolve(const std::string& path) {
    if (const auto known = resolved_.find(path); known != resolved_.end()) return known->second;

    RootPath result = resolve_parents(path);
    const image::NodePtr node = look_at(result);
    if (node && node->info.type == image::FileType::Symlink) {
      const auto lookup = [this](const RootPath& step) { return look_at(step); };
      result = image::resolve_symlinks(lookup, result, image::FinalSymlink::Follow);
    }
    return resolved_[path] = result;
  }

  image::NodePtr look_at(const RootPath& path) {
    image::NodePtr node = image::find(tree_, path);
    seen_.boolean(node != nullptr);
    if (node) add_info(node->info);
    return node;
  }

  // As in a cache key, the file's time is left out.
  void add_info(const image::FileInfo& info) {
    seen_.number(static_cast<uint64_t>(info.type)).number(info.mode).number(info.uid).number(info.gid);
    seen_.number(info.device).boolean(info.link_group != 0).digest(info.content).text(*info.target);
    seen_.number(info.xattrs->size());
    for (const auto& [name, value] : *info.xattrs) seen_.text(name).text(value);
  }

  void add_children(const image::Node& directory, ReadDepth depth) {
    if (depth == ReadDepth::File) return;
    seen_.number(directory.children.size());
    for (const auto& [name, child] : directory.children) {
      seen_.text(name).number(static_cast<uint64_t>(child->info.type));
      if (depth == ReadDepth::Listing) continue;
      refuse_moved_symlink(child);
      add_info(child->info);
      add_children(*child, depth);
    }
  }

  image::NodePtr tree_;
  Encoder seen_;
  std::unordered_map<std::string, RootPath> resolved_;
};

// Returns nullopt if a path leads into a loop of symlinks, or if the command may have moved a symlink.
std::optional<Digest> hash_of_reads(const image::NodePtr& tree, const sandbox::Reads& reads) {
  try {
    ReadsHasher hasher(tree);
    for (const auto& [path, depth] : reads) hasher.add(path, depth);
    return hasher.finish();
  } catch (const Error&) {
    return std::nullopt;
  }
}

// The cache key covers a mount's own files, but a symlink among those files may lead out of the mount.
image::NodePtr with_mounted_files(const StepContext& context, const std::vector<RunSpec::Mount>& mounts) {
  image::TreeEditor editor(context.tree());
  for (const RunSpec::Mount& mount : mounts) {
    if (!std::holds_alternative<plan::BindMount>(mount.definition.what)) continue;
    const RootPath target = editor.resolve(mount.definition.target, image::FinalSymlink::Follow);
    editor.make_directories(target.parent(), {});
    editor.put(target, load_mount_files(context.engine.store, mount.files));
  }
  return editor.finish();
}

struct ReadsRecord {
  Digest step_key;  // comes first, for gc
  Digest hash;
  sandbox::Reads reads;

  std::string encode() const {
    Encoder out;
    out.digest(step_key).digest(hash);
    for (const auto& [path, depth] : reads) out.text(path).number(static_cast<uint64_t>(depth));
    return out.bytes();
  }

  static ReadsRecord decode(std::string_view bytes) {
    Decoder in(bytes);
    ReadsRecord record{.step_key = in.digest(), .hash = in.digest()};
    while (!in.is_done()) {
      const std::string path(in.text());
      record.reads[path] = static_cast<ReadDepth>(in.number());
    }
    return record;
  }
};

}  // namespace

TrackedReads::TrackedReads(const StepContext& context, const Digest& command,
                           const std::vector<RunSpec::Mount>& mounts)
    : context_(context),
      record_key_(KeyHasher("reads 1")
                      .add("project", context.engine.options.project)
                      .add("stage", context.stage.name)
                      .add("command", command)
                      .finish()),
      tree_(with_mounted_files(context, mounts)) {}

std::optional<image::NodePtr> TrackedReads::find_reusable_diff() const {
  store::Store& store = context_.engine.store;
  const std::optional<std::string> bytes = store.index().get(store::RecordKind::Reads, record_key_.bytes());
  if (!bytes || context_.state.no_cache) return std::nullopt;

  const ReadsRecord record = ReadsRecord::decode(*bytes);
  const std::optional<std::string> result =
      store.index().get(store::RecordKind::Step, record.step_key.bytes());
  if (!result || hash_of_reads(tree_, record.reads) != record.hash) return std::nullopt;
  return store.diffs().load(store::StepResult::decode(*result).diff);
}

void TrackedReads::remember(const sandbox::Reads& command_reads, const Digest& step_key) const {
  if (command_reads.empty()) return;
  ReadsRecord record{.step_key = step_key, .reads = command_reads};
  const auto& run = std::get<plan::Run>(context_.stage.steps[context_.step_number].action);
  record.reads.emplace(run.directory.str(), ReadDepth::File);
  for (const plan::Mount& mount : run.mounts) record.reads.emplace(mount.target.str(), ReadDepth::File);
  for (const char* path : kFilesReadAtStart) record.reads.emplace(path, ReadDepth::File);

  const std::optional<Digest> hash = hash_of_reads(tree_, record.reads);
  if (!hash) return;
  record.hash = *hash;
  context_.engine.store.index().put(store::RecordKind::Reads, record_key_.bytes(), record.encode());
}

}  // namespace slipway::engine

// Computes the cache keys of COPY, ADD and WORKDIR, and carries these steps out.
// These steps start no container.
// They edit the stage's tree in memory, through the class Placement (placement.hpp).
// The prepare() functions are declared in engine/step.hpp.
//
// The strings given to KeyHasher, such as "folder", are in stored keys and must not change.

#include <fmt/core.h>

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/text.hpp"
#include "base/units.hpp"
#include "engine/copy/placement.hpp"
#include "engine/step.hpp"
#include "image/layer_reader.hpp"
#include "store/tree_files.hpp"

namespace slipway::engine {
namespace {

constexpr uint16_t kHeredocFileMode = 0644;

// One source argument of a COPY or ADD.
struct CopySource {
  StepInput files;
  bool unpack = false;  // a tar archive among the files is unpacked, as ADD does
};

SelectedFile store_heredoc(store::ContentStore& contents, const plan::InlineInput& heredoc) {
  const image::FileInfo info{.type = image::FileType::Regular,
                             .mode = kHeredocFileMode,
                             .mtime = now(),
                             .size = heredoc.content.size(),
                             .content = contents.add(heredoc.content)};
  return {.name = RootPath(heredoc.name).name(), .node = image::make_node(info)};
}

StepInput heredoc_input(store::ContentStore& contents, const plan::InlineInput& heredoc) {
  return {.digest = KeyHasher("heredoc").add("name", heredoc.name).add("content", heredoc.content).finish(),
          .load = [&contents, &heredoc] { return std::vector{store_heredoc(contents, heredoc)}; },
          .subject = "the heredoc " + heredoc.name};
}

// Applies --exclude to a git checkout. The digest is computed without loading the checkout.
StepInput exclude_from_checkout(StepInput checkout, const std::vector<std::string>& excludes) {
  if (excludes.empty()) return checkout;

  const auto load = [load_checkout = checkout.load, &excludes] {
    TreeSource tree(load_checkout().at(0).node);
    return select(tree, {.pattern = "/", .excludes = excludes});
  };
  return {
      .digest = KeyHasher("excluded").add("files", checkout.digest).add_all("excludes", excludes).finish(),
      .load = load,
      .subject = checkout.subject};
}

CopySource resolve_copy_source(const StepContext& context, const plan::Copy& copy, const plan::Input& input) {
  Engine& engine = context.engine;
  if (const auto* path = std::get_if<plan::PathInput>(&input)) {
    return {.files = resolve_input(context, copy.from, request_of(copy, *path)), .unpack = path->unpack};
  }
  if (const auto* heredoc = std::get_if<plan::InlineInput>(&input)) {
    return {.files = heredoc_input(engine.store.contents(), *heredoc)};
  }
  if (const auto* url = std::get_if<plan::UrlInput>(&input)) {
    return {.files = engine.sources.fetch(*url), .unpack = url->unpack};
  }
  const auto& git = std::get<plan::GitInput>(input);
  return {.files = exclude_from_checkout(engine.sources.fetch(git), copy.excludes)};
}

// Looks up "user[:group]" in the stage's /etc/passwd and /etc/group. An unknown name is only a warning.
std::optional<image::Owner> look_up_owner(const StepContext& context, const std::string& user_and_group) {
  if (user_and_group.empty()) return std::nullopt;

  const image::Accounts accounts = store::read_accounts(context.tree(), context.engine.store.contents());
  const image::OwnerLookup lookup = accounts.owner(user_and_group);
  for (const std::string& name : lookup.unknown_names) {
    context.engine.tasks.warn(
        {.message = fmt::format("the image has no user or group {}, so the owner is {}:{}", quote(name),
                                lookup.owner.uid, lookup.owner.gid),
         .place = context.stage.steps[context.step_number].place,
         .remedy = "create the user or group in an earlier step, or give a numeric id"});
  }
  return lookup.owner;
}

bool is_archive_file(store::ContentStore& contents, const image::FileInfo& file) {
  if (file.type != image::FileType::Regular) return false;
  return image::is_tar_archive(*contents.open(file.content, file.size));
}

void unpack_archive_file(store::ContentStore& contents, const SelectedFile& archive, Placement& placement) {
  const image::FileInfo& file = archive.node->info;
  try {
    placement.unpack(image::read_archive(*contents.open(file.content, file.size), contents, file.content));
  } catch (Error& error) {
    if (error.fault() != Fault::Interrupted) error.prefix("cannot unpack " + quote(archive.name));
    throw;
  }
}

StepOutput execute_copy(const StepContext& context, const plan::Copy& copy,
                        const std::vector<CopySource>& sources, const Digest& key) {
  // With --link the files are copied into an empty tree, so the step's changes are valid on top of
  // any earlier files.
  const image::NodePtr before = copy.link ? image::empty_tree() : context.tree();
  const Destination destination{.path = copy.destination,
                                .is_directory = copy.into_directory,
                                .owner = look_up_owner(context, copy.chown),
                                .chmod = copy.chmod};
  Placement placement(before, destination, key, now());

  store::ContentStore& contents = context.engine.store.contents();
  for (const CopySource& source : sources) {
    for (const SelectedFile& file : source.files.load()) {
      if (source.unpack && is_archive_file(contents, file.node->info)) {
        unpack_archive_file(contents, file, placement);
      } else {
        placement.copy(file);
      }
    }
  }
  return {.diff = image::diff_trees(before, placement.finish())};
}

StepOutput execute_workdir(const StepContext& context, const plan::MakeDirectory& workdir,
                           const Digest& key) {
  const image::NodePtr before = context.tree();
  const Destination destination{.path = workdir.path, .owner = look_up_owner(context, workdir.user)};
  Placement placement(before, destination, key, now());
  placement.make_directory();
  return {.diff = image::diff_trees(before, placement.finish())};
}

}  // namespace

PreparedStep prepare(const StepContext& context, const plan::Copy& copy) {
  // The key of COPY --link leaves out the earlier steps.
  // Its --chown is always numeric, so the result does not even depend on the stage's /etc/passwd.
  KeyHasher hash = copy.link ? KeyHasher("linked copy") : context.begin_key("copy");
  hash.add("destination", copy.destination.str());
  hash.add("into folder", uint64_t{copy.into_directory});
  hash.add("chown", copy.chown);
  hash.add("chmod", copy.chmod);

  std::vector<CopySource> sources;
  KeyInputs key_inputs;
  for (const plan::Input& input : copy.inputs) {
    CopySource source = resolve_copy_source(context, copy, input);
    hash.add("input", source.files.digest);
    hash.add("unpack", uint64_t{source.unpack});
    key_inputs.add(source.files);
    sources.push_back(std::move(source));
  }

  auto execute = [&context, &copy, sources](const events::Tasks::Running& /*task*/, const Digest& key) {
    return execute_copy(context, copy, sources, key);
  };
  return {.key = hash.finish(), .run = std::move(execute), .key_inputs = std::move(key_inputs)};
}

PreparedStep prepare(const StepContext& context, const plan::MakeDirectory& workdir) {
  KeyHasher hash = context.begin_key("folder");
  hash.add("path", workdir.path.str());
  hash.add("user", workdir.user);

  const auto execute = [&context, &workdir](const events::Tasks::Running& /*task*/, const Digest& key) {
    return execute_workdir(context, workdir, key);
  };
  return {.key = hash.finish(), .run = execute};
}

}  // namespace slipway::engine

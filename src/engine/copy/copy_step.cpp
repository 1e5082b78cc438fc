// COPY, ADD and WORKDIR. They edit the manifest and run nothing.

#include <fmt/core.h>

#include "base/text.hpp"
#include "engine/copy/placement.hpp"
#include "engine/step.hpp"
#include "image/layer_reader.hpp"

namespace slipway::engine {
namespace {

struct Input {
  StepInput files;
  bool unpack = false;
};

Input take_input(const StepContext& context, const plan::Copy& copy, const plan::PathInput& path) {
  return {take(context, copy.from, request_of(copy, path)), path.unpack};
}

Input take_input(const StepContext& context, const plan::Copy& /*copy*/, const plan::InlineInput& text) {
  const Digest digest = KeyHasher("heredoc").add("name", text.name).add("content", text.content).finish();
  return {{digest,
           [&] {
             return std::vector<SelectedFile>{
                 {RootPath(text.name).name(),
                  image::make_node({.type = image::FileType::Regular,
                                    .mode = 0644,
                                    .mtime = now(),
                                    .size = text.content.size(),
                                    .content = context.engine.store.contents().add(text.content)})}};
           },
           "the heredoc " + text.name}};
}

Input take_input(const StepContext& context, const plan::Copy& /*copy*/, const plan::UrlInput& url) {
  return {context.engine.sources.fetch(url), url.unpack};
}

Input take_input(const StepContext& context, const plan::Copy& copy, const plan::GitInput& git) {
  StepInput whole = context.engine.sources.fetch(git);
  if (copy.excludes.empty()) return {std::move(whole)};
  return {{KeyHasher("excluded").add("files", whole.digest).add_all("excludes", copy.excludes).finish(),
           [whole, &copy] {
             TreeSource tree(whole.load().at(0).node);
             return select(tree, {.pattern = "/", .excludes = copy.excludes});
           },
           whole.subject}};
}

std::optional<Owner> find_owner(const StepContext& context, const std::string& specification) {
  if (specification.empty()) return std::nullopt;
  std::vector<std::string> unknown;
  const Owner owner = Accounts(context.tree(), context.engine.store.contents()).owner(specification, unknown);
  for (const auto& name : unknown) {
    context.engine.tasks.warn({"the image has no user or group " + quote(name) +
                                   fmt::format(", so the owner is {}:{}", owner.uid, owner.gid),
                               context.own_stage.steps[context.number].place,
                               "create it in an earlier step, or give its number"});
  }
  return owner;
}

void place(store::ContentStore& contents, Placement& placement, const Input& input) {
  for (const SelectedFile& item : input.files.load()) {
    const image::FileInfo& info = item.node->info;
    if (!input.unpack || info.type != image::FileType::Regular ||
        !image::is_tar_archive(*contents.open(info.content, info.size))) {
      placement.copy(item);
      continue;
    }
    try {
      placement.unpack(image::read_archive(*contents.open(info.content, info.size), contents, info.content));
    } catch (Error& error) {
      if (error.fault() != Fault::Interrupted) error.prefix("cannot unpack " + quote(item.name));
      throw;
    }
  }
}

}  // namespace

PreparedStep prepare(const StepContext& context, const plan::Copy& copy) {
  // With --link the files are laid on nothing, so the diff serves on any parent. Its owner is always a
  // number.
  const bool linked = copy.link;
  KeyHasher key = linked ? KeyHasher("linked copy") : context.key("copy");
  key.add("destination", copy.destination.str()).add("into folder", copy.into_directory ? 1 : 0);
  key.add("chown", copy.chown).add("chmod", copy.chmod);
  std::vector<Input> inputs;
  KeyInputs key_inputs;
  for (const plan::Input& written : copy.inputs) {
    inputs.push_back(
        std::visit([&](const auto& input) { return take_input(context, copy, input); }, written));
    key.add("input", inputs.back().files.digest).add("unpack", inputs.back().unpack ? 1 : 0);
    key_inputs.add(inputs.back().files);
  }
  return {key.finish(),
          [&context, &copy, linked, inputs](const events::Tasks::Running& /*task*/, const Digest& salt) {
            const image::NodePtr before = linked ? image::empty_tree() : context.tree();
            Placement placement(
                before, {copy.destination, copy.into_directory, find_owner(context, copy.chown), copy.chmod},
                salt, now());
            for (const Input& input : inputs) place(context.engine.store.contents(), placement, input);
            return image::diff_trees(before, placement.finish());
          },
          std::move(key_inputs)};
}

PreparedStep prepare(const StepContext& context, const plan::MakeDirectory& make) {
  return {context.key("folder").add("path", make.path.str()).add("user", make.user).finish(),
          [&context, &make](const events::Tasks::Running& /*task*/, const Digest& salt) {
            const image::NodePtr before = context.tree();
            Placement placement(before, {.path = make.path, .owner = find_owner(context, make.user)}, salt,
                                now());
            placement.make_directory();
            return image::diff_trees(before, placement.finish());
          }};
}

}  // namespace slipway::engine

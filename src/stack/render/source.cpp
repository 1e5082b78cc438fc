// Writes the Dockerfile stages and steps that fetch and patch the source of a component, which is a project
// that a stack (the TOML description of an image) compiles. For a component C, the stages are:
//
//   packed.C   holds only an archive or a local git repository, for source.C to mount
//   source.C   fetches or unpacks the source, and fetches the patches that are upstream commits
//   patches.C  holds only the patches, as /1, /2 and so on
//
// These stages do not start from the toolchain, so a change of compilers or GPUs fetches nothing again.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "stack/render/stages.hpp"
#include "stack/render/step_writer.hpp"

namespace slipway::stack {
namespace {

class SourceWriter {
 public:
  SourceWriter(RenderContext& context, const Component& component)
      : context_(context),
        out_(context.out),
        steps_(context),
        component_(component),
        source_(component.source),
        name_(component.name),
        locked_(find_entry(context.lock.components, component.name)) {}

  void write_stages() {
    if (is_fetched() || has_commit_patches()) {
      const std::string tools_stage = write_fetch_tools_stage();
      write_packed_stage();
      out_.begin_stage({.name = source_stage(), .from = tools_stage});
      fetch_source();
      fetch_commit_patches();
    }
    if (!component_.patches.empty()) write_patches_stage();
  }

  void write_steps_of_build_stage() {
    const std::string directory = fmt::format("{}/{}", kit::kSourcesDirectory, name_);
    copy_source_to(directory);
    if (component_.patches.empty()) return;

    Strings patch_names;
    for (const Patch& patch : component_.patches) patch_names.push_back(patch.name);
    steps_.run({.id = "patch", .title = "patch " + name_},
               kit::apply_patches(directory, patches_stage(), patch_names));
  }

 private:
  std::string packed_stage() const { return "packed." + name_; }
  std::string source_stage() const { return "source." + name_; }
  std::string patches_stage() const { return "patches." + name_; }
  static std::string patch_path(size_t index) { return fmt::format("/{}", index + 1); }

  // A local directory, or a directory of the base, is copied straight into the build stage.
  bool is_fetched() const {
    return source_.kind != Source::Kind::Path && source_.kind != Source::Kind::InBase;
  }
  bool has_commit_patches() const { return std::ranges::any_of(component_.patches, &Patch::is_commit); }

  // Returns the name of a stage with tar, and with git if the component needs git.
  // All components share these stages.
  std::string write_fetch_tools_stage() {
    const bool needs_git = source_.kind == Source::Kind::Git || has_commit_patches();
    std::string stage = needs_git ? "stack.git" : "stack.tar";
    if (context_.shared_stages.contains(stage)) return stage;
    context_.shared_stages.insert(stage);

    out_.begin_stage({.name = stage, .from = kit::kInstallersStage});
    steps_.install_system_packages(
        "archivers", {"ca-certificates", "tar", "gzip", "bzip2", "apt:xz-utils", "dnf:xz", "patch", "zstd?"});
    if (needs_git) {
      steps_.install_system_packages("git",
                                     {"git", "findutils", "apt:openssh-client", "dnf:openssh-clients"});
    }
    return stage;
  }

  void write_packed_stage() {
    const bool is_local_repository = source_.kind == Source::Kind::Git && source_.is_local();
    if (source_.kind != Source::Kind::Archive && !is_local_repository) return;

    out_.begin_stage({.name = packed_stage(), .from = "scratch"});
    if (is_local_repository) {
      out_.copy_local(source_.where + "/", kit::kPackedSource);
    } else if (source_.is_local()) {
      out_.copy_local(source_.where, kit::kPackedSource);
    } else {
      const std::string& sha256 = locked_ != nullptr ? locked_->sha256 : source_.sha256;
      out_.download(source_.where, sha256, kit::kPackedSource);
    }
  }

  void fetch_source() {
    const StepName fetch{.id = "fetch", .title = "fetch " + name_};
    const StepName unpack{.id = "unpack", .title = "unpack " + name_};
    switch (source_.kind) {
      case Source::Kind::Sdist:
        steps_.run(fetch, kit::fetch_sdist(sdist_download()));
        steps_.run(unpack, kit::unpack_archive(std::nullopt));
        break;
      case Source::Kind::AptSource: steps_.run(fetch, kit::fetch_apt_source(source_)); break;
      case Source::Kind::Archive: steps_.run(unpack, kit::unpack_archive(packed_stage())); break;
      case Source::Kind::Git:
        if (source_.lfs) steps_.install_system_packages("git-lfs", {"git-lfs"});
        steps_.run(fetch, kit::fetch_git_source(git_remote(source_.where), git_checkout()));
        break;
      default: break;  // the stage only fetches patches
    }
  }

  kit::SdistDownload sdist_download() const {
    kit::SdistDownload download{.name = component_.distribution(),
                                .specifier = source_.where,
                                .index = source_.index,
                                .python_version = context_.stack.python.version};
    if (locked_ != nullptr) {
      download.specifier = "==" + locked_->version;
      download.sha256 = locked_->sha256;
    }
    return download;
  }

  kit::GitRemote git_remote(const std::string& url) const {
    const bool is_local_source = url == source_.where && source_.is_local();
    if (is_local_source) return {.packed_stage = packed_stage()};
    return {.url = url};
  }

  kit::GitCheckout git_checkout() const {
    kit::GitCheckout checkout{.ref = source_.ref.empty() ? "HEAD" : source_.ref,
                              .all_submodules = source_.submodules && source_.submodule_paths.empty(),
                              .submodule_paths = source_.submodule_paths,
                              .sparse_directories = source_.sparse,
                              .lfs = source_.lfs};
    if (locked_ != nullptr) {
      checkout.ref = locked_->commit;
      checkout.tag = locked_->tag;
    }
    return checkout;
  }

  void fetch_commit_patches() {
    for (size_t i = 0; i < component_.patches.size(); ++i) {
      const Patch& patch = component_.patches[i];
      if (!patch.is_commit) continue;
      // The patch's name is the commit as the user wrote it. The lock has the full hash.
      const std::string& commit = locked_ != nullptr ? locked_->patches.at(patch.name) : patch.name;
      const std::string file = kit::kFetchedPatchesDirectory + patch_path(i);
      steps_.run({.id = "fetch-patch " + patch.name, .title = "fetch the patch " + patch.name},
                 kit::fetch_git_patch(git_remote(patch.git), commit, file, patch.paths));
    }
  }

  void write_patches_stage() {
    out_.begin_stage({.name = patches_stage(), .from = "scratch"});
    for (size_t i = 0; i < component_.patches.size(); ++i) {
      const Patch& patch = component_.patches[i];
      const std::string path = patch_path(i);
      out_.set_place(patch.place);
      if (patch.is_commit) {
        out_.copy_from_stage(source_stage(), kit::kFetchedPatchesDirectory + path, path,
                             "copy the patch " + patch.name);
      } else if (patch.text) {
        out_.copy_text(*patch.text, path);
      } else {
        out_.copy_local(patch.name, path);
      }
    }
    out_.set_place(component_.place);
  }

  void copy_source_to(const std::string& directory) {
    const std::string title = "copy the source of " + name_;
    if (is_fetched()) {
      out_.copy_from_stage(source_stage(), kit::kFetchedSourceDirectory, directory, title);
    } else if (source_.kind == Source::Kind::InBase) {
      // The word "copy" becomes the shell's $0.
      const Strings command{"sh",   "-c",          R"(mkdir -p "$2" && cp -a "$1/." "$2")",
                            "copy", source_.where, directory};
      out_.run({.name = {.id = "copy-source", .title = title}, .command = command});
    } else {
      Strings flags = flags_to_exclude_stack_files();
      for (const std::string& path : source_.ignored) flags.push_back(DockerfileWriter::exclude_flag(path));
      out_.copy_local(source_.where + "/", directory, flags);
    }
  }

  // A local source directory may hold the stack file and its lock. Those two files change for reasons that do
  // not concern this component, and must not make it compile again.
  Strings flags_to_exclude_stack_files() const {
    const Stack& stack = context_.stack;
    const fs::path stack_directory = fs::absolute(stack.directory());
    const fs::path source_directory = (stack_directory / source_.where).lexically_normal();
    const fs::path stack_stem = (stack_directory / stack.file.stem()).lexically_normal();
    const std::string relative_stem = stack_stem.lexically_relative(source_directory);

    const bool is_inside_source = !relative_stem.starts_with("..");
    // Flags are not escaped, so a path with any other character is not excluded.
    constexpr const char* kSafeCharacters = "abcdefghijklmnopqrstuvwxyz0123456789-_./";
    const bool is_safe = lower(relative_stem).find_first_not_of(kSafeCharacters) == std::string::npos;
    if (!is_inside_source || !is_safe) return {};
    return {"--exclude=" + relative_stem + ".toml", "--exclude=" + relative_stem + ".lock"};
  }

  RenderContext& context_;
  DockerfileWriter& out_;
  StepWriter steps_;
  const Component& component_;
  const Source& source_;
  const std::string& name_;
  const LockedComponent* locked_;  // null if the lock lacks the component
};

}  // namespace

void write_source_stages(RenderContext& context, const Component& component) {
  SourceWriter(context, component).write_stages();
}

void write_source_steps(RenderContext& context, const Component& component) {
  SourceWriter(context, component).write_steps_of_build_stage();
}

}  // namespace slipway::stack

// Writes the Dockerfile stage of one final image that a stack (a TOML file) describes.
// The image gets its system packages, its Python packages at the lock
// file's versions ("pins"), its components (the projects that the stack compiles or installs), and its
// own files and settings.

#include <fmt/core.h>

#include <algorithm>

#include "base/root_path.hpp"
#include "base/text.hpp"
#include "stack/python/environments.hpp"
#include "stack/render/devel.hpp"
#include "stack/render/stages.hpp"
#include "stack/render/step_writer.hpp"
#include "stack/spelling.hpp"

namespace slipway::stack {
namespace {

const char* python_stage_of(const Stack& stack, const Image& image) {
  return stack.runtime_base && !image.toolkit ? kRuntimeStage : kSystemStage;
}

class ImageWriter {
 public:
  ImageWriter(RenderContext& context, const Image& image)
      : context_(context),
        stack_(context.stack),
        lock_(context.lock),
        out_(context.out),
        steps_(context, {.writable_directories = image.writable,
                         .is_for_image = true,
                         .python_stage = python_stage_of(stack_, image),
                         .keep_wheels = !image.install}),
        image_(image),
        components_(stack_.components_of(image)),
        pins_(find_entry(lock_.python, environment_of(image))) {}

  // For a target that holds nothing but wheel files.
  void write_wheels_stage() {
    out_.set_place(image_.place);
    out_.begin_stage({.name = image_.name, .from = "scratch", .comment = "Wheels alone"});
    for (const Component* component : components_) {
      if (!component->is_built()) continue;
      out_.copy_from_stage(results_stage_of(*component), "/wheels/", "/",
                           "copy the wheels of " + component->name);
    }
  }

  // Returns the request for the Python packages.
  ResolveRequest begin_stage_with_packages(const std::string& stage) {
    out_.set_place(image_.place);
    const PythonInstall python_install = prepare_python_install();
    if (image_.toolkit) devel().write_conda_tools_stage();
    out_.begin_stage({.name = stage, .from = start_stage()});

    install_system_packages();
    if (image_.install) steps_.install_python_packages(python_install);
    if (image_.toolkit) devel().install_tools();
    return python_install.request;
  }

  void write_image_stage() {
    const ResolveRequest request = begin_stage_with_packages(image_.name);
    if (!image_.toolkit) link_cuda_wheels();
    install_components();
    // A component may install parts of the toolkit, which the layout must leave in place.
    if (image_.toolkit) devel().lay_out_toolkit();
    if (!image_.install) write_requirements_file(request);
    check_python_packages(context_, image_, steps_, kit::LateRequirements::Install);

    const bool adds_user_early = needs_user_before_scripts();
    if (adds_user_early) steps_.add_user(image_);
    for (const ImageFile& file : image_.files) add_file(file);
    set_environment();
    steps_.run_user_scripts(image_.run);
    if (!adds_user_early) steps_.add_user(image_);
    out_.set_place(image_.place);
    // The user's scripts may have installed or removed packages.
    if (!image_.run.empty()) check_python_packages(context_, image_, steps_, kit::LateRequirements::Refuse);
    if (image_.toolkit) devel().open_python_to(final_user());

    steps_.run({.id = "build-info", .title = "write the build info"},
               kit::write_build_info(build_info_members(stack_, lock_, image_)));
    set_image_config();
    for (const Script& lines : image_.dockerfile) out_.raw_lines(lines);
  }

 private:
  DevelWriter devel() { return {context_, image_, steps_}; }

  const char* start_stage() const {
    if (image_.toolkit) return kToolchainStage;
    return python_stage_of(stack_, image_);
  }

  // All steps run as root. Unless the stack names a user, the image gets the base's user back.
  std::string final_user() const {
    const LockedBase* base = find_entry(lock_.bases, stack_.base_of(image_).image);
    if (image_.user.empty() && base != nullptr) return base->user;
    return image_.user;
  }

  // May write a stage, so this must be called before the image's stage begins.
  PythonInstall prepare_python_install() {
    PythonInstall install{.environment = environment_of(image_),
                          .request = resolve_request_for(stack_, image_, lock_)};
    if (pins_ != nullptr) {
      // A locked package without a wheel is built and installed as a component.
      install.skipped_pins = pins_->without_wheels();
    } else if (!image_.requirements.empty() || !image_.pylock.empty()) {
      install.files_stage = write_requirements_stage();
      // This comment line also keeps the install step, if the files are all that the image asks for.
      install.request.requirements.wanted.push_back(
          fmt::format("# and the files in {}", kit::kRequirementsMount));
    }
    return install;
  }

  // Without a lock, the install step reads the user's requirements files itself. Returns the stage's name.
  std::string write_requirements_stage() {
    std::string stage = "requirements." + replace_all(environment_of(image_), " ", ".");
    if (!context_.shared_stages.insert(stage).second) return stage;
    out_.begin_stage({.name = stage, .from = "scratch"});
    for (size_t i = 0; i < image_.requirements.size(); ++i) {
      out_.copy_local(image_.requirements[i], fmt::format("/{}.txt", i + 1));
    }
    if (!image_.pylock.empty()) out_.copy_local(image_.pylock, "/pylock.toml");
    return stage;
  }

  // Triton compiles C code at run time. An image may hold Triton even if no component names it.
  bool compiles_at_run_time() const {
    if (std::ranges::any_of(components_, &Component::jit)) return true;
    if (pins_ == nullptr) return false;
    const auto installs_triton = [](const PinnedPackage& pin) { return is_triton(pin.name) && !pin.in_base; };
    return std::ranges::any_of(pins_->pins, installs_triton);
  }

  void install_system_packages() {
    if (compiles_at_run_time() && !image_.toolkit) {
      out_.comment("Something here compiles at run time");
      steps_.install_system_packages("run-time-compiler", {"gcc", "apt:libc6-dev"});
      steps_.add_python_headers();
    }
    Strings packages;
    for (const Component* component : components_) append(packages, component->run.system);
    append(packages, image_.packages);
    steps_.install_system_packages("image", packages);
  }

  // The image's user is normally added after the stack's scripts, since a script may add that user itself.
  // The user is needed earlier if a file has an owner, or if a script names the user.
  bool needs_user_before_scripts() const {
    const std::string user = cut(image_.user, ':').before;
    const auto has_owner = [](const ImageFile& file) { return !file.owner.empty(); };
    const auto names_user = [&](const Script& script) { return script.text.find(user) != std::string::npos; };
    return !may_add_users(image_.run) &&
           (std::ranges::any_of(image_.files, has_owner) || std::ranges::any_of(image_.run, names_user));
  }

  void link_cuda_wheels() {
    const PinnedPackage* nvcc = pins_ != nullptr ? pins_->find("nvidia-cuda-nvcc") : nullptr;
    if (nvcc == nullptr || nvcc->in_base || !image_.install) return;
    steps_.run({.id = "cuda-wheels", .title = "make /usr/local/cuda from NVIDIA's wheels"},
               kit::link_cuda_wheels());
  }

  void install_components() {
    for (const Component* component : components_) {
      out_.set_place(component->place);
      steps_.install_results(*component);
    }
    out_.set_place(image_.place);
  }

  // An image with `install = false` lists its requirements beside its wheels, for the user to install later.
  void write_requirements_file(const ResolveRequest& request) {
    const std::string path = fmt::format("{}/requirements.txt", kit::kWheelsDirectory);
    std::string text = fmt::format("# pip install --no-deps -r {} && pip install --no-deps {}/*.whl\n", path,
                                   kit::kWheelsDirectory);
    if (pins_ == nullptr) {
      text += join(request.requirements.wanted, "\n");
    } else {
      for (const PinnedPackage& pin : pins_->pins) {
        if (!pin.source && !pin.in_base) text += pin.requirement() + "\n";
      }
    }
    out_.copy_text(text, path);
  }

  // Returns the value for --chmod. The value is empty if the file keeps the mode that COPY gives it.
  std::string mode_of(const ImageFile& file) const {
    if (!file.mode.empty()) return file.mode;
    const bool is_writable = std::ranges::any_of(image_.writable, [&](const std::string& directory) {
      return RootPath(directory).contains(RootPath(file.to));
    });
    // ADD would give a download the mode 600.
    if (file.kind == ImageFile::Kind::Url) return is_writable ? "664" : "644";
    if (is_writable) return "g+rwX";
    return "";
  }

  void add_file(const ImageFile& file) {
    Strings flags;
    const std::string mode = mode_of(file);
    if (!mode.empty()) flags.push_back("--chmod=" + mode);
    if (!file.owner.empty()) flags.push_back("--chown=" + file.owner);

    write_image_file(context_, file, flags);
  }

  void set_environment() {
    // insert() keeps an existing entry, so the image's own variables win over the components' variables.
    Variables env = image_.env;
    for (const Component* component : components_) {
      env.insert(component->image_env.begin(), component->image_env.end());
    }
    out_.set_place(image_.place);
    out_.set_env(env);

    for (const auto& [name, value] : image_.prepend) {
      if (!value.empty()) out_.prepend_to_env(name, value);
    }
    for (const auto& [name, value] : image_.append) {
      if (!value.empty()) out_.append_to_env(name, value);
    }
    offer_nvidia_driver();
    if (!image_.workdir.empty()) out_.quoted_instruction("WORKDIR", image_.workdir);
  }

  // These variables make a container runtime put the host's driver into the container. Some runtimes, such as
  // that of Google's Kubernetes Engine, mount the driver at /usr/local/nvidia. NVIDIA's own bases have the
  // variables.
  void offer_nvidia_driver() {
    const LockedBase* base = find_entry(lock_.bases, stack_.base_of(image_).image);
    const bool is_cuda_base = base != nullptr && !base->cuda.empty();
    if (stack_.gpus.empty() || stack_.gpus.front().vendor != gpu::Vendor::Nvidia || is_cuda_base) return;

    out_.instruction(R"(ENV NVIDIA_VISIBLE_DEVICES="${NVIDIA_VISIBLE_DEVICES:-all}")");
    out_.instruction(R"(ENV NVIDIA_DRIVER_CAPABILITIES="${NVIDIA_DRIVER_CAPABILITIES:-compute,utility}")");
    out_.append_to_env("LD_LIBRARY_PATH", "/usr/local/nvidia/lib:/usr/local/nvidia/lib64");
    out_.append_to_env("PATH", "/usr/local/nvidia/bin");
  }

  // The user's own labels win over the generated labels.
  Variables labels(const LockedBase& locked_base) const {
    Strings component_names;
    for (const Component* component : components_) {
      if (!component->is_wheelless_dependency) component_names.push_back(component->name);
    }
    const std::string title = component_names.empty() ? image_.name : join(component_names, ", ");

    Variables labels = image_.labels;
    labels.emplace("org.opencontainers.image.title", title);
    labels.emplace("org.opencontainers.image.base.name", stack_.base_of(image_).str());
    if (!locked_base.digest.empty()) {
      labels.emplace("org.opencontainers.image.base.digest", locked_base.digest);
    }
    if (!stack_.gpus.empty()) labels.emplace("slipway.gpus", join(names_of(stack_.gpus), ","));
    return labels;
  }

  void set_image_config() {
    LockedBase locked_base;
    if (const LockedBase* entry = find_entry(lock_.bases, stack_.base_of(image_).image)) {
      locked_base = *entry;
    }
    out_.set_labels(labels(locked_base));
    if (!image_.ports.empty()) out_.instruction("EXPOSE " + join(image_.ports, " "));

    const std::string user = final_user();
    if (!user.empty()) out_.quoted_instruction("USER", user);
    if (image_.entrypoint) out_.exec_form("ENTRYPOINT", *image_.entrypoint);
    if (image_.cmd) out_.exec_form("CMD", *image_.cmd);
  }

  RenderContext& context_;
  const Stack& stack_;
  const Lock& lock_;
  DockerfileWriter& out_;
  StepWriter steps_;  // for the image's own stage
  const Image& image_;
  const std::vector<const Component*> components_;
  const Environment* pins_;  // null if the lock lacks the image's Python packages
};

}  // namespace

void begin_image_packages_stage(RenderContext& context, const Image& image, const std::string& stage) {
  ImageWriter(context, image).begin_stage_with_packages(stage);
}

void write_image_file(RenderContext& context, const ImageFile& file, const Strings& flags) {
  context.out.set_place(file.place);
  if (file.kind == ImageFile::Kind::Local) {
    context.out.copy_local(file.from, file.to, flags);
  } else if (file.kind == ImageFile::Kind::Text) {
    context.out.copy_text(file.from, file.to, flags);
  } else {
    const std::string* sha256 = find_entry(context.lock.downloads, file.from);
    context.out.download(file.from, sha256 == nullptr ? "" : *sha256, file.to, flags);
  }
}

void write_image_stages(RenderContext& context, const Image& image) {
  ImageWriter writer(context, image);
  if (image.wheels) {
    writer.write_wheels_stage();
  } else {
    writer.write_image_stage();
    write_test_stages(context, image);
  }
}

}  // namespace slipway::stack

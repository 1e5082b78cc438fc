// The stages that ship.

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/json.hpp"
#include "base/root_path.hpp"
#include "base/text.hpp"
#include "stack/render/stages.hpp"
#include "stack/spelling.hpp"

namespace slipway::stack {
namespace {

// Triton comes along with torch's wheels, whether or not a component names it.
const Words kRunTimeCompilers{"triton", "triton-rocm", "pytorch-triton", "pytorch-triton-rocm"};

class ImageStages {
 public:
  ImageStages(Stages& stages, const Image& image)
      : stages_(stages),
        out_(stages.out),
        stack_(stages.stack),
        image_(image),
        components_(stack_.components_of(image)),
        pins_(stages.environment(environment_of(image))) {}

  void write_wheels() {
    out_.about(image_.place);
    out_.stage("scratch", image_.name, "Wheels alone");
    copy_wheels("/");
  }

  void write() {
    out_.about(image_.place);
    ResolveRequest question = resolve_request_for(stack_, image_, stages_.lock);
    const Words mounts = pins_ == nullptr ? write_unlocked_files(question) : Words();
    out_.stage(stack_.runtime_base ? "stack.runtime" : "stack.system", image_.name, "");
    stages_.writable = image_.writable;
    stages_.uv_options = {"--compile-bytecode"};
    install_system();
    // Packages without wheels are among the components.
    if (image_.install)
      stages_.install_python(environment_of(image_), question,
                             pins_ == nullptr ? std::vector<PinnedPackage>() : pins_->without_wheels(),
                             mounts);
    for (const Component* component : components_) {
      out_.about(component->place);
      stages_.keep_wheels = !image_.install;
      stages_.install_results(*component);
    }
    out_.about(image_.place);
    if (!image_.install) write_requirements(question);
    verify(Late::Install);
    for (const ImageFile& file : image_.files) add_file(file);
    set_variables();
    stages_.run_scripts(image_.run);
    out_.about(image_.place);
    if (!image_.run.empty()) verify(Late::Refuse);
    stages_.run_kit({"write the manifest", {}, {"manifest.sh"}, manifest_members(stages_, image_), true});
    stages_.writable = stages_.uv_options = {};
    stages_.keep_wheels = false;
    configure();
    for (const Script& lines : image_.dockerfile) out_.raw(lines);
  }

  void write_tests() {
    const auto has_test = [](const Component* one) { return !trim(one->smoke).empty(); };
    const bool has_own_tests = !image_.smoke.empty() || !image_.dockerfile.empty();
    if (!image_.install || (std::ranges::none_of(components_, has_test) && !has_own_tests)) return;
    out_.result().tested.insert(image_.name);
    out_.stage(image_.name, "test-" + image_.name, "Smoke tests, which leave nothing in the image");
    for (const Component* component : components_) {
      out_.about(component->place);
      if (has_test(component)) run_test(component->name, component->smoke);
    }
    for (const Script& script : image_.smoke) {
      out_.about(script.place);
      run_test(printable(cut(trim(script.text), '\n').before), script.text);
    }
    if (!image_.dockerfile.empty()) verify(Late::Refuse);
  }

 private:
  // What becomes of a requirement that a built wheel has, and the image does not meet.
  enum class Late { Install, Refuse };

  void run_test(const std::string& name, const std::string& script) {
    stages_.run_kit({"test " + name, {"type=tmpfs,target=/tmp"}, {"step.sh"}, "cd /tmp\n" + script, true});
  }

  void copy_wheels(const std::string& to) {
    for (const Component* component : components_) {
      if (component->is_built())
        out_.instruction("COPY --from=out-" + component->name + " /wheels/ " + to,
                         "copy the wheels of " + component->name);
    }
  }

  // Returns the mounts that bring them.
  Words write_unlocked_files(ResolveRequest& question) {
    if (image_.requirements.empty() && image_.pylock.empty()) return {};
    const std::string stage = "requirements." + replace_all(environment_of(image_), " ", ".");
    out_.stage("scratch", stage, "");
    for (size_t i = 0; i < image_.requirements.size(); ++i)
      out_.copy_local(image_.requirements[i], fmt::format("/{}.txt", i + 1));
    if (!image_.pylock.empty()) out_.copy_local(image_.pylock, "/pylock.toml");
    question.requirements.wanted.emplace_back("# and the files in /mnt/requirements");
    return {"from=" + stage + ",target=/mnt/requirements"};
  }

  void install_system() {
    Words packages;
    bool compiles = pins_ != nullptr && std::ranges::any_of(kRunTimeCompilers, [&](const auto& name) {
                      return pins_->find(name) != nullptr && !pins_->find(name)->in_base;
                    });
    for (const Component* component : components_) {
      append(packages, component->run.system);
      compiles |= component->jit;
    }
    if (compiles) {
      out_.comment("Something here compiles at run time");
      stages_.install_packages({"gcc", "apt:libc6-dev"});
      if (!stack_.python.version.empty())
        stages_.run_kit(
            {"add Python's headers", {kPackageCache}, {"python.sh", stack_.python.version, "headers"}});
    }
    append(packages, image_.packages);
    stages_.install_packages(packages);
  }

  void write_requirements(const ResolveRequest& question) {
    std::string text =
        "# pip install --no-deps -r /opt/wheels/requirements.txt && pip install --no-deps "
        "/opt/wheels/*.whl\n";
    if (pins_ == nullptr) text += join(question.requirements.wanted, "\n");
    for (const PinnedPackage& pin : pins_ == nullptr ? std::vector<PinnedPackage>() : pins_->pins)
      text += pin.source || pin.in_base ? "" : pin.requirement() + "\n";
    out_.copy_text(text, "/opt/wheels/requirements.txt");
  }

  void verify(Late late) {
    if (stack_.python.version.empty() || !image_.install) return;
    Json facts{{"wanted", Json::array()},
               {"provided", Json::object()},
               {"exact", Json::array()},
               {"kept", Json::array()},
               {"relax", image_.relax}};
    const auto want = [&](const std::string& who, const std::string& what) {
      facts["wanted"].push_back(Json::array({who, what}));
    };
    for (const std::string& requirement : image_.pip) want("the stack", requirement);
    for (const PinnedPackage& pin : pins_ == nullptr ? std::vector<PinnedPackage>() : pins_->pins) {
      if (pin.in_base) {
        facts["kept"].push_back(pin.name);
      } else {
        want("the lock", pin.name);
      }
    }
    for (const Component* component : components_) {
      for (const std::string& name : component->provides) facts["provided"][name] = component->name;
      for (const std::string& name : component->relax)
        facts["relax"][component->distribution()].push_back(name);
      if (!component->is_built() || !component->extras.empty())
        want("the component " + component->name, requirement_of(*component));
      const PinnedPackage* pin =
          pins_ == nullptr || component->is_built() ? nullptr : pins_->find(component->distribution());
      if (pin != nullptr) facts["exact"].push_back(pin->name + "==" + pin->version);
    }
    Words lines;
    for (const auto& member : facts.items())
      lines.push_back(dump_json(member.key()) + ": " + dump_json(member.value()));
    Words command{"verify.sh", late == Late::Install ? "install" : "refuse"};
    if (!stack_.exclude_newer.empty()) command.push_back("--exclude-newer=" + stack_.exclude_newer);
    for (const std::string& url : image_.indexes)
      append(command, {"--index-strategy=unsafe-first-match", "--index=" + url});
    stages_.run_kit({"check the Python packages",
                     {kInstallersMount, kUvCache, kNetrc},
                     command,
                     "{" + join(lines, ",\n ") + "}"});
  }

  void add_file(const ImageFile& file) {
    const bool is_writable = std::ranges::any_of(image_.writable, [&](const auto& directory) {
      return RootPath(directory).contains(RootPath(file.to));
    });
    std::string mode = file.mode;
    if (mode.empty() && file.kind == ImageFile::Kind::Url) mode = is_writable ? "664" : "644";
    if (mode.empty() && is_writable) mode = "g+rwX";
    const std::string flags = (mode.empty() ? "" : "--chmod=" + mode + " ") +
                              (file.owner.empty() ? "" : "--chown=" + file.owner + " ");
    const Variables& hashes = stages_.lock.downloads;
    out_.about(file.place);
    if (file.kind == ImageFile::Kind::Local) out_.copy_local(file.from, file.to, flags);
    if (file.kind == ImageFile::Kind::Text) out_.copy_text(file.from, file.to, flags);
    if (file.kind == ImageFile::Kind::Url)
      out_.download(file.from, hashes.contains(file.from) ? hashes.at(file.from) : "", file.to, flags);
  }

  void set_variables() {
    Variables env = image_.env;
    for (const Component* component : components_)
      env.insert(component->image_env.begin(), component->image_env.end());
    out_.about(image_.place);
    out_.set("ENV", env);
    for (const auto& [name, value] : image_.prepend) {
      if (!value.empty()) out_.extend(name, value, "");
    }
    for (const auto& [name, value] : image_.append) {
      if (!value.empty()) out_.extend(name, "", value);
    }
    if (!image_.workdir.empty()) out_.instruction("WORKDIR " + quoted_word(image_.workdir));
  }

  void configure() {
    const Base& base = stack_.base_of_images();
    const auto found = stages_.lock.bases.find(base.image);
    const LockedBase locked = found == stages_.lock.bases.end() ? LockedBase() : found->second;
    Words names;
    for (const Component* component : components_) {
      if (!component->is_pinned_package) names.push_back(component->name);
    }
    Variables labels = image_.labels;
    labels.emplace("org.opencontainers.image.title", names.empty() ? image_.name : join(names, ", "));
    labels.emplace("org.opencontainers.image.base.name", base.str());
    if (!locked.digest.empty()) labels.emplace("org.opencontainers.image.base.digest", locked.digest);
    if (!stack_.gpus.empty()) labels.emplace("slipway.gpus", join(names_of(stack_.gpus), ","));
    out_.set("LABEL", labels);
    if (!image_.ports.empty()) out_.instruction("EXPOSE " + join(image_.ports, " "));
    if (const std::string& user = image_.user.empty() ? locked.user : image_.user; !user.empty())
      out_.instruction("USER " + quoted_word(user));
    if (image_.entrypoint) out_.exec_form("ENTRYPOINT", *image_.entrypoint);
    if (image_.cmd) out_.exec_form("CMD", *image_.cmd);
  }

  Stages& stages_;
  DockerfileWriter& out_;
  const Stack& stack_;
  const Image& image_;
  std::vector<const Component*> components_;
  const Environment* pins_;
};

}  // namespace

void write_image(Stages& stages, const Image& image) {
  ImageStages writer(stages, image);
  if (image.wheels) return writer.write_wheels();
  writer.write();
  writer.write_tests();
}

}  // namespace slipway::stack

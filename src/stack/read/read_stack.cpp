#include "stack/read/read_stack.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <ctime>

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "image/reference.hpp"
#include "image/transport.hpp"
#include "stack/read/read_component.hpp"
#include "stack/read/read_image.hpp"

namespace slipway::stack {
namespace {

struct Suite {
  std::string python;
  std::string glibc;
};
const std::map<std::string, Suite> kSuites{
    {"bullseye", {"3.9", "2.31"}},
    {"bookworm", {"3.11", "2.36"}},
    {"trixie", {"3.13", "2.41"}},
    // These move on, so they have at least this glibc, and no Python that could be named here.
    {"forky", {"", "2.41"}},
    {"testing", {"", "2.41"}},
    {"sid", {"", "2.41"}},
    {"unstable", {"", "2.41"}}};

std::string guess_glibc(const Base& base) {
  if (kSuites.contains(base.bootstrap)) return kSuites.at(base.bootstrap).glibc;
  static const std::vector<std::pair<const char*, const char*>> kSigns{
      {"ubi8", "2.28"},     {"linux8", "2.28"},    {"el8", "2.28"},   {"2_28", "2.28"},
      {"20.04", "2.31"},    {"bullseye", "2.31"},  {"22.04", "2.35"}, {"jammy", "2.35"},
      {"bookworm", "2.36"}, {"debian:12", "2.36"}, {"24.04", "2.39"}, {"noble", "2.39"},
      {"ubi10", "2.39"},    {"trixie", "2.41"}};
  for (const auto& [sign, version] : kSigns) {
    // NVIDIA's images have tags such as 24.04-py3, which are dates.
    const bool may_be_date =
        std::string_view(sign).ends_with(".04") && base.image.find("ubuntu") == std::string::npos;
    if (base.image.find(sign) != std::string::npos && !may_be_date) return version;
  }
  return "2.34";
}

// As in rocm/dev-ubuntu-22.04:7.2.3-complete and nvidia/cuda:12.4.1-devel-ubuntu22.04.
std::string guess_toolkit_version(const Base& base, gpu::Vendor vendor) {
  const auto name = image::Reference::try_parse(base.image);
  const bool telling =
      name && (vendor == gpu::Vendor::Amd ? name->repository().find("rocm/dev-") != std::string::npos
                                          : name->repository().ends_with("nvidia/cuda"));
  const std::string version = telling ? cut(name->tag(), '-').before : "";
  return parse_version(version) ? version : "";
}

Base read_base(const TomlValue& value) {
  Base base{.place = value.place()};
  if (value.is_table()) {
    value.allow({"bootstrap"});
    if (const auto* suite = value.find("bootstrap")) base.bootstrap = lower(read_word(*suite));
    if (!image::Reference::try_parse("debian:" + base.bootstrap) || base.bootstrap.empty())
      throw value.error("this names no Debian suite").remedy("write { bootstrap = \"bookworm\" }");
    return base;
  }
  value.text();
  base.image = read_word(value);
  if (image::has_transport(base.image)) return base;
  try {
    image::Reference::parse(base.image);
  } catch (Error& error) {
    error.locate(value.place());
    throw;
  }
  return base;
}

Python read_python(const TomlValue& value, const Base& base) {
  Python python;
  const TomlValue* version = &value;
  if (value.is_table()) {
    value.allow({"version", "from"});
    version = value.find("version");
    if (version == nullptr) throw value.error("python has no version").remedy("add version = \"3.12\"");
    if (const auto* from = value.find("from")) {
      const std::string choice = read_choice(*from, {"base", "distribution", "conda-forge"});
      python.from = choice == "base"           ? Python::From::Base
                    : choice == "distribution" ? Python::From::Distribution
                                               : Python::From::CondaForge;
    }
  }
  python.version = read_version(*version);
  if (const Version parts = parse_version(python.version).value_or(Version());
      parts < Version{3, 10} || parts[0] != 3 || parts.size() > 3)
    throw version->error("Python " + python.version + " is not supported")
        .remedy("write a version from \"3.10\" on");
  if (python.from == Python::From::Any && !python_of_suite(base.bootstrap).empty())
    python.from = python_of_suite(base.bootstrap) == python.version ? Python::From::Distribution
                                                                    : Python::From::CondaForge;
  return python;
}

std::string read_exclude_newer(const TomlValue& value) {
  const std::string& text = value.date_or_text();
  std::tm parts{};
  const char* rest = ::strptime(text.c_str(), "%Y-%m-%d", &parts);
  const std::chrono::year_month_day day{std::chrono::year(parts.tm_year + 1900),
                                        std::chrono::month(parts.tm_mon + 1),
                                        std::chrono::day(parts.tm_mday)};
  const bool has_day = rest == text.c_str() + std::string_view("2025-04-01").size() && day.ok();
  if (has_day && *rest == 'T') rest = ::strptime(rest, "T%H:%M:%S%z", &parts);
  if (!has_day || rest == nullptr || *rest != '\0') {
    throw value.error(quote(text) + " is not a day, nor a time with its zone")
        .remedy(R"(write "2025-04-01" or "2025-04-01T12:00:00Z")");
  }
  return text;
}

Toolkit read_toolkit(const TomlValue& table, const Stack& stack) {
  table.allow({"cuda", "rocm", "from", "packages", "runtime"});
  if (stack.gpus.empty())
    throw table.key_error("the stack has a toolkit, but no GPUs").remedy("add gpus = [...] above it");
  const std::string vendor = gpu::toolkit_of(stack.gpus[0].vendor);
  if (const auto* other = table.find(vendor == "cuda" ? "rocm" : "cuda"))
    throw other->key_error("this toolkit cannot compile for " + stack.gpus[0].name())
        .remedy("name " + vendor + ", or change gpus");
  Toolkit toolkit;
  if (const auto* version = table.find(vendor)) toolkit.version = read_version(*version);
  std::string from = table.find("packages") != nullptr                   ? "packages"
                     : vendor == "cuda" && !stack.base.bootstrap.empty() ? "wheels"
                                                                         : "base";
  if (const auto* said = table.find("from")) from = read_choice(*said, {"base", "packages", "wheels"});
  toolkit.from = from == "base"     ? Toolkit::From::Base
                 : from == "wheels" ? Toolkit::From::Wheels
                                    : Toolkit::From::Packages;
  if (from == "wheels" && (vendor != "cuda" || parse_version(toolkit.version) < Version{13})) {
    throw table.error("only CUDA 13.0 and later come as wheels with a compiler")
        .remedy("use a base that has the toolkit, or name its packages and their repository");
  }
  for (auto [key, list] :
       {std::pair("packages", &toolkit.packages), std::pair("runtime", &toolkit.runtime)}) {
    const TomlValue* value = table.find(key);
    if (value != nullptr && from == "wheels") *list = read_list(*value, read_requirement);
    if (value != nullptr && from != "wheels") read_packages(*value, *list);
  }
  if (toolkit.packages.empty() && (from == "packages" || (from == "base" && !stack.base.bootstrap.empty())))
    throw table.error("nothing says where this toolkit comes from")
        .remedy(R"(name its packages, such as packages = ["hipcc"])");
  return toolkit;
}

Repository read_repository(const TomlValue& table) {
  table.allow({"apt", "dnf", "key", "trusted", "priority"});
  Repository repository{.family = table.find("apt") != nullptr ? "apt" : "dnf", .place = table.place()};
  const TomlValue* address = table.find(repository.family);
  if (address == nullptr || (repository.family == "apt" && table.find("dnf") != nullptr))
    throw table.error("a repository has either apt or dnf")
        .remedy(R"(write { apt = "URL SUITE COMPONENT", key = "FILE" })");
  repository.address = read_word(*address);
  const bool is_the_distributions = repository.address.starts_with("distribution ");
  if ((!is_the_distributions && repository.address.find(":/") > repository.address.find(' ')) ||
      (repository.family == "apt") != (repository.address.find(' ') != std::string::npos))
    throw address->error("this is not the address of a repository")
        .remedy(R"(write apt = "URL SUITE COMPONENT" or dnf = "URL")");
  if (const auto* key = table.find("key")) repository.key = read_word(*key);
  if (const auto* priority = table.find("priority"))
    repository.priority = std::to_string(priority->integer());
  if (repository.key.empty() && !is_the_distributions &&
      (table.find("trusted") == nullptr || !table.find("trusted")->boolean()))
    throw table.error("this repository has no key")
        .remedy("give its key as a file or a URL; trusted = true turns the check off");
  return repository;
}

void read_build(const TomlValue& table, Stack& stack) {
  table.allow({"tools", "env", "run", "dockerfile"});
  if (const auto* tools = table.find("tools")) read_needs(*tools, stack.build.tools, {"conda"});
  if (const auto* env = table.find("env")) read_variables(*env, stack.build.env);
  if (const auto* run = table.find("run")) read_scripts(*run, stack.build.run);
  if (const auto* lines = table.find("dockerfile")) read_scripts(*lines, stack.build.dockerfile);
}

// A name in `against` is a component's own, else its recipe's, else that of what it provides.
void resolve_against(Component& component, const Stack& stack, const TomlValue& table) {
  Words names;
  for (const Component& other : stack.components) names.push_back(other.name);
  Words resolved;
  for (std::string name : component.against) {
    const bool optional = name.ends_with('?');
    name = lower(name.substr(0, name.size() - (optional ? 1 : 0)));
    const Component* found = stack.find(name);
    for (const Component& other : stack.components) {
      if (found == nullptr &&
          (other.recipe == name || std::ranges::count(other.provides, python_name(name)) > 0))
        found = &other;
    }
    if (found != nullptr) append(resolved, {found->name});
    if (found != nullptr || optional) continue;
    if (stack.left_out.contains(name))
      throw Error(Fault::Input, fmt::format("{} is built against {}, which supports none of the stack's GPUs",
                                            component.name, name))
          .at(component.place)
          .remedy(fmt::format(R"(remove {}, or write "{}?" if it can do without)", component.name, name));
    throw Error(Fault::Input,
                fmt::format("{} is built against {}, which is no component", component.name, quote(name)))
        .at(table.find("against") != nullptr ? table.find("against")->place() : component.place)
        .remedy(suggest(
            name, names,
            fmt::format("add it to [components], as in {} = {{ wheel = \"VERSION\" }}", printable(name))));
  }
  component.against = std::move(resolved);
}

void read_components(const TomlValue& table, const Catalogue& catalogue, Stack& stack) {
  constexpr size_t kMostComponents = 200;
  std::vector<const TomlValue*> tables;
  for (const TomlValue& member : table.members()) {
    if (stack.find(lower(member.key())) != nullptr)
      throw member.key_error("two components have this name").remedy("letter case does not tell them apart");
    if (stack.components.size() == kMostComponents)
      throw member.key_error("the limit is 200 components")
          .remedy("list prebuilt packages under pip in [image]");
    std::optional<Component> component = read_component(member, catalogue, stack);
    if (!component) continue;
    stack.components.push_back(std::move(*component));
    tables.push_back(&member);
  }
  for (size_t i = 0; i < tables.size(); ++i) resolve_against(stack.components[i], stack, *tables[i]);
  sort_components(stack);
}

}  // namespace

std::string python_of_suite(const std::string& suite) {
  return kSuites.contains(suite) ? kSuites.at(suite).python : "";
}

Stack read_stack(const fs::path& file, const std::map<std::string, Files>& pinned) {
  if (!is_file(file))
    throw Error(Fault::Input, "there is no stack " + quote(file.string())).remedy("slipway init writes one");
  const TomlValue top = TomlValue::read(file);
  top.expect_schema(1);
  top.allow({"schema", "base", "runtime_base", "python", "gpus", "toolkit", "glibc", "exclude_newer",
             "repositories", "build", "components", "image", "variants"});
  if (top.find("base") == nullptr)
    throw Error(Fault::Input, "the stack has no base")
        .at({.file = file, .line = 1})
        .remedy(R"(add base = "IMAGE" or base = { bootstrap = "bookworm" } above the tables)");
  Stack stack{.file = file, .base = read_base(*top.find("base"))};
  if (const auto* base = top.find("runtime_base")) stack.runtime_base = read_base(*base);
  if (const auto* python = top.find("python")) stack.python = read_python(*python, stack.base);
  stack.glibc_is_guessed = top.find("glibc") == nullptr;
  stack.glibc =
      stack.glibc_is_guessed ? guess_glibc(stack.base_of_images()) : read_version(*top.find("glibc"));
  if (const auto* day = top.find("exclude_newer")) stack.exclude_newer = read_exclude_newer(*day);
  if (const auto* gpus = top.find("gpus")) {
    stack.gpus = read_gpus(*gpus);
    stack.gpus_place = gpus->place();
    if (std::ranges::any_of(stack.gpus,
                            [&](const gpu::Target& one) { return one.vendor != stack.gpus[0].vendor; }))
      throw gpus->error("NVIDIA's and AMD's GPUs conflict: one image has one vendor's toolkit")
          .remedy("write a stack for each vendor");
  }
  if (const auto* toolkit = top.find("toolkit")) stack.toolkit = read_toolkit(*toolkit, stack);
  if (stack.toolkit.version.empty() && !stack.gpus.empty())
    stack.toolkit.version = guess_toolkit_version(stack.base, stack.gpus[0].vendor);
  check_toolkit(stack, stack.toolkit.version);
  if (const auto* list = top.find("repositories")) {
    for (const TomlValue& item : list->items()) stack.repositories.push_back(read_repository(item));
  }
  if (const auto* build = top.find("build")) read_build(*build, stack);
  if (const auto* components = top.find("components"))
    read_components(*components, Catalogue(stack.directory(), pinned), stack);
  stack.images = read_images(top, stack);
  check_images(stack);
  return stack;
}

}  // namespace slipway::stack

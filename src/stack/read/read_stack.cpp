// Reads a stack, the TOML file that describes an image, and validates its top-level keys, such as the base
// image, Python and the package repositories. The CUDA or ROCm toolkit, the components (the projects to
// build) and the images have their own readers in this directory.

#include "stack/read/read_stack.hpp"

#include <fmt/chrono.h>

#include <chrono>
#include <cstddef>
#include <ctime>
#include <string_view>

#include "base/text.hpp"
#include "base/toml.hpp"
#include "base/version.hpp"
#include "gpu/arm_products.hpp"
#include "image/reference.hpp"
#include "image/transport.hpp"
#include "stack/read/component_list.hpp"
#include "stack/read/known_bases.hpp"
#include "stack/read/read_image.hpp"
#include "stack/read/read_needs.hpp"
#include "stack/read/read_toolkit.hpp"
#include "stack/read/values.hpp"

namespace slipway::stack {
namespace {

std::string read_bootstrap_suite(const TomlValue& table) {
  table.allow({"bootstrap"});
  std::string suite;
  if (const TomlValue* value = table.find("bootstrap")) suite = lower(read_word(*value));

  // The rendered Dockerfile calls the base debian:SUITE, so the suite must be valid as a tag.
  if (suite.empty() || !image::Reference::try_parse("debian:" + suite)) {
    throw table.error("this table names no Debian suite").remedy("write { bootstrap = \"bookworm\" }");
  }
  return suite;
}

std::string read_image_name(const TomlValue& value) {
  require_string(value);
  std::string name = read_word(value);
  if (image::has_transport(name)) return name;

  try {
    image::Reference::parse(name);
  } catch (Error& error) {
    error.locate(value.place());
    throw;
  }
  return name;
}

Base read_base(const TomlValue& value) {
  if (value.is_table()) return {.bootstrap = read_bootstrap_suite(value), .place = value.place()};
  return {.image = read_image_name(value), .place = value.place()};
}

std::string read_python_version(const TomlValue& value) {
  const Version oldest_supported{3, 10};
  constexpr size_t kMostNumbers = 3;  // as in 3.12.4

  std::string text = read_version(value);
  const Version version = parse_version(text).value();
  const bool is_supported =
      version >= oldest_supported && version.front() == 3 && version.size() <= kMostNumbers;
  if (!is_supported) {
    throw value.error("Python " + text + " is not supported").remedy("write \"3.10\" or a later version");
  }
  return text;
}

Python::From read_python_origin(const TomlValue& value) {
  const std::string choice = read_choice(value, {"base", "distribution", "conda-forge"});
  if (choice == "base") return Python::From::Base;
  if (choice == "distribution") return Python::From::Distribution;
  return Python::From::CondaForge;
}

// The value is a version, or a table with `version` and perhaps `from`.
Python read_python(const TomlValue& value, const Base& base) {
  Python python;
  const TomlValue* version = &value;
  if (value.is_table()) {
    value.allow({"version", "from"});
    version = value.find("version");
    if (version == nullptr) throw value.error("python has no version").remedy("add version = \"3.12\"");
    if (const TomlValue* from = value.find("from")) python.from = read_python_origin(*from);
  }
  python.version = read_python_version(*version);

  // For a known Debian suite, the choice need not wait until the build.
  const std::string suite_version = python_of_suite(base.bootstrap);
  if (python.from == Python::From::Any && !suite_version.empty()) {
    python.from = suite_version == python.version ? Python::From::Distribution : Python::From::CondaForge;
  }
  return python;
}

// strptime() accepts days that do not exist, such as the 30th of February.
bool is_calendar_day(const std::tm& time) {
  constexpr int kTmYearZero = 1900;
  const std::chrono::year_month_day day{std::chrono::year(kTmYearZero + time.tm_year),
                                        std::chrono::month(time.tm_mon + 1), std::chrono::day(time.tm_mday)};
  return day.ok();
}

// Accepts "2025-04-01", and "2025-04-01T12:00:00Z" with any time zone.
bool is_date_or_timestamp(const std::string& text) {
  constexpr std::ptrdiff_t kDateLength = std::string_view("YYYY-MM-DD").size();

  std::tm time{};
  const char* date_end = ::strptime(text.c_str(), "%Y-%m-%d", &time);
  const bool has_full_date = date_end != nullptr && date_end - text.c_str() == kDateLength;
  if (!has_full_date || !is_calendar_day(time)) return false;
  if (*date_end == '\0') return true;

  const char* time_end = ::strptime(date_end, "T%H:%M:%S%z", &time);
  return time_end != nullptr && *time_end == '\0';
}

std::string read_date_or_timestamp(const TomlValue& value) {
  const std::string& text = value.date_or_text();
  if (!is_date_or_timestamp(text)) {
    throw value.error(quote(text) + " is neither a date nor a time with a time zone")
        .remedy(R"(write "2025-04-01" or "2025-04-01T12:00:00Z")");
  }
  return text;
}

// Returns the time in the form of Debian's snapshots. A date means the start of that day in UTC.
std::string read_snapshot(const TomlValue& value) {
  const std::string text = read_date_or_timestamp(value);
  std::tm time{};
  const char* date_end = ::strptime(text.c_str(), "%Y-%m-%d", &time);
  if (*date_end != '\0') ::strptime(date_end, "T%H:%M:%S%z", &time);
  const std::time_t zone_offset = time.tm_gmtoff;  // timegm() resets this member
  const std::time_t seconds = ::timegm(&time) - zone_offset;

  // For such a time, the service gives its newest packages, which pins nothing.
  if (seconds > std::time(nullptr)) {
    throw value.error("the snapshot of " + text + " lies in the future").remedy("write a date in the past");
  }
  return fmt::format("{:%Y%m%dT%H%M%S}Z", fmt::gmtime(seconds));
}

std::vector<gpu::Target> read_gpus_of_one_vendor(const TomlValue& value) {
  std::vector<gpu::Target> targets = read_gpus(value);
  for (const gpu::Target& target : targets) {
    if (target.vendor == targets.front().vendor) continue;
    throw value.error("NVIDIA's and AMD's GPUs conflict: an image has only one vendor's toolkit")
        .remedy("write a stack for each vendor");
  }
  return targets;
}

// The compiler decides later whether it knows the processor.
std::string read_cpu(const TomlValue& value) {
  std::string name = lower(read_word(value));
  if (name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.+") == std::string::npos) return name;
  throw value.error(quote(name) + " is not the name of a processor")
      .remedy(R"(write a value of -march, such as "x86-64-v3")");
}

// In place of a URL, the word "distribution" stands for the URL and the keys of the base's own packages.
bool uses_distribution_url(const Repository& repository) {
  return repository.address.starts_with("distribution ");
}

// apt takes "URL SUITE COMPONENT...", and dnf takes a URL alone.
bool has_valid_address(const Repository& repository) {
  const size_t first_space = repository.address.find(' ');
  const bool has_several_words = first_space != std::string::npos;
  if (repository.family == "dnf") return !has_several_words;

  const bool starts_with_url = repository.address.find(":/") < first_space;
  return has_several_words && (starts_with_url || uses_distribution_url(repository));
}

bool is_marked_trusted(const TomlValue& table) {
  const TomlValue* trusted = table.find("trusted");
  return trusted != nullptr && trusted->boolean();
}

Repository read_repository(const TomlValue& table) {
  table.allow({"apt", "dnf", "key", "trusted", "priority"});
  const bool is_apt = table.find("apt") != nullptr;
  const bool is_dnf = table.find("dnf") != nullptr;
  if (is_apt == is_dnf) {
    throw table.error("a repository needs exactly one of the keys apt and dnf")
        .remedy(R"(write { apt = "URL SUITE COMPONENT", key = "FILE" })");
  }

  Repository repository{.family = is_apt ? "apt" : "dnf", .place = table.place()};
  const TomlValue& address = *table.find(repository.family);
  repository.address = read_word(address);
  if (!has_valid_address(repository)) {
    throw address.error("this value is not the address of a repository")
        .remedy(R"(write apt = "URL SUITE COMPONENT" or dnf = "URL")");
  }

  if (const TomlValue* key = table.find("key")) repository.key = read_word(*key);
  if (const TomlValue* priority = table.find("priority")) {
    repository.priority = std::to_string(priority->integer());
  }

  const bool has_key = !repository.key.empty() || uses_distribution_url(repository);
  if (!has_key && !is_marked_trusted(table)) {
    throw table.error("this repository has no key")
        .remedy("give the signing key as a file or a URL, or turn the check off with trusted = true");
  }
  return repository;
}

SharedBuildSettings read_shared_build_settings(const TomlValue& table) {
  table.allow({"tools", "env", "run", "dockerfile"});

  SharedBuildSettings settings;
  if (const TomlValue* tools = table.find("tools")) read_needs(*tools, settings.tools, {"conda"});
  if (const TomlValue* env = table.find("env")) read_variables(*env, settings.env);
  if (const TomlValue* run = table.find("run")) read_scripts(*run, settings.run);
  if (const TomlValue* lines = table.find("dockerfile")) read_scripts(*lines, settings.dockerfile);
  return settings;
}

void read_bases_and_python(const TomlValue& document, Stack& stack) {
  const TomlValue* base = document.find("base");
  if (base == nullptr) {
    throw Error(Fault::Input, "the stack has no base")
        .at({.file = stack.file, .line = 1})
        .remedy(R"(add base = "IMAGE" or base = { bootstrap = "bookworm" } above the tables)");
  }
  stack.base = read_base(*base);
  if (const TomlValue* runtime_base = document.find("runtime_base")) {
    stack.runtime_base = read_base(*runtime_base);
  }
  if (const TomlValue* python = document.find("python")) stack.python = read_python(*python, stack.base);

  if (const TomlValue* glibc = document.find("glibc")) {
    stack.glibc = read_version(*glibc);
  } else {
    stack.glibc = guess_glibc(stack.base_of_images());
    stack.glibc_is_guessed = true;
  }
  if (const TomlValue* date = document.find("exclude_newer"))
    stack.exclude_newer = read_date_or_timestamp(*date);
  if (const TomlValue* date = document.find("snapshot")) {
    stack.base.snapshot = read_snapshot(*date);
    if (stack.runtime_base) stack.runtime_base->snapshot = stack.base.snapshot;
  }
}

void read_gpus_and_toolkit(const TomlValue& document, Stack& stack) {
  if (const TomlValue* gpus = document.find("gpus")) {
    stack.gpus = read_gpus_of_one_vendor(*gpus);
    stack.gpus_place = gpus->place();
    for (const TomlValue* item : items_of(*gpus))
      append(stack.arm_only_gpus, gpu::arm_only_products(item->word()));
  }

  if (const TomlValue* toolkit = document.find("toolkit")) stack.toolkit = read_toolkit(*toolkit, stack);
  if (stack.toolkit.version.empty() && !stack.gpus.empty()) {
    stack.toolkit.version = guess_toolkit_version(stack.base, stack.gpus.front().vendor);
  }
  check_toolkit(stack, stack.toolkit.version);
}

}  // namespace

Stack read_stack(const fs::path& file, const TomlValue& document,
                 const std::map<std::string, Files>& locked_recipes, const Strings& locked_names) {
  document.allow({"schema", "base", "runtime_base", "python", "gpus", "cpu", "toolkit", "glibc",
                  "exclude_newer", "snapshot", "repositories", "build", "components", "image", "variants",
                  "matrix"});

  // The order matters: the toolkit depends on the base, components on the GPUs, and images on the components.
  Stack stack{.file = file};
  read_bases_and_python(document, stack);
  read_gpus_and_toolkit(document, stack);
  if (const TomlValue* repositories = document.find("repositories")) {
    for (const TomlValue& table : repositories->items()) stack.repositories.push_back(read_repository(table));
  }
  if (const TomlValue* build = document.find("build")) stack.build = read_shared_build_settings(*build);
  if (const TomlValue* cpu = document.find("cpu")) stack.cpu = read_cpu(*cpu);
  stack.catalogue = std::make_shared<RecipeCatalogue>(stack.directory(), locked_recipes, locked_names);
  if (const TomlValue* components = document.find("components")) {
    read_components(*components, *stack.catalogue, stack);
  }
  stack.images = read_images(document, stack);

  check_images(stack);
  return stack;
}

}  // namespace slipway::stack

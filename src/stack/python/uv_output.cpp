// Combines the requirements.txt and the pylock.toml from `uv pip compile` into the lock file's "pin" for each
// package: the exact version, with the hashes and perhaps the URL of the package's files.

#include "stack/python/uv_output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>

#include "base/text.hpp"
#include "base/toml.hpp"
#include "base/url.hpp"
#include "stack/python/uv_errors.hpp"
#include "stack/python/uv_input.hpp"
#include "stack/read/values.hpp"

namespace slipway::stack {
namespace {

// Returns the URL of each package's index, with a final slash. uv annotates the packages like this:
//
//   torch==2.11.0
//       # from https://pypi.org/simple
Variables parse_index_annotations(const std::string& requirements) {
  Variables index_by_package;
  std::string current_package;
  for (const std::string& line : split(requirements, '\n')) {
    std::string_view annotation = trim(line);
    if (consume_prefix(annotation, "# from ")) {
      index_by_package[current_package] = with_trailing_slash(std::string(annotation));
    } else if (!required_name(line).empty()) {
      current_package = required_name(line);
    }
  }
  return index_by_package;
}

// Returns an empty string if the key is absent.
std::string optional_string(const TomlValue& table, const char* key) {
  const TomlValue* value = table.find(key);
  if (value == nullptr) return "";
  return value->text();
}

struct PackageFile {
  std::string url;  // without a fragment
  std::string sha256;

  bool is_wheel() const { return cut(url, '?').before.ends_with(".whl"); }
};

// The files under one key of a package that have an HTTP URL and an acceptable hash.
// An empty `allowed_hashes` accepts every hash.
std::vector<PackageFile> pinnable_files(const TomlValue& package, const char* key,
                                        const Strings& allowed_hashes) {
  const TomlValue* tables = package.find(key);
  if (tables == nullptr) return {};

  std::vector<PackageFile> files;
  for (const TomlValue* table : items_of(*tables)) {
    PackageFile file{.url = cut(optional_string(*table, "url"), '#').before};
    if (const TomlValue* hashes = table->find("hashes")) file.sha256 = optional_string(*hashes, "sha256");

    const bool is_allowed = allowed_hashes.empty() || contains(allowed_hashes, file.sha256);
    if (is_url(file.url) && !file.sha256.empty() && is_allowed) files.push_back(file);
  }
  return files;
}

Error no_pinnable_file_error(const PinnedPackage& pin, const Strings& allowed_hashes) {
  const std::string subject = fmt::format("no file of {} {} for this platform", pin.name, pin.version);
  if (allowed_hashes.empty()) {
    return Error(Fault::Input, subject + " has a URL and a SHA-256")
        .remedy("if the package is on this machine, make it a component");
  }
  return Error(Fault::Input, subject + " has one of the hashes that are given")
      .remedy("generate the hashes again, for Linux and this Python version");
}

// How an installer later finds a package.
enum class PinStyle {
  ByName,  // on the default index, whatever mirror that is; the pin lists the hashes of all fitting files
  ByUrl,   // the pin has the URL and the hash of one file
};

void add_files_to_pin(const std::vector<PackageFile>& files, PinStyle style, PinnedPackage& pin) {
  if (style == PinStyle::ByUrl) {
    const PackageFile& file = files.front();
    pin.url = Url(file.url).without_credentials();
    pin.hashes = {file.sha256};
    pin.source = !file.is_wheel();
    return;
  }

  for (const PackageFile& file : files) pin.hashes.push_back(file.sha256);
  pin.source = !files.back().is_wheel();
}

// Pins the wheels if there are any. Otherwise pins the archive of a "NAME @ URL" requirement, or the sdist.
void pin_package_files(const TomlValue& package, PinStyle style, const Strings& allowed_hashes,
                       PinnedPackage& pin) {
  for (const char* key : {"wheels", "archive", "sdist"}) {
    const std::vector<PackageFile> files = pinnable_files(package, key, allowed_hashes);
    if (files.empty()) continue;

    const bool is_direct_url = std::string_view(key) == "archive";
    if (is_direct_url) pin.directory = optional_string(*package.find(key), "subdirectory");
    add_files_to_pin(files, is_direct_url ? PinStyle::ByUrl : style, pin);
    return;
  }
  throw UnresolvableError(no_pinnable_file_error(pin, allowed_hashes), {pin.name});
}

void pin_git_commit(const TomlValue& vcs, PinnedPackage& pin) {
  pin.url = optional_string(vcs, "url");
  pin.commit = optional_string(vcs, "commit-id");
  pin.directory = optional_string(vcs, "subdirectory");
  pin.source = true;
}

// `index` is where uv found the package. If uv found the package in one of the local pages of links that
// write_uv_input() makes, `index` is not a URL.
PinStyle choose_pin_style(const std::string& name, const std::string& index, const ResolveRequest& request) {
  // Locking downloads a component's sdist itself, and needs the URL for that.
  if (name == request.sdist_of) return PinStyle::ByUrl;

  const bool is_from_find_links = contains(request.requirements.find_links, index, with_trailing_slash);
  const bool is_from_custom_index = contains(custom_indexes_of(request), index);
  if (!is_url(index) || is_from_find_links || is_from_custom_index) return PinStyle::ByUrl;
  return PinStyle::ByName;
}

bool base_has_version(const ResolveRequest& request, const PinnedPackage& pin) {
  return std::ranges::any_of(request.base_packages, [&](const BasePackage& installed) {
    return installed.name == pin.name && installed.version == pin.version;
  });
}

PinnedPackage read_uv_package(const TomlValue& package, const std::string& index,
                              const ResolveRequest& request) {
  PinnedPackage pin{.name = optional_string(package, "name"), .version = optional_string(package, "version")};
  if (const TomlValue* vcs = package.find("vcs")) {
    pin_git_commit(*vcs, pin);
    return pin;
  }

  // As in pip, an installed package satisfies a requirement for its version, but not a requirement for a URL.
  if (package.find("archive") == nullptr && base_has_version(request, pin)) {
    pin.in_base = true;
    return pin;
  }

  Strings allowed_hashes;
  if (const Strings* hashes = find_entry(request.requirements.hashes, pin.name)) allowed_hashes = *hashes;
  pin_package_files(package, choose_pin_style(pin.name, index, request), allowed_hashes, pin);
  return pin;
}

}  // namespace

std::vector<PinnedPackage> read_uv_output(const ResolveRequest& request, const UvOutput& output) {
  const TomlValue pylock = TomlValue::parse(output.pylock, "<uv's output>");
  const TomlValue* packages = pylock.find("packages");
  if (packages == nullptr) return {};

  Variables index_by_package = parse_index_annotations(output.requirements);
  std::vector<PinnedPackage> pins;
  for (const TomlValue& package : packages->items()) {
    const std::string name = optional_string(package, "name");
    if (request.provided_versions.contains(name)) continue;
    pins.push_back(read_uv_package(package, index_by_package[name], request));
  }
  return pins;
}

}  // namespace slipway::stack

#include "stack/python/uv_output.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/url.hpp"
#include "stack/python/uv_input.hpp"
#include "stack/read/values.hpp"

namespace slipway::stack {
namespace {

// The index of each name, from the lines "NAME==VERSION" and "# from URL".
Variables indexes_in(const std::string& compiled) {
  Variables indexes;
  std::string name;
  for (const std::string& line : split(compiled, '\n')) {
    if (std::string_view rest = trim(line); consume_prefix(rest, "# from ")) {
      indexes[name] = with_final_slash(std::string(rest));
    } else if (!required_name(line).empty()) {
      name = required_name(line);
    }
  }
  return indexes;
}

std::string text_at(const TomlValue& table, const char* key) {
  return table.find(key) == nullptr ? "" : table.find(key)->text();
}

// `allowed` are the only hashes that may be taken, if there are any.
PinnedPackage pin_of(const TomlValue& package, bool by_url, const Words& allowed) {
  PinnedPackage pin{.name = text_at(package, "name"), .version = text_at(package, "version")};
  if (const auto* vcs = package.find("vcs")) {
    pin.url = text_at(*vcs, "url");
    pin.commit = text_at(*vcs, "commit-id");
    pin.directory = text_at(*vcs, "subdirectory");
    pin.source = true;
    return pin;
  }
  for (const char* key : {"wheels", "archive", "sdist"}) {
    if (package.find(key) == nullptr || !pin.hashes.empty()) continue;
    for (const TomlValue* file : items_of(*package.find(key))) {
      const std::string hash =
          file->find("hashes") == nullptr ? "" : text_at(*file->find("hashes"), "sha256");
      const std::string url = cut(text_at(*file, "url"), '#').before;
      if (hash.empty() || !is_url(url) || !pin.url.empty() ||
          (!allowed.empty() && std::ranges::count(allowed, hash) == 0))
        continue;
      pin.hashes.push_back(hash);
      pin.source = !cut(url, '?').before.ends_with(".whl");
      if (by_url || key == std::string("archive")) pin.url = Url(url).without_credentials();
    }
  }
  if (!pin.hashes.empty()) return pin;
  throw Error(Fault::Input,
              fmt::format("no file of {} {} for this platform has {}", pin.name, pin.version,
                          allowed.empty() ? "a URL and a SHA-256" : "one of the hashes that are given"))
      .remedy(allowed.empty() ? "a package on this machine is better as a component"
                              : "make the hashes anew, for Linux and this Python");
}

// As for pip, an installed package meets a version, but not a URL.
bool is_in_base(const TomlValue& package, const ResolveRequest& question) {
  if (package.find("vcs") != nullptr || package.find("archive") != nullptr) return false;
  return std::ranges::any_of(question.base_packages, [&](const BasePackage& installed) {
    return installed.name == text_at(package, "name") && installed.version == text_at(package, "version");
  });
}

// Whether an install could not find the package by its name in the default index.
bool needs_url(const std::string& index, const ResolveRequest& question) {
  Words elsewhere = own_indexes_of(question);
  for (const std::string& url : question.requirements.find_links) elsewhere.push_back(with_final_slash(url));
  return !is_url(index) || std::ranges::count(elsewhere, index) > 0;
}

}  // namespace

std::vector<PinnedPackage> read_uv_answer(const ResolveRequest& question, const std::string& requirements,
                                          const std::string& pylock) {
  Variables indexes = indexes_in(requirements);
  std::map<std::string, Words> allowed_hashes = question.requirements.hashes;
  const TomlValue answer = TomlValue::parse(pylock, "<uv's answer>");
  std::vector<PinnedPackage> pins;
  if (answer.find("packages") == nullptr) return pins;
  for (const TomlValue& package : answer.find("packages")->items()) {
    const std::string name = text_at(package, "name");
    if (question.provided_versions.contains(name)) continue;
    if (is_in_base(package, question)) {
      pins.push_back({.name = name, .version = text_at(package, "version"), .in_base = true});
    } else {
      const bool by_url = name == question.sdist_of || needs_url(indexes[name], question);
      pins.push_back(pin_of(package, by_url, allowed_hashes[name]));
    }
  }
  return pins;
}

}  // namespace slipway::stack

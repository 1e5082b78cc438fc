// uv resolves only against indexes. So that it also heeds the packages that a base holds and the versions
// that components will have, it is given a page of links to wheels of those names, and their metadata. The
// links lead nowhere: with the metadata and a hash given, uv opens no file.

#include "stack/python/uv_input.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/url.hpp"
#include "stack/lock/lock.hpp"

namespace slipway::stack {
namespace {

std::string page_of_links(const Words& urls) {
  if (urls.empty()) return "";
  std::string page = "<!DOCTYPE html>\n";
  for (const std::string& url : urls)
    page += "<a href=\"" + replace_all(replace_all(url, "&", "&amp;"), "\"", "&quot;") + "\">file</a>\n";
  return page;
}

// One item a line, since uv quotes the line of a requirement that it cannot read.
std::string list_of_lines(const Words& items) {
  std::string text = "[\n";
  for (const std::string& item : items) text += toml_string(item) + ",\n";
  return text + "]\n";
}

// The packages that are there without being installed from an index.
std::vector<Metadata> present_packages(const ResolveRequest& question) {
  std::vector<Metadata> packages(question.base_packages.begin(), question.base_packages.end());
  for (const auto& [name, version] : question.provided_versions) {
    if (std::ranges::count(packages, name, &Metadata::name) == 0) packages.push_back({name, version});
  }
  return packages;
}

Words wanted_with_base(const ResolveRequest& question, const UvFindings& findings) {
  Words wanted = question.wanted();
  if (question.use != ResolveRequest::Use::Image || !findings.keeps_whole_base) return wanted;
  for (const BasePackage& package : question.base_packages) {
    if (!package.is_sound) continue;
    // kit/system/verify.py lets only a component replace these.
    static const Words kFrameworks{"torch", "torchvision", "torchaudio", "triton", "jax", "jaxlib"};
    const bool must_stay = std::ranges::count(kFrameworks, package.name) > 0;
    wanted.push_back(must_stay ? package.name + "==" + package.version : package.name);
  }
  return wanted;
}

// An override takes the place of the stack's own requirements too, so those of its files are repeated.
Words overrides_of(const ResolveRequest& question, const UvFindings& findings) {
  Words overrides = question.overrides;
  // Whether such a version suits other packages is checked once the wheel is built.
  append(overrides, findings.unversioned);
  for (const std::string& requirement : question.wanted()) {
    if (std::ranges::count(question.overrides, required_name(requirement)) > 0)
      append(overrides, {requirement});
  }
  return overrides;
}

std::string index_table(const std::string& url, const UvFindings& findings) {
  std::string text = "[[tool.uv.index]]\nurl = " + toml_string(url) + "\n";
  if (std::ranges::count(findings.undated_indexes, with_final_slash(url)) > 0)
    text += "exclude-newer = false\n";
  return text;
}

std::string metadata_table(const Metadata& package) {
  std::string text = "[[tool.uv.dependency-metadata]]\nname = " + toml_string(package.name) + "\n";
  if (!package.version.empty()) text += "version = " + toml_string(package.version) + "\n";
  return text + "requires-dist = " + list_of_lines(package.needs) +
         "provides-extra = " + toml_list(package.extras) + "\n";
}

// The stack's indexes come before the default one. A component's index serves only the names that are given
// to it.
std::string project_for(const ResolveRequest& question, const UvFindings& findings) {
  std::string text = "[project]\nname = \"the-stack\"\nversion = \"0\"\n";
  text += "dependencies = " + list_of_lines(wanted_with_base(question, findings));
  text += "[tool.uv]\noverride-dependencies = " + list_of_lines(overrides_of(question, findings));
  for (const std::string& url : question.requirements.indexes) text += index_table(url, findings);
  for (const auto& [name, url] : question.index_of) {
    text += index_table(url, findings);
    text += fmt::format("name = \"for-{0}\"\nexplicit = true\n[tool.uv.sources.{0}]\nindex = \"for-{0}\"\n",
                        name);
  }
  if (!question.sdist_of.empty()) text += metadata_table({.name = question.sdist_of});
  for (const Metadata& package : present_packages(question)) text += metadata_table(package);
  for (const Metadata& package : findings.sdists) text += metadata_table(package);
  return text;
}

}  // namespace

Words own_indexes_of(const ResolveRequest& question) {
  Words indexes = question.requirements.indexes;
  for (const auto& entry : question.index_of) append(indexes, {entry.second});
  for (std::string& url : indexes) url = with_final_slash(url);
  return indexes;
}

Words write_uv_input(const ResolveRequest& question, const UvFindings& findings, const fs::path& directory) {
  const Requirements& requirements = question.requirements;
  write_file(directory / "pyproject.toml", project_for(question, findings));
  Words arguments{"pyproject.toml", "--python-version=" + question.python,
                  "--python-platform=" + platform_for(question.glibc)};
  const auto pass_file = [&](const std::string& flag, const std::string& file, const std::string& text) {
    if (text.empty()) return;
    write_file(directory / file, text + "\n");
    arguments.push_back(flag + "=" + file);
  };

  Words excluded = question.excluded;
  Words constraints = requirements.constraints;
  append(constraints, question.jit_constraints);
  for (const auto& [name, version] : question.provided_versions) {
    std::erase(excluded, name);
    constraints.push_back(fmt::format("{}=={}", name, version));
  }
  Words present;
  for (const Metadata& package : present_packages(question)) {
    // uv tells files apart by their hashes. The sdist is for --no-binary.
    for (const char* ending : {"-py3-none-any.whl", ".tar.gz"}) {
      const std::string file = replace_all(package.name, "-", "_") + "-" + package.version + ending;
      present.push_back(file + "#sha256=" + Digest::of(file).hex());
    }
  }
  pass_file("--excludes", "excluded.txt", join(excluded, "\n"));
  pass_file("--constraints", "constraints.txt", join(constraints, "\n"));
  pass_file("--find-links", "present.html", page_of_links(present));
  pass_file("--find-links", "links.html", page_of_links(requirements.file_urls));
  for (const std::string& url : requirements.find_links) arguments.push_back("--find-links=" + url);

  append(arguments, requirements.uv_options);
  const auto is_strategy = [](const std::string& word) { return word.starts_with("--index-strategy="); };
  if (!requirements.indexes.empty() && std::ranges::none_of(arguments, is_strategy))
    arguments.emplace_back("--index-strategy=unsafe-first-match");
  if (!question.sdist_of.empty()) arguments.emplace_back("--no-binary=:all:");
  if (!question.exclude_newer.empty()) arguments.push_back("--exclude-newer=" + question.exclude_newer);
  return arguments;
}

}  // namespace slipway::stack

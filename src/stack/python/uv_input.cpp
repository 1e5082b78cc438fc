// Writes the files and arguments with which `uv pip compile` resolves one set of Python packages. The
// requirements (a ResolveRequest) come from a stack, the TOML description of an image and of its components
// (the projects that are compiled or installed into the image).
//
// The request becomes the pyproject.toml of an imaginary project, whose dependencies are the stack's
// requirements. Unlike a requirements file, that format can assign indexes and supply metadata.
//
// uv resolves only against indexes, and has no notion of a package that is already installed. But it must
// take account of the base image's packages, and of the versions that components will have. So uv is given an
// HTML page with links to wheels of those names and versions, together with their metadata.
// The links lead nowhere. Because the metadata and a hash are supplied, uv never opens the files.

#include "stack/python/uv_input.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "stack/kit_interface.hpp"
#include "stack/lock/toml_text.hpp"

namespace slipway::stack {
namespace {

// The packages that the environment will have although no index serves them.
std::vector<PackageMetadata> packages_not_from_indexes(const ResolveRequest& request) {
  std::vector<PackageMetadata> packages(request.base_packages.begin(), request.base_packages.end());
  for (const auto& [name, version] : request.provided_versions) {
    if (!contains(packages, name, &PackageMetadata::name)) {
      packages.push_back({.name = name, .version = version});
    }
  }
  return packages;
}

// An image also requires the base's packages. If one package moves, uv then moves its dependents as needed.
Strings project_dependencies(const ResolveRequest& request, const UvAdjustments& adjustments) {
  Strings dependencies = request.all_requirements();
  if (request.use != ResolveRequest::Use::Image || !adjustments.protects_base_packages) return dependencies;

  for (const BasePackage& package : request.base_packages) {
    // A package that is already broken in the base is not worth protecting.
    if (!package.requirements_are_met) continue;
    if (kit::is_framework(package.name)) {
      dependencies.push_back(package.name + "==" + package.version);
    } else {
      dependencies.push_back(package.name);
    }
  }
  return dependencies;
}

Strings override_dependencies(const ResolveRequest& request, const UvAdjustments& adjustments) {
  // Whether an unknown version suits the other packages is checked after the wheel has been built.
  Strings overrides = request.overrides;
  append(overrides, adjustments.unversioned);

  // An override also replaces the stack's own requirements. An override that is a bare name would thus
  // discard the version that a requirements file gives, so such a requirement is repeated as an override.
  for (const std::string& requirement : request.all_requirements()) {
    if (contains(request.overrides, required_name(requirement))) append(overrides, {requirement});
  }
  return overrides;
}

// Each item gets its own line, because uv quotes the whole line of a requirement that it cannot parse.
std::string toml_list_on_lines(const Strings& items) {
  std::string text = "[\n";
  for (const std::string& item : items) text += toml_string(item) + ",\n";
  return text + "]\n";
}

std::string uv_index_table(const std::string& url, const UvAdjustments& adjustments) {
  std::string text = "[[tool.uv.index]]\n";
  text += "url = " + toml_string(url) + "\n";
  if (contains(adjustments.undated_indexes, with_trailing_slash(url))) text += "exclude-newer = false\n";
  return text;
}

// An "explicit" index serves only the package that is assigned to it, and so shadows no other package.
std::string uv_explicit_index_tables(const std::string& package, const std::string& url,
                                     const UvAdjustments& adjustments) {
  const std::string index_name = toml_string("for-" + package);

  std::string text = uv_index_table(url, adjustments);
  text += "name = " + index_name + "\n";
  text += "explicit = true\n";
  text += "[tool.uv.sources." + package + "]\n";
  text += "index = " + index_name + "\n";
  return text;
}

std::string uv_metadata_table(const PackageMetadata& package) {
  std::string text = "[[tool.uv.dependency-metadata]]\n";
  text += "name = " + toml_string(package.name) + "\n";
  if (!package.version.empty()) text += "version = " + toml_string(package.version) + "\n";
  text += "requires-dist = " + toml_list_on_lines(package.requirements);
  text += "provides-extra = " + toml_list(package.extras) + "\n";
  return text;
}

std::string uv_pyproject_text(const ResolveRequest& request, const UvAdjustments& adjustments) {
  std::string text = "[project]\n";
  text += "name = \"the-stack\"\n";
  text += "version = \"0\"\n";
  text += "dependencies = " + toml_list_on_lines(project_dependencies(request, adjustments));
  text += "[tool.uv]\n";
  text += "override-dependencies = " + toml_list_on_lines(override_dependencies(request, adjustments));

  // uv searches the listed indexes in their order, and the default index last.
  for (const std::string& url : request.requirements.indexes) text += uv_index_table(url, adjustments);
  for (const auto& [package, url] : request.index_of) {
    text += uv_explicit_index_tables(package, url, adjustments);
  }

  // With empty metadata, uv neither builds the sdist nor resolves its dependencies.
  if (!request.sdist_of.empty()) text += uv_metadata_table({.name = request.sdist_of});
  for (const PackageMetadata& package : packages_not_from_indexes(request)) {
    text += uv_metadata_table(package);
  }
  for (const PackageMetadata& package : adjustments.sdists) text += uv_metadata_table(package);
  return text;
}

// The links that lead nowhere. Each package gets a wheel, and also an sdist for requests with --no-binary.
Strings placeholder_links(const ResolveRequest& request) {
  Strings links;
  for (const PackageMetadata& package : packages_not_from_indexes(request)) {
    for (const char* ending : {"-py3-none-any.whl", ".tar.gz"}) {
      // uv tells files apart by their hashes, so each file needs a different hash.
      const std::string file_name = replace_all(package.name, "-", "_") + "-" + package.version + ending;
      links.push_back(file_name + "#sha256=" + Digest::of(file_name).hex());
    }
  }
  return links;
}

// A page for --find-links. Returns an empty string if there are no URLs.
std::string html_page_of_links(const Strings& urls) {
  if (urls.empty()) return "";

  std::string page = "<!DOCTYPE html>\n";
  for (const std::string& url : urls) {
    const std::string escaped_url = replace_all(replace_all(url, "&", "&amp;"), "\"", "&quot;");
    page += "<a href=\"" + escaped_url + "\">file</a>\n";
  }
  return page;
}

// A provided package with a known version is not excluded, because its placeholder link serves it.
Strings names_to_exclude(const ResolveRequest& request) {
  Strings excluded = request.excluded;
  for (const auto& [name, version] : request.provided_versions) std::erase(excluded, name);
  return excluded;
}

Strings all_constraints(const ResolveRequest& request) {
  Strings constraints = request.requirements.constraints;
  append(constraints, request.jit_constraints);
  for (const auto& [name, version] : request.provided_versions) {
    constraints.push_back(fmt::format("{}=={}", name, version));
  }
  return constraints;
}

// The arguments that need no file.
void add_uv_options(const ResolveRequest& request, Strings& arguments) {
  const Requirements& requirements = request.requirements;
  for (const std::string& url : requirements.find_links) arguments.push_back("--find-links=" + url);
  append(arguments, requirements.uv_options);

  // By default uv uses only the first index that has a package, even if no version there fits.
  // With this strategy it goes on to the next index.
  const bool has_strategy = std::ranges::any_of(requirements.uv_options, [](const std::string& option) {
    return option.starts_with("--index-strategy=");
  });
  if (!requirements.indexes.empty() && !has_strategy) {
    arguments.emplace_back("--index-strategy=unsafe-first-match");
  }

  if (!request.sdist_of.empty()) arguments.emplace_back("--no-binary=:all:");
  if (!request.exclude_newer.empty()) arguments.push_back("--exclude-newer=" + request.exclude_newer);
}

}  // namespace

Strings write_uv_input(const ResolveRequest& request, const UvAdjustments& adjustments,
                       const fs::path& directory) {
  write_file(directory / "pyproject.toml", uv_pyproject_text(request, adjustments));
  Strings arguments{"pyproject.toml", "--python-version=" + request.python,
                    "--python-platform=" + uv_platform_for(request.platform, request.glibc)};

  const auto pass_as_file = [&](const std::string& flag, const std::string& file_name,
                                const std::string& text) {
    if (text.empty()) return;
    write_file(directory / file_name, text + "\n");
    arguments.push_back(flag + "=" + file_name);
  };
  pass_as_file("--excludes", "excluded.txt", join(names_to_exclude(request), "\n"));
  pass_as_file("--constraints", "constraints.txt", join(all_constraints(request), "\n"));
  pass_as_file("--find-links", "present.html", html_page_of_links(placeholder_links(request)));
  pass_as_file("--find-links", "links.html", html_page_of_links(request.requirements.file_urls));

  add_uv_options(request, arguments);
  return arguments;
}

Strings custom_indexes_of(const ResolveRequest& request) {
  Strings indexes = request.requirements.indexes;
  for (const auto& [package, url] : request.index_of) append(indexes, {url});
  for (std::string& url : indexes) url = with_trailing_slash(url);
  return indexes;
}

}  // namespace slipway::stack

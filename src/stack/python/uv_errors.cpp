// Interprets the messages of `uv pip compile`, which resolves Python packages for a lock file. A failure
// becomes either an error for the user, or a change to uv's input for another run.
//
// To learn the requirements of a package without a wheel, uv would run the package's build back end.
// Locking must run no package's code, so that attempt is made to fail in a useful way:
//
//   1. uv unpacks the source, and starts Python in the source's directory.
//   2. Python first imports kit/host/sitecustomize.py, which prints that directory and exits.
//   3. uv fails, and quotes the printed line. Slipway reads the source as text, to find its metadata.
//   4. uv runs again, and is given the package's metadata.

#include "stack/python/uv_errors.hpp"

#include <algorithm>
#include <string_view>

#include "base/text.hpp"
#include "base/url_masking.hpp"
#include "stack/lock/project.hpp"

namespace slipway::stack {
namespace {

// uv prints this text about a file on an index that gives no upload times.
constexpr std::string_view kMissingUploadDate = "is missing an upload date";
// uv prints "Failed to build `REQUIREMENT`" or "Failed to download and build `REQUIREMENT`".
constexpr std::string_view kBeforeUnbuiltRequirement = " build `";
// kit/host/sitecustomize.py prints this text before the directory of the source.
constexpr std::string_view kBeforeSourceDirectory = "slipway-source: ";

bool has_substring(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

// The text between the first `opening` and the next `closing`. Empty if there is no `opening`.
std::string text_between(const std::string& text, std::string_view opening, char closing) {
  const size_t opening_start = text.find(opening);
  if (opening_start == std::string::npos) return "";
  return cut(text.substr(opening_start + opening.size()), closing).before;
}

// Every word of uv's message that could be a package's name, normalised.
// uv writes names as in "torch>=2", "torch{marker}", "torch," and "torch's".
Strings package_names_in(const std::string& uv_message) {
  Strings names;
  for (const std::string& word : split(replace_all(uv_message, "\n", " "), ' ')) {
    const std::string name = required_name(word.substr(0, word.find_first_of("{,'")));
    if (!name.empty()) append(names, {name});
  }
  return names;
}

// `requirement` is how uv refers to the source in `directory`: NAME==VERSION, or NAME @ URL.
PackageMetadata read_sdist_metadata(const std::string& requirement, const fs::path& directory,
                                    const ResolveRequest& request) {
  Component package{.name = required_name(requirement)};
  for (const std::string& wanted : request.all_requirements()) {
    if (required_name(wanted) == package.name) append(package.extras, extras_of(wanted));
  }
  const Project project = read_project(package, files_of_directory(directory), ProjectDepth::Full);

  PackageMetadata metadata{.name = package.name,
                           .version = project.version,
                           .requirements = project.run_requires,
                           .extras = package.extras};
  if (requirement.starts_with(package.name + "==")) metadata.version = text_between(requirement, "==", ' ');

  for (const PackageMetadata& late : request.sdist_late_requirements) {
    const bool version_matches = late.version.empty() || late.version == metadata.version;
    if (late.name == metadata.name && version_matches) append(metadata.requirements, late.requirements);
  }
  return metadata;
}

// The request's own "NAME @ URL" for a package that uv refers to as `uv_requirement`.
// The request's text is preferred, because uv's message may omit the extras.
std::string url_requirement_for(const std::string& uv_requirement, const ResolveRequest& request) {
  for (const std::string& wanted : request.all_requirements()) {
    if (required_name(wanted) == required_name(uv_requirement) && has_substring(wanted, "@")) return wanted;
  }
  return uv_requirement;
}

bool adjust_for_undated_index(const CommandResult& run, const ResolveRequest& request,
                              UvAdjustments& adjustments) {
  if (!has_substring(run.errors, kMissingUploadDate) || !adjustments.undated_indexes.empty()) return false;

  // uv does not say which index lacks the times, so all indexes but the default index are exempted.
  adjustments.undated_indexes = custom_indexes_of(request);
  return !adjustments.undated_indexes.empty();
}

bool adjust_for_sdist(const CommandResult& run, const ResolveRequest& request, UvAdjustments& adjustments) {
  const std::string directory = text_between(run.errors, kBeforeSourceDirectory, '\n');
  const std::string requirement = text_between(run.errors, kBeforeUnbuiltRequirement, '`');
  if (run.status == 0 || directory.empty() || required_name(requirement).empty()) return false;

  PackageMetadata sdist = read_sdist_metadata(requirement, directory, request);
  if (sdist.version.empty()) {
    // uv insists on a version. This stand-in version is removed before the package goes into the lock.
    sdist.version = "0";
    append(adjustments.unversioned, {url_requirement_for(requirement, request)});
  }

  // If uv had this metadata and still wanted to build the package, another run would fail in the same way.
  const bool was_supplied = std::ranges::any_of(adjustments.sdists, [&](const PackageMetadata& supplied) {
    return supplied.name == sdist.name && supplied.version == sdist.version;
  });
  if (was_supplied) return false;
  adjustments.sdists.push_back(std::move(sdist));
  return true;
}

// uv's standard error without warnings and without passwords.
std::string uv_error_message(const CommandResult& run) {
  Strings lines = split(trim(mask_credentials(run.errors)), '\n');
  std::erase_if(lines, [](const std::string& line) { return line.starts_with("warning: "); });
  return join(lines, "\n");
}

std::string remedy_for_conflict(const ResolveRequest& request, const Strings& suspects) {
  std::string remedy = "choose versions that agree, or accept a mismatch with relax";

  // A late requirement, which only a built wheel revealed, is in none of the user's files, so its origin
  // must be explained.
  for (const std::string& requirement : request.late_requirements) {
    if (!contains(suspects, required_name(requirement))) continue;
    remedy += "; a built wheel asked for " + requirement + ", which slipway lock --update COMPONENT forgets";
  }
  return remedy;
}

}  // namespace

bool adjust_after_uv_run(const CommandResult& run, const ResolveRequest& request,
                         UvAdjustments& adjustments) {
  return adjust_for_undated_index(run, request, adjustments) || adjust_for_sdist(run, request, adjustments);
}

void throw_uv_error(const CommandResult& run, const ResolveRequest& request) {
  const std::string uv_message = uv_error_message(run);
  if (has_substring(uv_message, "Failed to fetch") || has_substring(uv_message, "Request failed")) {
    throw Error(Fault::Host, uv_message)
        .remedy(
            "check the index's URL and the network; the site settings can name a mirror and CA certificates");
  }

  const Strings suspects = package_names_in(uv_message);
  if (has_substring(run.errors, kMissingUploadDate)) {
    const std::string cause =
        "the default index gives no upload times, which exclude_newer needs:\n" + uv_message;
    const std::string remedy =
        "lock against an index with upload times, or remove exclude_newer and name the versions";
    throw UnresolvableError(Error(Fault::Input, cause).remedy(remedy), suspects);
  }
  throw UnresolvableError(Error(Fault::Input, uv_message).remedy(remedy_for_conflict(request, suspects)),
                          suspects);
}

}  // namespace slipway::stack

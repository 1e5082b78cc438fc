// Decides whether an argument of `slipway audit` or `slipway diff` names an image, an archive or a directory,
// and returns its inventory: the list of its files, on which those commands work.

#include "cli/audit_subject.hpp"

#include <fmt/core.h>

#include <optional>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/diagnostics.hpp"
#include "cli/standard_error.hpp"
#include "driver/build_files.hpp"
#include "driver/stored_inventory.hpp"
#include "image/layout.hpp"
#include "image/transport.hpp"
#include "importer/image_finder.hpp"
#include "store/images.hpp"
#include "store/store.hpp"

namespace slipway::cli {
namespace {

// Auditing a directory must work without a store, the local directory of images and cached steps. So this
// function does not create the store, and treats a store that cannot be opened as empty.
bool is_image_in_store(const std::string& name) {
  const std::optional<image::Reference> reference = image::Reference::try_parse(name);
  if (!reference || image::has_transport(name)) return false;

  try {
    const fs::path store_path = store::default_store_path();
    std::error_code ignored;
    if (!fs::exists(store_path, ignored)) return false;
    return store::Store(store_path).tags().find(*reference).has_value();
  } catch (const Error&) {
    return false;
  }
}

// A user who audits a build context most likely means the image that the context builds.
void warn_if_build_context(const fs::path& directory) {
  const std::vector<std::string> build_files = driver::build_files_in(directory);
  if (build_files.empty()) return;

  const Warning warning{
      .message = fmt::format("this reads the files in {}, not the image that its {} builds",
                             quote(directory.string()), build_files.front()),
      .remedy = "to examine the image, give the image's name; slipway images lists the names"};
  write_to_stderr(format_diagnostic(warning));
}

audit::Inventory inventory_of_directory(const fs::path& directory, audit::Hashing hashing,
                                        const audit::Inventory* known) {
  if (image::is_layout(directory)) {
    return audit::take_inventory(image::open_layout(directory, "", image::Platform::host()), hashing, known);
  }

  audit::Inventory inventory = audit::take_inventory(directory, hashing);
  if (!inventory.is_system()) warn_if_build_context(directory);
  return inventory;
}

audit::Inventory inventory_of_archive(const std::string& file, audit::Hashing hashing,
                                      const audit::Inventory* known) {
  store::Store store(store::default_store_path());
  return audit::take_inventory(store::open_path(store, file, image::Platform::host()), hashing, known);
}

audit::Inventory inventory_of_image(const std::string& name, audit::Hashing hashing,
                                    const audit::Inventory* known) {
  registry::Registries registries(site::Settings::load());
  const auto store = std::make_shared<store::Store>(store::default_store_path());
  importer::ImageFinder finder(*store, registries);
  return driver::take_image_inventory(store, finder.find(name, image::Platform::host()), hashing, known);
}

}  // namespace

ResolvedSubject resolve_subject(const std::string& subject) {
  std::string_view path = subject;
  const bool has_dir_prefix = consume_prefix(path, "dir:");
  const bool is_directory = fs::is_directory(path);

  if (!is_directory && !is_file(subject)) {
    const bool must_be_path = has_dir_prefix || subject.starts_with('/') || subject.starts_with('.');
    if (must_be_path) {
      throw Error(Fault::Input, "there is no directory " + quote(path)).remedy("check the path");
    }
    return {.image = subject};
  }

  if (is_image_in_store(subject)) {
    const Warning warning{.message = quote(subject) + " is both an image and a path; this reads the image",
                          .remedy = "write ./" + subject + " for the path, or add the image's tag"};
    write_to_stderr(format_diagnostic(warning));
    return {.image = subject};
  }
  if (is_directory) return {.directory = path};

  if (subject.ends_with(".whl")) {
    throw Error(Fault::Input, quote(subject) + " is a wheel, and Slipway does not read wheel files")
        .remedy("install the wheel with pip install --target DIR, and give that directory");
  }
  return {.archive = subject};
}

image::Config config_of_image(const std::string& name) {
  const ResolvedSubject subject = resolve_subject(name);
  registry::Registries registries(site::Settings::load());
  store::Store store(store::default_store_path());
  if (subject.is_plain_directory()) {
    throw Error(Fault::Input, quote(name) + " is a directory, and no image")
        .remedy("give an image's name, or an OCI layout");
  }
  return importer::ImageFinder(store, registries).find(subject.image_name(), image::Platform::host()).config;
}

bool ResolvedSubject::is_plain_directory() const {
  return !directory.empty() && !image::is_layout(directory);
}

std::string ResolvedSubject::image_name() const {
  if (!directory.empty()) return "oci:" + directory.string();
  if (!archive.empty()) return "oci-archive:" + archive.string();
  return image;
}

audit::Inventory inventory_of(const std::string& subject, audit::Hashing hashing,
                              const audit::Inventory* known) {
  const ResolvedSubject resolved = resolve_subject(subject);
  if (!resolved.directory.empty()) return inventory_of_directory(resolved.directory, hashing, known);
  if (!resolved.archive.empty()) return inventory_of_archive(resolved.archive, hashing, known);
  return inventory_of_image(resolved.image, hashing, known);
}

}  // namespace slipway::cli

// Finds and opens an image in a directory or tar archive that holds an OCI layout or the output
// of `docker save`. A `selector` is the tag, name or digest that the user wrote after the path,
// and may be empty.

#include "image/layout.hpp"

#include <algorithm>
#include <functional>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "image/docker_save.hpp"
#include "image/documents.hpp"
#include "image/index.hpp"
#include "image/layout_files.hpp"
#include "image/manifest.hpp"
#include "image/selector.hpp"

namespace slipway::image {
namespace {

// Opens a directory or an archive. Opening is deferred, so that one try block covers opening and reading.
using OpenFiles = std::function<LayoutFilesPtr()>;

ImageNames names_of_entry(const Descriptor& entry) {
  ImageNames names;
  for (const char* key : {kTagAnnotation, kNameAnnotation}) {
    if (entry.annotations.contains(key)) names.push_back(entry.annotations.at(key));
  }
  return names;
}

std::vector<Descriptor> select_entries(const std::vector<Descriptor>& entries, const std::string& selector) {
  std::vector<ImageNames> names;
  for (const Descriptor& entry : entries) names.push_back(names_of_entry(entry));

  std::vector<Descriptor> selected;
  for (const size_t position : select_images(names, selector)) selected.push_back(entries[position]);
  return selected;
}

// An image with several names has one entry for each name.
bool refer_to_single_digest(const std::vector<Descriptor>& entries) {
  if (entries.empty()) return false;
  const Digest& first_digest = entries.front().digest;
  return std::ranges::all_of(entries, [&](const Descriptor& entry) { return entry.digest == first_digest; });
}

// The blob need not be listed in index.json. It may, for example, be an entry of a nested index.
Descriptor describe_by_digest(const LayoutFilesPtr& files, const Digest& digest) {
  const std::optional<uint64_t> size = files->size_of(blob_path(digest));
  if (!size) throw Error(Fault::Input, "the layout or archive has no image with the digest " + digest.str());
  return {.digest = digest, .size = *size};
}

// `entries` are the entries of index.json.
std::vector<Descriptor> entries_for_selector(const LayoutFilesPtr& files, std::vector<Descriptor> entries,
                                             const std::string& selector) {
  if (const std::optional<Digest> digest = Digest::try_parse(selector))
    return {describe_by_digest(files, *digest)};

  // Artifacts, such as signatures, are ignored unless the layout has nothing else. Loading an artifact then
  // fails with an error that tells the user what the layout holds.
  if (std::ranges::any_of(entries, is_image_entry)) std::erase_if(entries, std::not_fn(is_image_entry));

  const bool needs_selection = !selector.empty() || !refer_to_single_digest(entries);
  if (needs_selection) return select_entries(entries, selector);
  return entries;
}

Image open_oci_layout(const LayoutFilesPtr& files, const std::vector<Descriptor>& entries,
                      const Platform& platform) {
  // If several different entries remain, the platform decides among them.
  const auto blobs = std::make_shared<LayoutBlobs>(files);
  Image image;
  if (refer_to_single_digest(entries)) {
    image = load_image(blobs, entries.front(), platform);
  } else {
    image = load_best_image(blobs, entries, platform);
  }
  image.manifest.annotations = entries.front().annotations;
  return image;
}

// The selected entries of index.json. Returns nullopt if manifest.json must be read instead.
// Recent versions of `docker save` write both files. The index is then preferred, unless it is empty.
std::optional<std::vector<Descriptor>> selected_entries(const LayoutFilesPtr& files,
                                                        const std::string& selector) {
  const bool has_docker_save_file = files->contains(kDockerSaveFile);
  if (files->contains(kLayoutIndexFile)) {
    std::vector<Descriptor> entries = Document::parse(files->read_json_text(kLayoutIndexFile)).parts;
    if (!entries.empty() || !has_docker_save_file)
      return entries_for_selector(files, std::move(entries), selector);
  }
  if (has_docker_save_file) return std::nullopt;

  throw Error(Fault::Input, "the layout or archive has neither index.json nor manifest.json")
      .remedy("give an OCI layout, or the output of docker save");
}

// `display_name` identifies the directory or archive in error messages.
Image open_image_files(const std::string& display_name, const OpenFiles& open_files,
                       const std::string& selector, const Platform& platform) {
  try {
    const LayoutFilesPtr files = open_files();
    const std::optional<std::vector<Descriptor>> entries = selected_entries(files, selector);
    if (!entries) return open_docker_save(files, selector);
    return open_oci_layout(files, *entries, platform);
  } catch (Error& error) {
    error.prefix("cannot read the image " + display_name);
    throw;
  }
}

std::vector<Image> open_all_images(const LayoutFilesPtr& files, const std::string& selector) {
  std::optional<std::vector<Descriptor>> entries = selected_entries(files, selector);
  if (!entries) return {open_docker_save(files, selector)};
  if (refer_to_single_digest(*entries)) entries->resize(1);

  std::vector<Image> images;
  for (Descriptor& entry : *entries) {
    entry.annotations.clear();  // these name the image only within this layout
    const std::vector<Image> of_entry = load_manifests(std::make_shared<LayoutBlobs>(files), entry);
    images.insert(images.end(), of_entry.begin(), of_entry.end());
  }
  return images;
}

// Tells a layout from other data, such as a root file system. Malformed input is simply not a layout.
bool holds_images(const OpenFiles& open_files) {
  try {
    const LayoutFilesPtr files = open_files();
    if (files->contains(kLayoutIndexFile) && files->contains(kLayoutMarkerFile)) return true;

    // A root file system may have an unrelated manifest.json, so the file must name a config that exists.
    const std::vector<DockerSaveEntry> entries =
        parse_docker_save_json(files->read_json_text(kDockerSaveFile));
    return !entries.empty() && files->contains(entries.front().config_path);
  } catch (const Error& error) {
    if (error.fault() != Fault::Input) throw;
    return false;
  }
}

void require_layout_directory(const fs::path& directory) {
  std::error_code ignored;
  if (fs::is_directory(directory, ignored)) return;

  const char* remedy = "check the path";
  if (fs::exists(directory, ignored)) remedy = "name an archive as oci-archive:FILE";
  throw Error(Fault::Input, "there is no such directory").remedy(remedy);
}

}  // namespace

Location Location::parse(std::string_view text) {
  // In PATH:TAG@DIGEST, the digest wins and the tag is dropped.
  const size_t at_sign = text.rfind("@sha256:");
  if (at_sign != std::string_view::npos) {
    return {.path = parse(text.substr(0, at_sign)).path,
            .selector = Digest::parse(text.substr(at_sign + 1)).str()};
  }

  // Try the whole text as the path, and then the text before each colon, from right to left.
  size_t path_length = text.size();
  while (path_length != std::string_view::npos && path_length > 0) {
    const std::string_view candidate = text.substr(0, path_length);
    std::error_code ignored;
    if (fs::exists(candidate, ignored)) {
      std::string_view suffix = text.substr(path_length);
      consume_prefix(suffix, ":");
      return {.path = candidate, .selector = std::string(suffix)};
    }
    path_length = text.rfind(':', path_length - 1);
  }

  // No candidate exists. The caller reports the missing path when it opens the image.
  const auto [missing_path, tag] = cut(text, ':');
  return {.path = missing_path, .selector = tag.value_or("")};
}

bool is_layout(const fs::path& directory) {
  return holds_images([&] { return files_in_directory(directory); });
}

Image open_layout(const fs::path& directory, const std::string& selector, const Platform& platform) {
  const auto open_files = [&] {
    require_layout_directory(directory);
    return files_in_directory(directory);
  };
  return open_image_files(directory.string(), open_files, selector, platform);
}

bool is_image_archive(const Fd& file) {
  return holds_images([&] { return files_in_archive(Fd::duplicate(file.get(), file.name())); });
}

Image open_archive(Fd file, const std::string& selector, const Platform& platform) {
  const std::string file_name = file.name();
  const auto open_files = [&] { return files_in_archive(std::move(file)); };
  return open_image_files(file_name, open_files, selector, platform);
}

std::vector<Image> open_all_in_layout(const fs::path& directory, const std::string& selector) {
  require_layout_directory(directory);
  return open_all_images(files_in_directory(directory), selector);
}

std::vector<Image> open_all_in_archive(Fd file, const std::string& selector) {
  return open_all_images(files_in_archive(std::move(file)), selector);
}

}  // namespace slipway::image

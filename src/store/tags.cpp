// Keeps the names (tags) of local images, as one small text file for each name.
//
// An image's name may be too long for a file name, so a tag's file is named by the SHA-256 of the name.
// The file has one value on each line:
//
//   slipway-tag 1
//   the image's name
//   the manifest's media type, digest and size   (three lines)
//   the OCI index's media type, digest and size  (three lines, optional)

#include "store/tags.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <string>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "store/open_if_exists.hpp"

namespace slipway::store {
namespace {

constexpr std::string_view kTagFormatPrefix = "slipway-tag ";
constexpr std::string_view kTagFormat = "slipway-tag 1";
constexpr size_t kLargestTagFile = kMiB;

// Positions in a tag's file, counted in lines from 0.
constexpr size_t kNameLine = 1;
constexpr size_t kManifestLine = 2;
constexpr size_t kLinesPerDescriptor = 3;
constexpr size_t kIndexLine = kManifestLine + kLinesPerDescriptor;

// Returns nullopt if the file does not exist.
std::optional<std::string> read_tag_file(const fs::path& path) {
  std::optional<Fd> file = open_if_exists(path);
  if (!file) return std::nullopt;
  return FileReader(std::move(*file)).read_all(kLargestTagFile, path.string());
}

std::string format_descriptor(const image::Descriptor& blob) {
  return fmt::format("{}\n{}\n{}\n", printable(blob.media_type), blob.digest.str(), blob.size);
}

std::optional<image::Descriptor> parse_descriptor(const std::vector<std::string>& lines, size_t first_line) {
  if (lines.size() < first_line + kLinesPerDescriptor) return std::nullopt;
  const std::string& media_type = lines[first_line];
  const std::optional<Digest> digest = Digest::try_parse(lines[first_line + 1]);
  const std::optional<uint64_t> size = parse_number<uint64_t>(lines[first_line + 2]);
  if (!digest || !size) return std::nullopt;
  return image::Descriptor{.media_type = media_type, .digest = *digest, .size = *size};
}

std::optional<Tag> parse_tag_file(const std::string& text) {
  // A file that was cut within a size would otherwise give a smaller size.
  if (!text.ends_with('\n')) return std::nullopt;
  const std::vector<std::string> lines = split(text, '\n');
  if (lines.size() <= kNameLine || lines.front() != kTagFormat) return std::nullopt;

  const std::optional<image::Reference> name = image::Reference::try_parse(lines[kNameLine]);
  const std::optional<image::Descriptor> manifest = parse_descriptor(lines, kManifestLine);
  if (!name || !manifest) return std::nullopt;
  return Tag{.name = *name, .manifest = *manifest, .index = parse_descriptor(lines, kIndexLine)};
}

bool is_tag_of_newer_format(const std::string& text) {
  const size_t end_of_line = text.find('\n');
  if (end_of_line == std::string::npos) return false;
  return text.starts_with(kTagFormatPrefix) && text.substr(0, end_of_line) != kTagFormat;
}

bool is_damaged_tag_file(const fs::path& path) {
  const std::optional<std::string> text = read_tag_file(path);
  return text && !parse_tag_file(*text) && !is_tag_of_newer_format(*text);
}

std::optional<Tag> load_tag(const fs::path& path) {
  const std::optional<std::string> text = read_tag_file(path);
  if (!text) return std::nullopt;
  if (std::optional<Tag> tag = parse_tag_file(*text)) return tag;

  if (is_tag_of_newer_format(*text)) {
    throw Error(Fault::Host, "the image name in " + path.string() + " is from a newer Slipway")
        .kind(ErrorKind::NewerFormat)
        .remedy("use a newer Slipway, or delete that file");
  }
  throw Error(Fault::Host, "the image name in " + path.string() + " is damaged")
      .kind(ErrorKind::DamagedData)
      .remedy("build, pull or import the image again; slipway gc --verify removes damaged names");
}

std::vector<fs::path> list_tag_files(const fs::path& directory) {
  std::vector<fs::path> files;
  for (const std::string& name : list_directory(Fd::open(directory, O_RDONLY | O_DIRECTORY))) {
    // The directory may also have the temporary files of writers.
    if (Digest::try_parse("sha256:" + name)) files.push_back(directory / name);
  }
  return files;
}

}  // namespace

TagStore::TagStore(fs::path directory) : directory_(std::move(directory)) {
  create_private_directory(directory_);
}

fs::path TagStore::path_of(const image::Reference& name) const {
  return directory_ / Digest::of(name.str()).hex();
}

std::optional<Tag> TagStore::find(const image::Reference& name) const { return load_tag(path_of(name)); }

std::optional<image::Descriptor> TagStore::get(const image::Reference& name) const {
  const std::optional<Tag> tag = find(name);
  if (!tag) return std::nullopt;
  return tag->manifest;
}

std::vector<Tag> TagStore::list() const {
  std::vector<Tag> tags;
  for (const fs::path& file : list_tag_files(directory_)) {
    try {
      if (std::optional<Tag> tag = load_tag(file)) tags.push_back(std::move(*tag));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::DamagedData) throw;
    }
  }

  std::ranges::sort(tags, {}, [](const Tag& tag) { return tag.name.familiar(); });
  return tags;
}

void TagStore::set(const image::Reference& name, const image::Descriptor& manifest,
                   const std::optional<image::Descriptor>& index) {
  std::string text = fmt::format("{}\n{}\n", kTagFormat, name.str());
  text += format_descriptor(manifest);
  if (index) text += format_descriptor(*index);

  const fs::path path = path_of(name);
  if (read_tag_file(path) != text) write_file_atomically(path, text);
}

std::vector<fs::path> TagStore::remove_damaged() {
  std::vector<fs::path> removed;
  for (const fs::path& file : list_tag_files(directory_)) {
    if (is_damaged_tag_file(file) && fs::remove(file)) removed.push_back(file);
  }
  return removed;
}

bool TagStore::remove(const image::Reference& name) {
  const fs::path path = path_of(name);
  if (::unlink(path.c_str()) == 0) return true;
  if (errno == ENOENT) return false;
  throw os_error("remove " + path.string());
}

}  // namespace slipway::store

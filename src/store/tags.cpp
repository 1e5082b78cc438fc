#include "store/tags.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

// A name's file is called by the hash of the name, which may be too long for a file. It has five lines: the
// format, the name, and the manifest's media type, digest and size. Three more may say the same of an index.

namespace slipway::store {
namespace {

constexpr std::string_view kTagFormat = "slipway-tag 1";

// Unset if the file is absent, which another process may bring about at any time.
std::optional<std::string> read_if_present(const fs::path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0 && errno == ENOENT) return std::nullopt;
  if (descriptor < 0) throw os_error("open " + path.string());
  return FileReader(Fd(descriptor, path.string())).read_all(kMiB, path.string());
}

std::optional<image::Descriptor> descriptor_at(const std::vector<std::string>& lines, size_t first) {
  if (lines.size() < first + 3) return std::nullopt;
  const auto digest = Digest::try_parse(lines[first + 1]);
  const auto size = parse_number<uint64_t>(lines[first + 2]);
  if (!digest || !size) return std::nullopt;
  return image::Descriptor{.media_type = lines[first], .digest = *digest, .size = *size};
}

std::string descriptor_lines(const image::Descriptor& blob) {
  return fmt::format("{}\n{}\n{}\n", printable(blob.media_type), blob.digest.str(), blob.size);
}

std::optional<Tag> read_tag(const fs::path& path) {
  const std::optional<std::string> text = read_if_present(path);
  if (!text) return std::nullopt;
  if (const std::vector<std::string> lines = split(*text, '\n');
      lines.size() >= 5 && lines[0] == kTagFormat) {
    const auto name = image::Reference::try_parse(lines[1]);
    const auto manifest = descriptor_at(lines, 2);
    if (name && manifest) return Tag{*name, *manifest, descriptor_at(lines, 5)};
  }
  throw Error(Fault::Host, "the image name in " + path.string() + " is damaged, or from a newer Slipway")
      .remedy("delete that file");
}

}  // namespace

TagStore::TagStore(fs::path directory) : directory_(std::move(directory)) {
  create_private_directory(directory_);
}

fs::path TagStore::path_of(const image::Reference& name) const {
  return directory_ / Digest::of(name.str()).hex();
}

std::optional<image::Descriptor> TagStore::get(const image::Reference& name) const {
  const std::optional<Tag> tag = find(name);
  if (!tag) return std::nullopt;
  return tag->manifest;
}

std::optional<Tag> TagStore::find(const image::Reference& name) const { return read_tag(path_of(name)); }

void TagStore::set(const image::Reference& name, const image::Descriptor& manifest,
                   const std::optional<image::Descriptor>& index) {
  const std::string text = fmt::format("{}\n{}\n{}{}", kTagFormat, name.str(), descriptor_lines(manifest),
                                       index ? descriptor_lines(*index) : "");
  if (read_if_present(path_of(name)) != text) write_file_atomically(path_of(name), text);
}

bool TagStore::remove(const image::Reference& name) {
  if (::unlink(path_of(name).c_str()) == 0) return true;
  if (errno == ENOENT) return false;
  throw os_error("remove " + path_of(name).string());
}

std::vector<Tag> TagStore::list() const {
  std::vector<Tag> tags;
  for (const std::string& file : list_directory(Fd::open(directory_, O_RDONLY | O_DIRECTORY))) {
    if (!Digest::try_parse("sha256:" + file)) continue;
    if (std::optional<Tag> tag = read_tag(directory_ / file)) tags.push_back(std::move(*tag));
  }
  std::ranges::sort(tags, {}, [](const Tag& tag) { return tag.name.familiar(); });
  return tags;
}

}  // namespace slipway::store

#include "store/tags.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

// A name's file is called by the hash of the name, which may be too long for a file. It has five lines: the
// format, the name, and the manifest's media type, digest and size.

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

std::optional<Tag> read_tag(const fs::path& path) {
  const std::optional<std::string> text = read_if_present(path);
  if (!text) return std::nullopt;
  if (const std::vector<std::string> lines = split(*text, '\n');
      lines.size() >= 5 && lines[0] == kTagFormat) {
    const auto name = image::Reference::try_parse(lines[1]);
    const auto digest = Digest::try_parse(lines[3]);
    const auto size = parse_number<uint64_t>(lines[4]);
    if (name && digest && size) return Tag{*name, {.media_type = lines[2], .digest = *digest, .size = *size}};
  }
  throw Error(Fault::Host, "the image name in " + path.string() + " is damaged, or from a newer Slipway")
      .remedy("delete that file");
}

}  // namespace

Tags::Tags(fs::path folder) : folder_(std::move(folder)) { create_private_folder(folder_); }

fs::path Tags::path_of(const image::Reference& name) const { return folder_ / Digest::of(name.str()).hex(); }

std::optional<image::Descriptor> Tags::get(const image::Reference& name) const {
  const std::optional<Tag> tag = read_tag(path_of(name));
  if (!tag) return std::nullopt;
  return tag->manifest;
}

void Tags::set(const image::Reference& name, const image::Descriptor& manifest) {
  const std::string text = fmt::format("{}\n{}\n{}\n{}\n{}\n", kTagFormat, name.str(),
                                       printable(manifest.media_type), manifest.digest.str(), manifest.size);
  if (read_if_present(path_of(name)) != text) write_file_atomically(path_of(name), text);
}

bool Tags::remove(const image::Reference& name) {
  if (::unlink(path_of(name).c_str()) == 0) return true;
  if (errno == ENOENT) return false;
  throw os_error("remove " + path_of(name).string());
}

std::vector<Tag> Tags::list() const {
  std::vector<Tag> tags;
  for (const std::string& file : list_folder(Fd::open(folder_, O_RDONLY | O_DIRECTORY))) {
    if (!Digest::try_parse("sha256:" + file)) continue;
    if (std::optional<Tag> tag = read_tag(folder_ / file)) tags.push_back(std::move(*tag));
  }
  std::ranges::sort(tags, {}, [](const Tag& tag) { return tag.name.familiar(); });
  return tags;
}

}  // namespace slipway::store

#include "image/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "image/documents.hpp"
#include "image/layout_files.hpp"
#include "image/manifest.hpp"
#include "image/reference.hpp"

namespace slipway::image {
namespace {

using Files = std::shared_ptr<LayoutFiles>;

class LayoutBlobs final : public BlobSource {
 public:
  explicit LayoutBlobs(Files files, std::map<Digest, std::string> paths = {})
      : files_(std::move(files)), paths_(std::move(paths)) {}

  std::unique_ptr<Reader> open(const Descriptor& blob) override {
    const auto found = paths_.find(blob.digest);
    return files_->open(found == paths_.end() ? blob_path(blob.digest) : found->second);
  }

 private:
  Files files_;
  std::map<Digest, std::string> paths_;  // of blobs that are not where a layout has them
};

std::string read_text(const Files& files, const std::string& path) {
  return files->open(path)->read_all(kLargestDocument, path);
}

std::vector<std::string> names_of(const Descriptor& entry) {
  std::vector<std::string> names;
  for (const char* key : {kTagAnnotation, kNameAnnotation}) {
    if (entry.annotations.contains(key)) names.push_back(entry.annotations.at(key));
  }
  return names;
}

bool is_named(const std::vector<std::string>& names, const std::string& selector) {
  const std::optional<Reference> wanted = Reference::try_parse(selector);
  return std::ranges::any_of(names, [&](const std::string& name) {
    const std::optional<Reference> full =
        name.find(':') == std::string::npos ? std::nullopt : Reference::try_parse(name);
    return name == selector || (full && (full == wanted || full->tag() == selector));
  });
}

// The entries that `selector` means. Without one, several are returned only if they have the same names.
template <class Entry, class Names>
std::vector<Entry> select(const std::vector<Entry>& entries, const std::string& selector,
                          const Names& names) {
  if (entries.empty()) throw Error(Fault::Input, "it holds no image");
  const auto like_first = [&](const Entry& entry) { return names(entry) == names(entries[0]); };
  if (selector.empty() && std::ranges::all_of(entries, like_first)) return entries;
  std::vector<Entry> chosen;
  std::set<std::string> known;
  for (const Entry& entry : entries) {
    if (is_named(names(entry), selector.empty() ? "latest" : selector)) chosen.push_back(entry);
    for (const std::string& name : names(entry)) known.insert(quote(name));
  }
  if (!chosen.empty()) return chosen;
  const std::string list = join({known.begin(), known.end()}, ", ");
  throw Error(Fault::Input,
              selector.empty() ? "it holds several images" : "it has no image named " + quote(selector))
      .remedy(known.empty() ? "its image has no name: give the path alone"
                            : "after the path, write a colon and one of " + list);
}

Image open_index(const Files& files, std::vector<Descriptor> entries, const std::string& selector,
                 const Platform& platform) {
  const auto blobs = std::make_shared<LayoutBlobs>(files);
  if (const std::optional<Digest> digest = Digest::try_parse(selector)) {
    const std::optional<uint64_t> size = files->size_of(blob_path(*digest));
    if (!size) throw Error(Fault::Input, "it has no image with the digest " + selector);
    return load_image(blobs, {.digest = *digest, .size = *size}, platform);
  }
  // With nothing else there, reading an artifact tells what it is.
  if (std::ranges::any_of(entries, is_image_entry)) std::erase_if(entries, std::not_fn(is_image_entry));
  const auto is_one_image = [&] {
    return !entries.empty() &&
           std::ranges::all_of(entries, [&](const auto& entry) { return entry.digest == entries[0].digest; });
  };
  if (!selector.empty() || !is_one_image()) entries = select(entries, selector, names_of);
  Image image =
      is_one_image() ? load_image(blobs, entries[0], platform) : load_best_image(blobs, entries, platform);
  image.manifest.annotations = entries[0].annotations;
  return image;
}

// `docker save` gives a layer's path, but not its digest, size or type.
Descriptor describe_saved_layer(const Files& files, const std::string& path, const Digest& diff_id) {
  std::array<char, 4> start{};
  const Compression compression = detect_compression({start.data(), files->open(path)->fill(start)});
  Descriptor layer{.media_type = layer_media_type(MediaTypes::Oci, compression),
                   .digest = diff_id,
                   .size = files->size_of(path).value_or(0)};
  if (compression == Compression::None) return layer;
  const std::unique_ptr<Reader> data = files->open(path);
  layer.digest = HashingReader(*data).finish();
  return layer;
}

Image open_saved(const Files& files, const std::string& selector) {
  const std::vector<SavedImage> chosen =
      select(SavedImage::parse_all(read_text(files, "manifest.json")), selector,
             [](const SavedImage& entry) { return entry.names; });
  if (chosen.size() > 1) {
    throw Error(Fault::Input, "it holds several images").remedy("after the path, write a colon and NAME:TAG");
  }
  const SavedImage& saved = chosen[0];
  std::string config_json = read_text(files, saved.config);
  const std::vector<Digest> diff_ids = Config::parse(config_json).diff_ids;
  if (diff_ids.size() != saved.layers.size()) {
    throw Error(Fault::Input, "manifest.json and the image's config differ in their number of layers");
  }
  std::vector<Descriptor> layers;
  std::map<Digest, std::string> paths{{Digest::of(config_json), saved.config}};
  for (size_t i = 0; i < diff_ids.size(); ++i) {
    layers.push_back(describe_saved_layer(files, saved.layers[i], diff_ids[i]));
    paths[layers.back().digest] = saved.layers[i];
  }
  Image image = make_image(std::move(config_json), std::move(layers), MediaTypes::Oci);
  image.blobs = std::make_shared<LayoutBlobs>(files, std::move(paths));
  const auto named = std::ranges::find_if(
      saved.names, [&](const std::string& name) { return selector.empty() || is_named({name}, selector); });
  if (named != saved.names.end()) image.manifest.annotations[kNameAnnotation] = *named;
  return image;
}

bool has_index(const Files& files) { return files->size_of("index.json") && files->size_of("oci-layout"); }

// A root file system may have a manifest.json of its own.
bool holds_images(const Files& files) {
  if (has_index(files)) return true;
  const std::vector<SavedImage> saved = SavedImage::parse_all(read_text(files, "manifest.json"));
  return !saved.empty() && files->size_of(saved[0].config);
}

template <class Open>
bool probe(const Open& open) {
  try {
    return holds_images(open());
  } catch (const Error& error) {
    if (error.fault() != Fault::Input) throw;
    return false;
  }
}

template <class Open>
Image open_image(const std::string& name, const Open& open, const std::string& selector,
                 const Platform& platform) {
  try {
    const Files files = open();
    const bool saved = files->size_of("manifest.json").has_value();
    if (files->size_of("index.json")) {
      std::vector<Descriptor> entries = Document::parse(read_text(files, "index.json")).parts;
      if (!entries.empty() || !saved) return open_index(files, std::move(entries), selector, platform);
    }
    if (saved) return open_saved(files, selector);
    throw Error(Fault::Input, "it has neither index.json nor manifest.json")
        .remedy("give an OCI layout, or what docker save writes");
  } catch (Error& error) {
    error.prefix("cannot read the image " + name);
    throw;
  }
}

}  // namespace

Location Location::parse(std::string_view text) {
  if (const size_t at = text.rfind("@sha256:"); at != std::string_view::npos) {
    return {parse(text.substr(0, at)).path, Digest::parse(text.substr(at + 1)).str()};
  }
  std::error_code ignored;
  for (size_t end = text.size(); end != std::string_view::npos && end > 0; end = text.rfind(':', end - 1)) {
    if (fs::exists(text.substr(0, end), ignored)) {
      return {text.substr(0, end), std::string(text.substr(std::min(end + 1, text.size())))};
    }
  }
  const Cut parts = cut(text, ':');
  return {parts.before, parts.after.value_or("")};
}

bool is_layout(const fs::path& directory) {
  return probe([&] { return directory_files(directory); });
}

Image open_layout(const fs::path& directory, const std::string& selector, const Platform& platform) {
  const auto open = [&] {
    std::error_code ignored;
    if (fs::is_directory(directory, ignored)) return directory_files(directory);
    throw Error(Fault::Input, "there is no such directory")
        .remedy(fs::exists(directory, ignored) ? "name an archive as oci-archive:FILE" : "check the path");
  };
  return open_image(directory.string(), open, selector, platform);
}

bool is_image_archive(const Fd& file) {
  return probe([&] { return archive_files(Fd::duplicate(file.get(), file.name())); });
}

Image open_archive(Fd file, const std::string& selector, const Platform& platform) {
  const std::string name = file.name();
  return open_image(
      name, [&] { return archive_files(std::move(file)); }, selector, platform);
}

}  // namespace slipway::image

#include "exporter/layout_writer.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/parallel.hpp"
#include "exporter/destination.hpp"
#include "image/documents.hpp"
#include "image/layout_files.hpp"
#include "image/tar_header.hpp"

namespace slipway::exporter {
namespace {

using image::Descriptor;

// What a layout holds of one image.
struct Layout {
  std::vector<Descriptor> blobs;             // once each
  std::vector<Descriptor> entries;           // of its index
  std::map<std::string, std::string> files;  // the others
};

std::vector<Descriptor> index_entries(OutputType type, const image::Image& image,
                                      const std::vector<image::Reference>& names) {
  Descriptor entry = image.manifest;
  entry.platform = image.config.platform;
  entry.annotations = {{image::kTagAnnotation, "latest"}};
  if (names.empty()) return {entry};
  std::vector<Descriptor> entries;
  std::set<std::string> tags;
  for (const image::Reference& name : names) {
    entry.annotations = {{image::kTagAnnotation, name.tag()}, {image::kNameAnnotation, name.str()}};
    // To OCI tools a tag that occurs twice is ambiguous. Docker goes by the full names.
    if (tags.insert(name.tag()).second || type == OutputType::Docker) entries.push_back(entry);
  }
  return entries;
}

Layout plan_layout(OutputType type, const image::Image& image, const std::vector<image::Reference>& names) {
  Layout layout{.blobs = {image.manifest, image.config_blob},
                .entries = index_entries(type, image, names),
                .files = {{"oci-layout", R"({"imageLayoutVersion":"1.0.0"})"}}};
  image::SavedImage saved{.config = image::blob_path(image.config_blob.digest)};
  std::set<Digest> seen;
  for (const Descriptor& layer : image.layers) {
    if (seen.insert(layer.digest).second) layout.blobs.push_back(layer);
    saved.layers.push_back(image::blob_path(layer.digest));
  }
  for (const image::Reference& name : names) saved.names.push_back(name.familiar());
  if (type == OutputType::Docker) layout.files["manifest.json"] = saved.to_json();
  return layout;
}

void add_member(Writer& out, const std::string& path, uint64_t size, Reader& data) {
  std::string header;
  image::append_tar_header(header, path, {.type = image::FileType::Regular, .mode = 0644, .size = size});
  out.write(header);
  if (copy(data, out) != size) throw Error(Fault::Host, path + " changed while it was exported");
  out.write(std::string(image::tar_padding(size), '\0'));
}

void write_archive(Writer& out, Layout layout, image::BlobSource& source) {
  layout.files["index.json"] = image::updated_index("", layout.entries);
  for (const auto& [path, text] : layout.files) {
    StringReader data(text);
    add_member(out, path, text.size(), data);
  }
  std::string directories;
  for (const char* path : {"blobs", "blobs/sha256"}) image::append_tar_header(directories, path, {});
  out.write(directories);
  for (const Descriptor& blob : layout.blobs) {
    add_member(out, image::blob_path(blob.digest), blob.size, *source.open(blob));
  }
  out.write(std::string(image::kTarEndSize, '\0'));
}

// A copy keeps the time of the original, so that the next export can tell that it is untouched.
void place_file(const fs::path& original, const fs::path& path) {
  const Fd from = Fd::open(original, O_RDONLY);
  const struct stat wanted = from.status();
  if (struct stat present{}; ::lstat(path.c_str(), &present) == 0 && present.st_size == wanted.st_size &&
                             present.st_mtim.tv_sec == wanted.st_mtim.tv_sec &&
                             present.st_mtim.tv_nsec == wanted.st_mtim.tv_nsec) {
    return;
  }
  if (::link(original.c_str(), path.c_str()) == 0) return;
  if (errno == EEXIST) {
    const TempDir aside(path.parent_path().parent_path().parent_path());
    const fs::path link = aside.path() / "blob";
    if (::link(original.c_str(), link.c_str()) == 0 && ::rename(link.c_str(), path.c_str()) == 0) return;
  }
  AtomicFile to(path.parent_path(), Durability::Synced);
  clone_file(from, to.fd());
  const std::array<timespec, 2> times{wanted.st_atim, wanted.st_mtim};
  ::futimens(to.fd().get(), times.data());
  to.commit(path);
}

void place_blob(image::BlobSource& source, const Descriptor& blob, const fs::path& path) {
  if (const std::optional<fs::path> original = source.trusted_file(blob)) return place_file(*original, path);
  AtomicFile file(path.parent_path(), Durability::Synced);
  copy(*image::open_verified(source, blob), file);
  file.commit(path);
}

std::string read_if_present(const fs::path& path) { return fs::exists(path) ? read_file(path) : ""; }

void update_file(const fs::path& path, const std::string& text) {
  if (read_if_present(path) != text) write_file_atomically(path, text);
}

void write_directory(const fs::path& directory, const Layout& layout, image::BlobSource& source) {
  fs::create_directories(directory / "blobs/sha256");
  parallel_for(layout.blobs.size(), [&](size_t i) {
    place_blob(source, layout.blobs[i], directory / image::blob_path(layout.blobs[i].digest));
  });
  Fd::open(directory / "blobs/sha256", O_RDONLY | O_DIRECTORY).sync();
  // Two builds may add their images at once. Where the file system has no locks, the later one wins.
  const Fd lock = Fd::open(directory, O_RDONLY | O_DIRECTORY);
  ::flock(lock.get(), LOCK_EX);
  for (const auto& [path, text] : layout.files) update_file(directory / path, text);
  update_file(directory / "index.json",
              image::updated_index(read_if_present(directory / "index.json"), layout.entries));
}

}  // namespace

void write_layout(const Output& output, const image::Image& image,
                  const std::vector<image::Reference>& names) {
  const Layout layout = plan_layout(output.type, image, names);
  if (!output.archive) return write_directory(output.dest, layout, *image.blobs);
  write_archive_to(output.dest, [&](Writer& out) { write_archive(out, layout, *image.blobs); });
}

}  // namespace slipway::exporter

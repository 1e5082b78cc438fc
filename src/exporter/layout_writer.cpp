// Writes an image as an OCI layout, either into a tar archive or into a directory that may already hold other
// images. For type=docker, the layout also gets the manifest.json that `docker load` reads.

#include "exporter/layout_writer.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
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

// Everything that one image contributes to a layout.
struct LayoutContents {
  // The index, the manifests, the configs and the layers, without duplicates.
  std::vector<Descriptor> blobs;
  std::vector<Descriptor> index_entries;
  // The text of the top-level files other than index.json, by file name.
  std::map<std::string, std::string> metadata_files;
};

// Returns an index entry for each name. An image without a name is tagged "latest".
std::vector<Descriptor> make_index_entries(OutputType type, Descriptor entry,
                                           const std::vector<image::Reference>& names) {
  if (names.empty()) {
    entry.annotations[image::kTagAnnotation] = "latest";
    return {entry};
  }

  std::vector<Descriptor> entries;
  std::set<std::string> used_tags;
  for (const image::Reference& name : names) {
    // OCI tools select an entry by its tag alone, so a repeated tag would be ambiguous.
    // Docker selects by the full name, and needs an entry for every name.
    if (type != OutputType::Docker && used_tags.contains(name.tag())) continue;
    used_tags.insert(name.tag());

    entry.annotations[image::kTagAnnotation] = name.tag();
    entry.annotations[image::kNameAnnotation] = name.str();
    entries.push_back(entry);
  }
  return entries;
}

std::vector<Descriptor> distinct_blobs(const std::vector<image::Image>& images) {
  std::vector<Descriptor> blobs;
  std::set<Digest> digests;
  const auto add = [&](const Descriptor& blob) {
    if (digests.insert(blob.digest).second) blobs.push_back(blob);
  };
  for (const image::Image& image : images) {
    add(image.manifest);
    add(image.config_blob);
    for (const Descriptor& layer : image.layers) add(layer);
  }
  return blobs;
}

std::string make_docker_save_file(const image::Image& image, const std::vector<image::Reference>& names) {
  image::DockerSaveEntry entry{.config_path = image::blob_path(image.config_blob.digest)};
  for (const Descriptor& layer : image.layers) entry.layer_paths.push_back(image::blob_path(layer.digest));
  for (const image::Reference& name : names) entry.repo_tags.push_back(name.familiar());
  return image::docker_save_json(entry);
}

LayoutContents plan_layout(OutputType type, const image::Image& image,
                           const std::optional<image::Index>& index,
                           const std::vector<image::Reference>& names) {
  LayoutContents layout;
  if (index) {
    layout.blobs = distinct_blobs(index->manifests);
    layout.blobs.push_back(index->descriptor);
    layout.index_entries = make_index_entries(type, index->descriptor, names);
  } else {
    Descriptor entry = image.manifest;
    entry.platform = image.config.platform;
    entry.annotations.clear();
    layout.blobs = distinct_blobs({image});
    layout.index_entries = make_index_entries(type, entry, names);
  }

  layout.metadata_files[image::kLayoutMarkerFile] = R"({"imageLayoutVersion":"1.0.0"})";
  if (type == OutputType::Docker) {
    layout.metadata_files[image::kDockerSaveFile] = make_docker_save_file(image, names);
  }
  return layout;
}

// Every member has the same owner, mode and mtime, so equal images give identical archives.
void write_tar_member(Writer& out, const std::string& path, uint64_t size, Reader& data) {
  std::string header;
  image::append_tar_header(header, path, {.type = image::FileType::Regular, .mode = 0644, .size = size});
  out.write(header);

  const uint64_t copied_size = copy(data, out);
  if (copied_size != size) throw Error(Fault::Host, path + " changed while it was exported");
  out.write(std::string(image::tar_padding(size), '\0'));
}

void write_layout_archive(Writer& out, const LayoutContents& layout, image::BlobSource& source) {
  std::map<std::string, std::string> top_level_files = layout.metadata_files;
  top_level_files[image::kLayoutIndexFile] = image::add_index_entries("", layout.index_entries);
  for (const auto& [path, text] : top_level_files) {
    StringReader data(text);
    write_tar_member(out, path, text.size(), data);
  }

  std::string directory_headers;
  for (const char* path : {"blobs", image::kLayoutBlobDirectory}) {
    image::append_tar_header(directory_headers, path, {.type = image::FileType::Directory});
  }
  out.write(directory_headers);

  for (const Descriptor& blob : layout.blobs) {
    const std::unique_ptr<Reader> data = source.open(blob);
    write_tar_member(out, image::blob_path(blob.digest), blob.size, *data);
  }
  out.write(std::string(image::kTarEndMarkerSize, '\0'));
}

// Whether an earlier export put the blob at `path`, and nobody has modified the file since.
// Hard links and copies both have the size and the mtime of the original.
bool is_already_exported(const fs::path& path, const struct stat& original) {
  struct stat existing {};
  if (::lstat(path.c_str(), &existing) != 0) return false;
  return existing.st_size == original.st_size && existing.st_mtim.tv_sec == original.st_mtim.tv_sec &&
         existing.st_mtim.tv_nsec == original.st_mtim.tv_nsec;
}

// Returns false if no hard link can be made, for example because the paths are on different file systems.
bool try_hard_link(const fs::path& original, const fs::path& path, const fs::path& layout_directory) {
  if (::link(original.c_str(), path.c_str()) == 0) return true;
  if (errno != EEXIST) return false;

  // link() cannot replace a file, so the link is made under a temporary name and then renamed.
  const TempDir temporary_directory(layout_directory);
  const fs::path temporary_link = temporary_directory.path() / "blob";
  if (::link(original.c_str(), temporary_link.c_str()) != 0) return false;
  return ::rename(temporary_link.c_str(), path.c_str()) == 0;
}

void link_or_copy_file(const fs::path& original, const fs::path& path, const fs::path& layout_directory) {
  const Fd original_file = Fd::open(original, O_RDONLY);
  const struct stat original_status = original_file.status();
  if (is_already_exported(path, original_status)) return;
  if (try_hard_link(original, path, layout_directory)) return;

  // The copy gets the original's times, so that is_already_exported() recognises the copy next time.
  AtomicFile new_file(path.parent_path(), Durability::Synced);
  clone_file(original_file, new_file.fd());
  const std::array<timespec, 2> times{original_status.st_atim, original_status.st_mtim};
  ::futimens(new_file.fd().get(), times.data());
  new_file.commit(path);
}

void write_blob_file(const fs::path& layout_directory, const Descriptor& blob, image::BlobSource& source) {
  const fs::path path = layout_directory / image::blob_path(blob.digest);
  if (const std::optional<fs::path> original = source.trusted_file(blob)) {
    link_or_copy_file(*original, path, layout_directory);
    return;
  }

  AtomicFile file(path.parent_path(), Durability::Synced);
  copy(*image::open_verified(source, blob), file);
  file.commit(path);
}

std::string read_file_or_empty(const fs::path& path) {
  if (!fs::exists(path)) return "";
  return read_file(path);
}

void write_file_if_changed(const fs::path& path, const std::string& text) {
  if (read_file_or_empty(path) != text) write_file_atomically(path, text);
}

// The blobs are written and synced before the index, so the index never refers to a missing blob.
void write_layout_directory(const fs::path& directory, const LayoutContents& layout,
                            image::BlobSource& source) {
  const fs::path blob_directory = directory / image::kLayoutBlobDirectory;
  fs::create_directories(blob_directory);
  parallel_for(layout.blobs.size(), [&](size_t i) { write_blob_file(directory, layout.blobs[i], source); });
  Fd::open(blob_directory, O_RDONLY | O_DIRECTORY).sync();

  // Two builds may add their images at the same time, so the index is read and rewritten under a lock.
  // On a file system without locks, flock() fails, and the later build's index wins.
  const Fd lock = Fd::open(directory, O_RDONLY | O_DIRECTORY);
  ::flock(lock.get(), LOCK_EX);
  for (const auto& [name, text] : layout.metadata_files) write_file_if_changed(directory / name, text);

  const fs::path index_path = directory / image::kLayoutIndexFile;
  const std::string new_index =
      image::add_index_entries(read_file_or_empty(index_path), layout.index_entries);
  write_file_if_changed(index_path, new_index);
}

}  // namespace

void write_layout(const Output& output, const image::Image& image, const std::optional<image::Index>& index,
                  const std::vector<image::Reference>& names) {
  const LayoutContents layout = plan_layout(output.type, image, index, names);
  if (output.archive) {
    write_archive_to(output.dest, [&](Writer& out) { write_layout_archive(out, layout, *image.blobs); });
  } else {
    write_layout_directory(output.dest, layout, *image.blobs);
  }
}

}  // namespace slipway::exporter

// Reads and writes the files of a shared build cache in a directory.

#include "cache/directory_storage.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/files.hpp"
#include "base/shared_files.hpp"
#include "base/text.hpp"
#include "cache/directory_board.hpp"
#include "cache/directory_compiles.hpp"
#include "image/manifest.hpp"

namespace slipway::cache {
namespace {

void create_parents(const fs::path& path) {
  std::error_code failure;
  fs::create_directories(path.parent_path(), failure);
  if (failure) throw os_error("create " + path.parent_path().string(), failure.value());
}

void write_with_parents(const fs::path& path, std::string_view data) {
  create_parents(path);
  write_file_atomically(path, data);
}

// On NFS, makes this host see a file that another host has just added or replaced.
void refresh_name(const fs::path& path) {
  try {
    open_current_directory(path.parent_path());
  } catch (const Error&) {
    // A user may be allowed to open the file, though not to list its directory.
  }
}

// Returns nullopt for a missing file. Pruning may remove a file at any moment, even while the file is read.
std::optional<std::string> read_if_present(const fs::path& path) {
  refresh_name(path);
  try {
    if (!fs::exists(path)) return std::nullopt;
    return read_file(path, image::kMaxDocumentSize);
  } catch (const Error&) {
    if (fs::exists(path)) throw;
    return std::nullopt;
  }
}

}  // namespace

std::optional<std::string> DirectoryStorage::find_manifest(const Digest& name) {
  const fs::path entry = entry_path(name);
  const std::optional<std::string> line = read_if_present(entry);
  if (!line) return std::nullopt;

  const std::optional<Digest> digest = Digest::try_parse(trim(*line));
  if (!digest) throw Error(Fault::Input, entry.string() + " is damaged");

  std::optional<std::string> manifest = read_if_present(blob_path(*digest));
  if (!manifest && !fs::exists(entry)) return std::nullopt;  // the entry has just been pruned
  if (!manifest) throw Error(Fault::Input, entry.string() + " is damaged");
  if (Digest::of(*manifest) != *digest) {
    throw Error(Fault::Input, "the manifest " + digest->str() + " is damaged");
  }
  return manifest;
}

void DirectoryStorage::put_manifest(const Digest& name, const std::string& manifest) {
  const Digest digest = Digest::of(manifest);
  write_with_parents(blob_path(digest), manifest);
  write_with_parents(entry_path(name), digest.str() + "\n");
}

bool DirectoryStorage::put_blob(const image::Descriptor& blob, image::BlobSource& source) {
  const bool was_damaged = clear_damage_mark(blob.digest);
  if (!was_damaged && still_has(blob)) return true;

  const fs::path path = blob_path(blob.digest);
  create_parents(path);
  AtomicFile file(path.parent_path(), Durability::Synced);
  copy(*image::open_verified(source, blob), file);
  file.commit(path);
  return true;
}

std::unique_ptr<Reader> DirectoryStorage::open(const image::Descriptor& blob) {
  refresh_name(blob_path(blob.digest));
  return std::make_unique<FileReader>(blob_path(blob.digest));
}

// Checks only the size, and reads nothing.
bool DirectoryStorage::still_has(const image::Descriptor& blob) {
  refresh_name(blob_path(blob.digest));
  std::error_code ignored;
  return fs::file_size(blob_path(blob.digest), ignored) == blob.size;
}

bool DirectoryStorage::verify(const image::Descriptor& blob) {
  try {
    NullWriter nowhere;
    copy(*image::open_verified(*this, blob), nowhere);
    return true;
  } catch (const Error& error) {
    if (error.fault() == Fault::Interrupted) throw;
    return false;
  }
}

void DirectoryStorage::mark_damaged(const Digest& blob) {
  const std::lock_guard lock(mutex_);
  damaged_blobs_.insert(blob);
}

// Returns whether the blob was marked as damaged.
bool DirectoryStorage::clear_damage_mark(const Digest& blob) {
  const std::lock_guard lock(mutex_);
  return damaged_blobs_.erase(blob) > 0;
}

// A failure is ignored, because a user who may only read the cache must still be able to use the cache.
void DirectoryStorage::note_use(const Digest& name) {
  ::utimensat(AT_FDCWD, entry_path(name).c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
}

std::unique_ptr<CompileStorage> DirectoryStorage::open_compiles(store::Store& /*store*/,
                                                                DamageHandler on_damage) {
  return std::make_unique<DirectoryCompiles>(compiles(), std::move(on_damage));
}

std::unique_ptr<BulletinBoard> DirectoryStorage::open_board(const Digest& team) {
  return std::make_unique<DirectoryBoard>(boards_directory() / team.hex());
}

}  // namespace slipway::cache

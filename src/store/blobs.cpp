// Stores and verifies OCI blobs. An intact blob is "sealed": its file is read-only, and its
// modification time is exactly a midnight in UTC. Any other time shows that the blob must be hashed again.

#include "store/blobs.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <ctime>

#include "base/error.hpp"
#include "image/manifest.hpp"
#include "store/open_if_exists.hpp"

namespace slipway::store {
namespace {

constexpr mode_t kSealedMode = 0444;
// The seal is part of the store's format. Release 0.1.0 always took the midnight that began the year 2000.
constexpr time_t kSecondsBetweenSeals = 24 * 3600;
// A blob that is used gets a new seal at this age, so that a cleaner of old files spares the blob.
constexpr time_t kOldestSeal = 2 * kSecondsBetweenSeals;

// Returns false, with errno set, on failure.
bool seal(const Fd& file) {
  const time_t seconds = std::time(nullptr);
  const timespec access_time{.tv_sec = 0, .tv_nsec = UTIME_NOW};
  const timespec modification_time{.tv_sec = seconds - seconds % kSecondsBetweenSeals, .tv_nsec = 0};
  const std::array times{access_time, modification_time};
  return ::fchmod(file.get(), kSealedMode) == 0 && ::futimens(file.get(), times.data()) == 0;
}

bool is_sealed(const struct stat& status) {
  return status.st_mtim.tv_sec % kSecondsBetweenSeals == 0 && status.st_mtim.tv_nsec == 0;
}

// A failure costs nothing but the protection from cleaners.
void renew_old_seal(const fs::path& path, const struct stat& status) {
  if (!is_sealed(status) || std::time(nullptr) - status.st_mtim.tv_sec < kOldestSeal) return;
  seal(Fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC), path));
}

}  // namespace

BlobStore::BlobStore(const fs::path& directory, Lease& lease)
    : directory_(directory / "sha256"), lease_(lease) {
  create_private_directory(directory_);
}

bool BlobStore::has(const image::Descriptor& blob) {
  const std::optional<uint64_t> stored_size = size_of(blob.digest);
  if (!stored_size) return false;
  if (*stored_size == blob.size) return true;

  // Either the file or the descriptor is wrong. A wrong file is removed, so that it can be fetched again.
  verify(blob.digest);
  return false;
}

std::optional<uint64_t> BlobStore::size_of(const Digest& digest) {
  lease_.pin(RecordKind::Blob, digest.bytes());

  const fs::path path = path_of(digest);
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) {
    if (errno == ENOENT) return std::nullopt;
    throw os_error("examine " + path.string());
  }

  const bool is_intact = is_sealed(status) || verify(digest);
  if (!is_intact) return std::nullopt;
  renew_old_seal(path, status);
  return status.st_size;
}

Digest BlobStore::put(std::string_view data) {
  const Digest digest = Digest::of(data);
  if (has({.digest = digest, .size = data.size()})) return digest;

  BlobWriter writer(*this);
  writer.write(data);
  return writer.commit().digest;
}

void BlobStore::copy_from(image::BlobSource& source, const image::Descriptor& blob) {
  if (has(blob)) return;

  BulkFile file(directory_);
  copy(*image::open_verified(source, blob), file);
  seal_and_commit(file.finish(), blob);
}

std::unique_ptr<Reader> BlobStore::open(const image::Descriptor& blob) {
  if (!has(blob)) {
    throw Error(Fault::Host, "the store's blob " + blob.digest.str() + " is missing or was damaged")
        .kind(ErrorKind::DamagedData)
        .remedy("build or import the blob's image again");
  }
  return std::make_unique<FileReader>(path_of(blob.digest));
}

std::optional<fs::path> BlobStore::trusted_file(const image::Descriptor& blob) {
  if (!has(blob)) return std::nullopt;
  return path_of(blob.digest);
}

bool BlobStore::verify(const Digest& digest) {
  const fs::path path = path_of(digest);
  const std::optional<Fd> file = open_if_exists(path);
  if (!file) return false;
  const struct stat status = file->status();
  FileReader reader(Fd::duplicate(file->get(), file->name()));
  if (HashingReader(reader).finish() != digest) {
    ::unlink(path.c_str());
    return false;
  }

  // Sealing fails if another user has come to own the file. The blob is then hashed again at its next use.
  if (!is_sealed(status)) seal(*file);
  return true;
}

void BlobStore::seal_and_commit(AtomicFile& file, const image::Descriptor& blob) {
  if (has(blob)) return;
  if (!seal(file.fd())) throw os_error("set the mode and time of " + file.fd().name());
  file.commit(path_of(blob.digest));
}

BlobWriter::BlobWriter(BlobStore& blobs) : blobs_(blobs), file_(blobs.directory_) {}

void BlobWriter::write(std::string_view data) {
  hash_.update(data);
  file_.write(data);
  size_ += data.size();
}

image::Descriptor BlobWriter::commit() {
  image::Descriptor blob{.digest = hash_.finish(), .size = size_};
  blobs_.seal_and_commit(file_.finish(), blob);
  return blob;
}

}  // namespace slipway::store

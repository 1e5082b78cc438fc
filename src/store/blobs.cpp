#include "store/blobs.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "base/error.hpp"
#include "image/manifest.hpp"

namespace slipway::store {
namespace {

constexpr mode_t kSealedMode = 0444;
constexpr time_t kSealedTime = 946'684'800;  // the start of 2000; part of the store's format

bool seal(const Fd& file) {
  const std::array<timespec, 2> times{{{0, UTIME_OMIT}, {kSealedTime, 0}}};
  return ::fchmod(file.get(), kSealedMode) == 0 && ::futimens(file.get(), times.data()) == 0;
}

bool is_sealed(const struct stat& status) {
  return status.st_mtim.tv_sec == kSealedTime && status.st_mtim.tv_nsec == 0;
}

}  // namespace

BlobStore::BlobStore(const fs::path& directory, Lease& lease)
    : directory_(directory / "sha256"), lease_(lease) {
  create_private_directory(directory_);
}

bool BlobStore::verify(const Digest& digest) {
  const fs::path path = path_of(digest);
  const Fd file = Fd::open(path, O_RDONLY);
  FileReader data(Fd::duplicate(file.get(), file.name()));
  if (HashingReader(data).finish() != digest) {
    ::unlink(path.c_str());
    return false;
  }
  // If the file has become someone else's, it stays unsealed and is hashed again the next time.
  seal(file);
  return true;
}

std::optional<uint64_t> BlobStore::size_of(const Digest& digest) {
  lease_.pin(RecordKind::Blob, digest.bytes());
  struct stat status {};
  if (::stat(path_of(digest).c_str(), &status) != 0) {
    if (errno == ENOENT) return std::nullopt;
    throw os_error("examine " + path_of(digest).string());
  }
  if (!is_sealed(status) && !verify(digest)) return std::nullopt;
  return status.st_size;
}

bool BlobStore::has(const image::Descriptor& blob) {
  const std::optional<uint64_t> size = size_of(blob.digest);
  // Either the file or the descriptor is wrong, and only the file can be mended.
  if (size && *size != blob.size) verify(blob.digest);
  return size == blob.size;
}

void BlobStore::publish(AtomicFile& file, const image::Descriptor& blob) {
  if (has(blob)) return;
  if (!seal(file.fd())) throw os_error("set the mode and time of " + file.fd().name());
  file.commit(path_of(blob.digest));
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
  publish(file.finish(), blob);
}

std::unique_ptr<Reader> BlobStore::open(const image::Descriptor& blob) {
  if (!has(blob)) {
    throw Error(Fault::Host, "the store's blob " + blob.digest.str() + " is missing or was damaged")
        .kind(ErrorKind::DamagedData)
        .remedy("build or import its image again");
  }
  return std::make_unique<FileReader>(path_of(blob.digest));
}

std::optional<fs::path> BlobStore::trusted_file(const image::Descriptor& blob) {
  if (!has(blob)) return std::nullopt;
  return path_of(blob.digest);
}

BlobWriter::BlobWriter(BlobStore& blobs) : blobs_(blobs), file_(blobs.directory_) {}

void BlobWriter::write(std::string_view data) {
  hash_.update(data);
  file_.write(data);
  size_ += data.size();
}

image::Descriptor BlobWriter::commit() {
  image::Descriptor blob{.digest = hash_.finish(), .size = size_};
  blobs_.publish(file_.finish(), blob);
  return blob;
}

}  // namespace slipway::store

// Records which registry repositories have each blob, and fetches from those repositories a blob that is
// missing from the store, Slipway's local directory of images.
//
// The file holders/DIGEST lists the repositories that hold a blob. The first line names the format, and each
// further line is a repository.
//
// Writers take no lock. If two processes add a repository at the same time, one of the two lines may be lost.
// The loss is harmless, since the other process's repository has the blob too.

#include "store/remote_blobs.hpp"

#include <algorithm>
#include <exception>
#include <string>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/store.hpp"

namespace slipway::store {
namespace {

constexpr std::string_view kHoldersFormat = "slipway-holders 1";
// Bounds the size of the file, and the number of repositories that a failing fetch tries.
constexpr size_t kMostRepositoriesPerBlob = 8;

fs::path holders_file(Store& store, const Digest& blob) { return store.root() / "holders" / blob.hex(); }

std::string repository_name(const image::Reference& reference) {
  return reference.registry() + "/" + reference.repository();
}

}  // namespace

std::vector<image::Reference> repositories_with(Store& store, const Digest& blob) {
  const fs::path file = holders_file(store, blob);
  if (!is_file(file)) return {};
  const std::vector<std::string> lines = split(read_file(file), '\n');
  if (lines.empty() || lines.front() != kHoldersFormat) return {};

  std::vector<image::Reference> repositories;
  for (size_t i = 1; i < lines.size(); ++i) {
    if (const auto repository = image::Reference::try_parse(lines[i])) repositories.push_back(*repository);
  }
  return repositories;
}

void record_repository(Store& store, const Digest& blob, const image::Reference& repository) {
  const std::string new_name = repository_name(repository);
  std::vector<std::string> names{new_name};
  for (const image::Reference& recorded : repositories_with(store, blob)) {
    std::string name = repository_name(recorded);
    if (name == new_name) return;
    // A full list drops the second oldest repository. The oldest stays, since the blob came from there.
    if (names.size() == kMostRepositoriesPerBlob) names.pop_back();
    names.push_back(std::move(name));
  }

  const fs::path file = holders_file(store, blob);
  create_private_directory(file.parent_path());
  write_file_atomically(file, std::string(kHoldersFormat) + "\n" + join(names, "\n") + "\n");
}

std::vector<image::Reference> RemoteBlobs::repositories_to_try(const Digest& blob) const {
  std::vector<image::Reference> repositories = repositories_with(store_, blob);
  if (!preferred_) return repositories;

  const auto is_preferred = [&](const image::Reference& repository) {
    return repository_name(repository) == repository_name(*preferred_);
  };
  std::erase_if(repositories, is_preferred);
  repositories.insert(repositories.begin(), *preferred_);
  return repositories;
}

std::unique_ptr<Reader> RemoteBlobs::open(const image::Descriptor& blob) {
  if (store_.blobs().has(blob)) return store_.blobs().open(blob);

  std::exception_ptr first_failure;
  for (const image::Reference& repository : repositories_to_try(blob.digest)) {
    try {
      return connect_(repository)->open(blob);
    } catch (Error& error) {
      if (error.fault() == Fault::Interrupted) throw;
      error.prefix("cannot fetch from " + repository_name(repository));
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  if (first_failure) std::rethrow_exception(first_failure);

  // No repository is known, so this call throws the store's error for a missing blob.
  return store_.blobs().open(blob);
}

std::optional<fs::path> RemoteBlobs::trusted_file(const image::Descriptor& blob) {
  return store_.blobs().trusted_file(blob);
}

bool can_fetch_later(Store& store, const image::Image& image, const image::Descriptor& layer) {
  const bool can_reach_registries = dynamic_cast<const RemoteBlobs*>(image.blobs.get()) != nullptr;
  return can_reach_registries && is_file(holders_file(store, layer.digest));
}

}  // namespace slipway::store

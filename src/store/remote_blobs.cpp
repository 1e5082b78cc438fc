#include "store/remote_blobs.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/store.hpp"

// holders/DIGEST has a line for its format, and then one for each repository. Of two processes that add at
// once one may lose its line, but the other's repository has the blob too.

namespace slipway::store {
namespace {

constexpr std::string_view kHoldersFormat = "slipway-holders 1";
constexpr size_t kMostHolders = 8;

fs::path holders_file(Store& store, const Digest& blob) { return store.root() / "holders" / blob.hex(); }

std::string repository_name(const image::Reference& name) {
  return name.registry() + "/" + name.repository();
}

}  // namespace

std::vector<image::Reference> repositories_with(Store& store, const Digest& blob) {
  const fs::path file = holders_file(store, blob);
  const std::vector<std::string> lines = split(is_file(file) ? read_file(file) : "", '\n');
  std::vector<image::Reference> holders;
  for (size_t i = 1; i < lines.size() && lines[0] == kHoldersFormat; ++i) {
    if (const auto name = image::Reference::try_parse(lines[i])) holders.push_back(*name);
  }
  return holders;
}

void record_repository(Store& store, const Digest& blob, const image::Reference& repository) {
  std::vector<std::string> lines{std::string(kHoldersFormat), repository_name(repository)};
  for (const image::Reference& holder : repositories_with(store, blob)) {
    if (repository_name(holder) == lines[1]) return;
    if (lines.size() <= kMostHolders) lines.push_back(repository_name(holder));
    // The oldest stays: it is where the blob came from.
    else
      lines.back() = repository_name(holder);
  }
  const fs::path file = holders_file(store, blob);
  create_private_directory(file.parent_path());
  write_file_atomically(file, join(lines, "\n") + "\n");
}

std::unique_ptr<Reader> RemoteBlobs::open(const image::Descriptor& blob) {
  if (store_.blobs().has(blob)) return store_.blobs().open(blob);
  std::vector<image::Reference> holders = repositories_with(store_, blob.digest);
  if (first_) {
    std::erase_if(holders,
                  [&](const auto& holder) { return repository_name(holder) == repository_name(*first_); });
    holders.insert(holders.begin(), *first_);
  }
  std::exception_ptr first_failure;
  for (const image::Reference& holder : holders) {
    try {
      return connect_(holder)->open(blob);
    } catch (Error& error) {
      if (error.fault() == Fault::Interrupted) throw;
      error.prefix("cannot fetch from " + repository_name(holder));
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  if (first_failure) std::rethrow_exception(first_failure);
  return store_.blobs().open(blob);  // says that it is missing
}

std::optional<fs::path> RemoteBlobs::trusted_file(const image::Descriptor& blob) {
  return store_.blobs().trusted_file(blob);
}

bool can_fetch_later(Store& store, const image::Image& image, const image::Descriptor& layer) {
  return dynamic_cast<const RemoteBlobs*>(image.blobs.get()) != nullptr &&
         is_file(holders_file(store, layer.digest));
}

}  // namespace slipway::store

// Saves and loads "diffs": trees of the files that a build step or a layer added, changed or deleted. A diff
// is serialised, and stored under its digest like the content of a file. Saving or loading a diff also "pins"
// it, which keeps the garbage collector from removing it while this process lives.

#include "store/diffs.hpp"

#include <malloc.h>

#include "base/encoding.hpp"
#include "base/units.hpp"
#include "image/tar_stream.hpp"
#include "store/tree_encoding.hpp"

namespace slipway::store {
namespace {

// Storing the files of a diff leaves freed memory in the heaps of several threads, which other threads cannot
// reuse. After a diff with an encoded tree of this size (about 20,000 files), that memory goes back to the
// kernel. For a smaller diff, the gain is not worth a pass over the heaps.
constexpr uint64_t kEncodedSizeForTrim = kMiB;

}  // namespace

std::string DiffRef::encode() const {
  Encoder out;
  out.digest(encoded_digest);
  out.number(encoded_size);
  out.digest(files);
  out.boolean(empty);
  out.number(tar_size);
  return out.bytes();
}

DiffRef DiffRef::decode(std::string_view bytes) {
  Decoder in(bytes);
  DiffRef diff;
  diff.encoded_digest = in.digest();
  diff.encoded_size = in.number();
  diff.files = in.digest();
  diff.empty = in.boolean();
  diff.tar_size = in.number();
  return diff;
}

DiffRef DiffStore::save(const image::NodePtr& diff) {
  contents_.gather(*diff);
  return save_without_content(diff);
}

DiffRef DiffStore::save_without_content(const image::NodePtr& diff) {
  const EncodingSummary encoded = summarize_encoding(*diff);
  contents_.add_known(encoded.digest, encoded.size, [&](Writer& out) { encode_tree(*diff, out); });
  contents_.flush();
  if (encoded.size >= kEncodedSizeForTrim) ::malloc_trim(0);

  const DiffRef saved = add_to_memory(diff, encoded.digest, encoded.size);
  lease_.pin(RecordKind::Diff, saved.encode());
  return saved;
}

DiffRef DiffStore::hold(const image::NodePtr& diff) {
  const EncodingSummary encoded = summarize_encoding(*diff);
  return add_to_memory(diff, encoded.digest, encoded.size);
}

image::NodePtr DiffStore::load(const DiffRef& diff) {
  lease_.pin(RecordKind::Diff, diff.encode());
  Slot& slot = in_memory_[diff.encoded_digest];
  const std::lock_guard lock(slot.mutex);
  if (!slot.diff) slot.diff = decode_tree(*contents_.open_verified(diff.encoded_digest, diff.encoded_size));
  return slot.diff;
}

DiffRef DiffStore::add_to_memory(const image::NodePtr& diff, const Digest& encoded_digest,
                                 uint64_t encoded_size) {
  Slot& slot = in_memory_[encoded_digest];
  std::unique_lock lock(slot.mutex);
  if (!slot.diff) slot.diff = diff;
  lock.unlock();

  return {.encoded_digest = encoded_digest,
          .encoded_size = encoded_size,
          .files = digest_of_files(*diff),
          .empty = diff->children.empty(),
          .tar_size = image::tar_size_of(*diff)};
}

}  // namespace slipway::store

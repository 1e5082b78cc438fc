// Unpacks an image's layers into the store, Slipway's local data directory. Each layer's tar archive becomes
// a "diff", a tree of the files that the layer changes, and the files' content is stored by digest.
//
// A layer has two digests. The manifest gives the digest of the compressed blob, and the config gives the
// "diff id", which is the digest of the uncompressed tar archive. Both are computed while the layer streams
// by, so a wrong digest shows only at the end. A layer is recorded as unpacked only after the checks.
//
// If the blob is not kept, only the diff id is checked. The diff id covers every byte that is unpacked, and
// the manifest vouches for the config that holds the diff id.

#include "store/unpack.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <set>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/read_ahead.hpp"
#include "image/compression.hpp"
#include "image/layer_reader.hpp"
#include "store/remote_blobs.hpp"
#include "store/store.hpp"

namespace slipway::store {
namespace {

// At least this many layers are unpacked at once, since unpacking waits more for the network than for a core.
constexpr unsigned kFewestParallelUnpacks = 6;

// Reads a blob from a source, and writes a copy to the store on the way.
class SavingReader final : public Reader {
 public:
  SavingReader(BlobStore& blobs, image::BlobSource& source, const image::Descriptor& blob)
      : blob_(blob), source_(source.open(blob)), writer_(blobs) {}

  size_t read(std::span<char> buffer) override {
    const size_t count = source_->read(buffer);
    writer_.write({buffer.data(), count});
    if (writer_.size() > blob_.size) throw mismatch_error();
    return count;
  }

  // Reads the blob to its end, and commits the copy. Throws if the digest is wrong.
  void finish() {
    NullWriter discard;
    copy(*this, discard);
    if (writer_.commit().digest != blob_.digest) throw mismatch_error();
  }

 private:
  static Error mismatch_error() {
    return Error(Fault::Host, "the layer's bytes do not match its digest")
        .remedy("the image is damaged at its source; get a new copy of the image");
  }

  const image::Descriptor& blob_;
  std::unique_ptr<Reader> source_;
  BlobWriter writer_;
};

// Reads a blob from a source, and ends at the blob's size even if the source does not.
class BoundedBlobReader final : public Reader {
 public:
  BoundedBlobReader(image::BlobSource& source, const image::Descriptor& blob)
      : source_(source.open(blob)), remaining_(blob.size) {}

  size_t read(std::span<char> buffer) override {
    if (remaining_ == 0) return 0;
    const size_t count = source_->read(buffer.first(std::min<uint64_t>(buffer.size(), remaining_)));
    remaining_ -= count;
    return count;
  }

 private:
  std::unique_ptr<Reader> source_;
  uint64_t remaining_;
};

struct ParsedLayer {
  image::NodePtr diff;
  Digest actual_diff_id;
};

ParsedLayer parse_layer(Store& store, Reader& blob, const Digest& diff_id) {
  // With the two ReadAhead objects, fetching, decompressing and storing each run on a thread of their own.
  ReadAhead compressed(blob);
  const std::unique_ptr<Reader> decompressor = image::decompress(compressed);
  ReadAhead uncompressed(*decompressor);
  HashingReader tar(uncompressed);

  ParsedLayer layer;
  layer.diff = image::read_layer(tar, store.contents(), /*salt=*/diff_id);
  layer.actual_diff_id = tar.finish();
  return layer;
}

// Damage that has left a blob's mtime unchanged shows only here, as a parse error or as a wrong diff id.
// Returns nullopt if the blob turns out to be damaged. The blob has then been removed from the store.
std::optional<ParsedLayer> parse_stored_layer(Store& store, const image::Descriptor& blob,
                                              const Digest& diff_id) {
  ParsedLayer layer;
  try {
    layer = parse_layer(store, *store.blobs().open(blob), diff_id);
  } catch (const Error& error) {
    const bool is_damaged = error.fault() == Fault::Input && !store.blobs().verify(blob.digest);
    if (is_damaged) return std::nullopt;
    throw;
  }

  const bool is_damaged = layer.actual_diff_id != diff_id && !store.blobs().verify(blob.digest);
  if (is_damaged) return std::nullopt;
  return layer;
}

ParsedLayer fetch_and_parse_layer(Store& store, image::BlobSource& source, const image::Descriptor& blob,
                                  const Digest& diff_id) {
  SavingReader reader(store.blobs(), source, blob);
  ParsedLayer layer;
  try {
    layer = parse_layer(store, reader, diff_id);
  } catch (const Error& error) {
    // If the blob was damaged in transit, a wrong digest explains more than the parse error does.
    if (error.fault() == Fault::Input) reader.finish();
    throw;
  }
  reader.finish();
  return layer;
}

// Returns nullopt if the layer is damaged. Only the blob's digest can tell where the damage happened.
std::optional<ParsedLayer> parse_without_saving(Store& store, image::BlobSource& source,
                                                const image::Descriptor& blob, const Digest& diff_id) {
  BoundedBlobReader reader(source, blob);
  try {
    ParsedLayer layer = parse_layer(store, reader, diff_id);
    if (layer.actual_diff_id == diff_id) return layer;
  } catch (const Error& error) {
    if (error.fault() != Fault::Input) throw;
  }
  return std::nullopt;
}

void unpack_layer(Store& store, const image::Image& image, size_t position) {
  const image::Descriptor& blob = image.layers[position];
  const Digest& diff_id = image.config.diff_ids[position];

  std::optional<ParsedLayer> layer;
  if (store.blobs().has(blob)) {
    layer = parse_stored_layer(store, blob, diff_id);
  } else if (!store.blob_retention().keeps(diff_id, blob.size) && can_fetch_later(store, image, blob)) {
    layer = parse_without_saving(store, *image.blobs, blob, diff_id);
  }
  if (!layer) layer = fetch_and_parse_layer(store, *image.blobs, blob, diff_id);

  if (layer->actual_diff_id != diff_id) {
    throw Error(Fault::Input, "the uncompressed layer has the digest " + layer->actual_diff_id.str() +
                                  ", but the image's config says " + diff_id.str())
        .remedy("the image is damaged; build or get the image again");
  }
  const DiffRef diff = store.diffs().save(layer->diff);
  store.index().put(RecordKind::Unpacked, diff_id.bytes(), diff.encode());
}

// The positions of the distinct layers that are not unpacked yet. The largest layer comes first.
std::vector<size_t> layers_to_unpack(Store& store, const image::Image& image) {
  std::vector<size_t> positions;
  std::set<Digest> seen;
  for (size_t i = 0; i < image.layers.size(); ++i) {
    const Digest& diff_id = image.config.diff_ids[i];
    const bool is_new = seen.insert(diff_id).second;
    if (is_new && !store.index().has(RecordKind::Unpacked, diff_id.bytes())) positions.push_back(i);
  }
  std::ranges::stable_sort(positions, std::greater(), [&](size_t i) { return image.layers[i].size; });
  return positions;
}

}  // namespace

std::vector<image::NodePtr> unpack_layers(Store& store, const image::Image& image) {
  const std::vector<size_t> positions = layers_to_unpack(store, image);
  const auto unpack_nth = [&](size_t i) {
    const size_t position = positions[i];
    const image::Descriptor& blob = image.layers[position];
    try {
      unpack_layer(store, image, position);
    } catch (Error& error) {
      if (error.fault() != Fault::Interrupted) error.prefix("cannot unpack the layer " + blob.digest.str());
      throw;
    }
  };
  parallel_for(positions.size(), unpack_nth, std::max(kFewestParallelUnpacks, usable_cores()));

  std::vector<image::NodePtr> diffs;
  for (const Digest& diff_id : image.config.diff_ids) {
    const std::string record = store.index().get(RecordKind::Unpacked, diff_id.bytes()).value_or("");
    diffs.push_back(store.diffs().load(DiffRef::decode(record)));
  }
  return diffs;
}

image::NodePtr unpack(Store& store, const image::Image& image) {
  image::NodePtr tree = image::empty_tree();
  for (const image::NodePtr& diff : unpack_layers(store, image)) tree = image::apply_diff(tree, diff);
  return tree;
}

bool is_unpacked(Store& store, const image::Image& image) { return layers_to_unpack(store, image).empty(); }

}  // namespace slipway::store

// Scans an image, without unpacking it, into an Inventory: the file tree, and the facts about each file that
// an audit needs. take_inventory() is declared in audit/inventory.hpp.
//
// A layer is a compressed tar archive, which can only be read from start to end. So each file is examined as
// its bytes stream past. Most files are recognized or dismissed by their first bytes. A binary needs random
// access, and is copied to a temporary file first. Several layers are read at once.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <numeric>
#include <optional>

#include "audit/scan/scan.hpp"
#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "base/read_ahead.hpp"
#include "base/units.hpp"
#include "image/compression.hpp"
#include "image/layer_reader.hpp"

namespace slipway::audit {
namespace {

// A binary up to this size is copied to memory. A larger binary is copied to the temporary directory.
constexpr uint64_t kMaxInMemoryCopySize = 32 * kMiB;
// Each layer that is being read takes buffers, two read-ahead threads and a temporary copy of a binary.
constexpr unsigned kMaxParallelLayers = 8;
// The bytes that examine_file() does not need are skipped in reads of this size.
constexpr uint64_t kSkipBufferSize = 128 * kKiB;

// Implements the two functions of FileContent for a file that can be read only once.
class StreamedFile {
 public:
  // `memory_file` is reused from file to file, which spares the kernel from allocating and clearing its
  // pages.
  StreamedFile(Reader& stream, uint64_t size, const Fd& memory_file)
      : stream_(stream), size_(size), memory_file_(memory_file) {}

  const std::string& read_prefix(uint64_t count) {
    const size_t old_size = prefix_.size();
    prefix_.resize(std::max<uint64_t>(old_size, std::min(count, size_)));
    const size_t bytes_read = stream_.fill({prefix_.data() + old_size, prefix_.size() - old_size});
    prefix_.resize(old_size + bytes_read);
    return prefix_;
  }

  // The first call consumes the stream.
  const Fd& temporary_copy() {
    if (copy_) return copy_;
    if (size_ <= kMaxInMemoryCopySize) {
      copy_ = Fd::duplicate(memory_file_.get(), "a binary");
      if (::lseek(copy_.get(), 0, SEEK_SET) != 0) throw os_error("make a temporary copy of a binary");
    } else {
      copy_ = Fd::open(fs::temp_directory_path(), O_TMPFILE | O_RDWR, 0600);
    }

    FileWriter writer(Fd::duplicate(copy_.get(), "a temporary copy of a binary"));
    writer.write(prefix_);
    copy(stream_, writer);
    return copy_;
  }

 private:
  Reader& stream_;
  uint64_t size_;
  const Fd& memory_file_;
  std::string prefix_;  // the bytes that read_prefix() has taken from the stream
  Fd copy_;
};

// Receives the files of one layer, and keeps their facts in place of their bytes.
class ExaminingSink final : public image::ContentSink {
 public:
  ExaminingSink(size_t layer_index, Hashing hashing) : layer_index_(layer_index), hashing_(hashing) {}

  Digest add(Reader& data, uint64_t size) override { return add_with_path("", data, size); }

  // Returns the key under which the file's facts are kept. The layer reader stores the key in
  // the file's node.
  Digest add_with_path(std::string_view path, Reader& data, uint64_t size) override {
    if (hashing_ == Hashing::Files) {
      HashingReader hashing_reader(data);
      std::unique_ptr<FileFacts> facts = examine_and_skip(path, hashing_reader, size);
      return keep_facts(hashing_reader.finish(), std::move(facts));
    }

    // Without hashing, the position in the image identifies a file.
    std::unique_ptr<FileFacts> facts = examine_and_skip(path, data, size);
    ++file_count_;
    const Digest key = KeyHasher("entry").add("layer", layer_index_).add("number", file_count_).finish();
    return keep_facts(key, std::move(facts));
  }

  FactsByKey& facts() { return facts_; }

 private:
  // Reads `stream` to its end.
  std::unique_ptr<FileFacts> examine_and_skip(std::string_view path, Reader& stream, uint64_t size) {
    StreamedFile file(stream, size, memory_file_);
    const FileContent content{.size = size,
                              .read_prefix = [&](uint64_t count) { return file.read_prefix(count); },
                              .open = [&]() -> const Fd& { return file.temporary_copy(); }};
    std::unique_ptr<FileFacts> facts = examine_file(RootPath(path).str(), content);
    while (stream.read(skip_buffer_) > 0) throw_if_interrupted();
    return facts;
  }

  Digest keep_facts(const Digest& key, std::unique_ptr<FileFacts> facts) {
    if (facts) facts_.emplace(key, std::move(facts));
    return key;
  }

  size_t layer_index_;
  Hashing hashing_;
  uint64_t file_count_ = 0;
  std::string skip_buffer_ = std::string(kSkipBufferSize, '\0');
  Fd memory_file_ = Fd(::memfd_create("binary", MFD_CLOEXEC), "a binary");
  FactsByKey facts_;
};

// Reading the blob, decompressing and examining each run on their own thread.
image::NodePtr decompress_and_read(Reader& blob, const Digest& digest, ExaminingSink& sink) {
  ReadAhead compressed(blob);
  const std::unique_ptr<Reader> decompressor = image::decompress(compressed);
  ReadAhead tar(*decompressor);
  return image::read_layer(tar, sink, digest);
}

// Returns the tree of files that the layer adds, changes or deletes. Throws if the blob does not
// match its digest.
image::NodePtr read_and_verify_layer(const image::Image& image, const image::Descriptor& blob,
                                     ExaminingSink& sink) {
  try {
    const std::unique_ptr<Reader> source = image.blobs->open(blob);
    HashingReader hashing_reader(*source);
    image::NodePtr diff = decompress_and_read(hashing_reader, blob.digest, sink);
    if (hashing_reader.finish() != blob.digest) {
      throw Error(Fault::Host, "its bytes do not match its digest")
          .remedy("this copy of the image is damaged; pull, copy or build the image again");
    }
    return diff;
  } catch (Error& error) {
    if (error.fault() != Fault::Interrupted) error.prefix("cannot read the layer " + blob.digest.str());
    throw;
  }
}

// Null unless `known` was streamed too, and has the layer. The facts about unpacked files lack the scripts.
image::NodePtr find_streamed_layer(const Inventory* known, const Digest& blob) {
  if (known == nullptr || known->reopen) return nullptr;
  const auto layer = std::ranges::find(known->layers, blob, &Layer::digest);
  return layer == known->layers.end() ? nullptr : layer->diff;
}

// Starting with the largest layers lets all threads finish at about the same time.
std::vector<size_t> layer_indexes_largest_first(const image::Image& image) {
  std::vector<size_t> indexes(image.layers.size());
  std::iota(indexes.begin(), indexes.end(), 0);
  std::ranges::stable_sort(indexes, std::greater(), [&](size_t index) { return image.layers[index].size; });
  return indexes;
}

}  // namespace

Inventory take_inventory(const image::Image& image, Hashing hashing, const Inventory* known) {
  Inventory inventory{.layers = std::vector<Layer>(image.layers.size()),
                      .config = image.config,
                      .manifest_digest = image.manifest.digest};
  const std::vector<std::string> steps = steps_of(image.config);
  const bool history_matches_layers = steps.size() == image.layers.size();
  const std::vector<size_t> reading_order = layer_indexes_largest_first(image);

  std::mutex facts_mutex;
  const auto read_one_layer = [&](size_t position) {
    const size_t index = reading_order[position];
    const image::Descriptor& blob = image.layers[index];
    ExaminingSink sink(index, hashing);

    Layer& layer = inventory.layers[index];
    layer = {.diff = find_streamed_layer(known, blob.digest), .size = blob.size, .digest = blob.digest};
    if (!layer.diff) layer.diff = read_and_verify_layer(image, blob, sink);
    if (history_matches_layers) layer.step = steps[index];

    const std::lock_guard lock(facts_mutex);
    inventory.facts.merge(sink.facts());
  };
  parallel_for(reading_order.size(), read_one_layer, std::min(usable_cores(), kMaxParallelLayers));

  if (known != nullptr && !known->reopen) inventory.facts.insert(known->facts.begin(), known->facts.end());
  inventory.root = apply_layers(inventory.layers);
  return inventory;
}

}  // namespace slipway::audit

// Compresses a tar archive into a layer blob, chunk by chunk and on many threads.
//
// Each chunk passes through four stages:
//
//   1. The calling thread gets the chunk from the tar stream.
//   2. A worker reads the chunk's file data and compresses the chunk, or gets the compressed chunk from
//      another layer (store/pieces.hpp, store/piece_exchange.hpp). Workers finish in any order.
//   3. The hasher thread hashes the uncompressed chunks in order, which gives the diff id.
//   4. The calling thread hashes and writes the compressed chunks in order, which gives the blob.
//
// Chunks in flight live in a ring of slots. The ring bounds the memory: stage 1 waits for a free slot.

#include "store/layer_pipeline.hpp"

#include <future>
#include <optional>
#include <utility>
#include <vector>

#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "store/piece_exchange.hpp"
#include "store/pieces.hpp"
#include "store/store.hpp"

namespace slipway::store {
namespace {

// Files of this size or more get the fast compression. They are mostly GPU libraries, which take most of the
// time and gain the least from a thorough compression.
constexpr uint64_t kHugeFileSize = 32 * kMiB;

// Every second chunk may be just the header of a large file, which keeps no worker busy.
constexpr size_t kSlotsPerWorker = 2;
// Further slots, for chunks that wait to be hashed or written. Each slot takes up to 9 MB.
constexpr size_t kSpareSlots = 2;

// A chunk in flight. The next chunk that takes the slot reuses the buffers.
struct ChunkSlot {
  image::TarChunk chunk;
  std::vector<char> uncompressed_buffer;
  std::vector<char> compressed_buffer;
  PieceExchange::Handover handover;
  std::string_view uncompressed;
  std::string_view compressed;
  uint32_t compressed_crc = 0;  // set only if the chunk is a range of a large file
  std::future<void> hashed;     // ready after stage 3
};

class LayerPipeline {
 public:
  LayerPipeline(Store& store, const image::Node& files, const image::Codec& codec, unsigned workers,
                PieceExchange& exchange)
      : contents_(store.contents()),
        codec_(codec),
        pieces_(store.index(), store.blobs(), codec),
        blob_(store.blobs()),
        exchange_(exchange, codec, files, blob_.fd()),
        slots_(kSlotsPerWorker * workers + kSpareSlots),
        workers_(workers) {}

  Layer run(const NextChunk& next_chunk) {
    while (true) {
      throw_if_interrupted();
      const bool is_ring_full = started_ - written_ == slots_.size();
      if (is_ring_full) write_oldest_chunk();

      ChunkSlot& slot = slot_of(started_);
      if (!next_chunk(slot.chunk)) break;
      start_chunk(slot);
      ++started_;
    }
    while (written_ < started_) write_oldest_chunk();

    Layer layer{.blob = blob_.commit(), .diff_id = diff_id_.finish()};
    pieces_.record(layer.blob.digest, written_pieces_);
    return layer;
  }

 private:
  ChunkSlot& slot_of(size_t chunk_number) { return slots_[chunk_number % slots_.size()]; }

  // The range of a large file that the chunk consists of, if other layers can reuse the compressed chunk.
  std::optional<image::Extent> reusable_piece(const ChunkSlot& slot) const {
    if (codec_.compression == image::Compression::None) return std::nullopt;
    return slot.chunk.piece();
  }

  // The hasher is a single thread that runs its tasks in order, and each task waits for its chunk's worker.
  void start_chunk(ChunkSlot& slot) {
    if (const std::optional<image::Extent> piece = reusable_piece(slot)) {
      slot.handover = exchange_.begin_piece(*piece);
    }
    std::future<void> compression = workers_.submit([this, &slot] { read_and_compress(slot); });
    slot.hashed = hasher_.submit([this, &slot, compression = std::move(compression)]() mutable {
      compression.get();
      diff_id_.update(slot.uncompressed);
    });
  }

  void read_and_compress(ChunkSlot& slot) {
    // If this function throws, destroying the promise wakes the layer that waits for the piece.
    std::optional<std::promise<std::string>> outgoing = std::exchange(slot.handover.outgoing, std::nullopt);
    slot.uncompressed = slot.chunk.read(contents_, slot.uncompressed_buffer);

    const std::optional<image::Extent> piece = reusable_piece(slot);
    if (!piece) {
      compress(slot, image::Effort::Thorough);
      return;
    }

    if (const std::optional<std::string_view> reused = find_compressed(slot, *piece)) {
      slot.compressed = *reused;
    } else if (piece->size >= kHugeFileSize) {
      compress(slot, image::Effort::Fast);
    } else {
      compress(slot, image::Effort::Thorough);
    }
    if (outgoing) outgoing->set_value(std::string(slot.compressed));
    slot.compressed_crc = image::crc32(slot.compressed);
  }

  // The result is valid until the slot is written.
  std::optional<std::string_view> find_compressed(ChunkSlot& slot, const image::Extent& piece) const {
    if (slot.handover.incoming) {
      try {
        return slot.handover.incoming->get();
      } catch (const std::future_error&) {
        // The other layer has failed, and reports its own error.
      }
    }
    // A layer records its pieces before it leaves the exchange, so this order misses no piece.
    if (const auto written = exchange_.find_written(piece, slot.compressed_buffer)) return written;
    return pieces_.find(piece, slot.compressed_buffer);
  }

  void compress(ChunkSlot& slot, image::Effort effort) const {
    slot.compressed = image::compress(codec_, slot.uncompressed, slot.compressed_buffer, effort);
  }

  void write_oldest_chunk() {
    ChunkSlot& slot = slot_of(written_);
    slot.hashed.get();

    if (const std::optional<image::Extent> piece = reusable_piece(slot)) {
      written_pieces_.push_back({.file_range = *piece,
                                 .offset = blob_.size(),
                                 .length = slot.compressed.size(),
                                 .crc = slot.compressed_crc});
      exchange_.note_written(written_pieces_.back());
    }
    blob_.write(slot.compressed);
    slot.handover = {};
    ++written_;
  }

  ContentStore& contents_;
  image::Codec codec_;
  Pieces pieces_;
  std::vector<Pieces::Placement> written_pieces_;
  BlobWriter blob_;
  PieceExchange::Member exchange_;
  Sha256 diff_id_;

  std::vector<ChunkSlot> slots_;
  size_t started_ = 0;  // chunks
  size_t written_ = 0;

  // The pools are declared last, so that their threads end before the members above are destroyed.
  // The workers are destroyed before the hasher. Dropping their tasks wakes a hasher that waits for a chunk.
  ThreadPool hasher_{1};
  ThreadPool workers_;
};

}  // namespace

Layer compress_layer(Store& store, const LayerSource& source, const image::Codec& codec, unsigned workers,
                     PieceExchange& exchange) {
  return LayerPipeline(store, *source.files, codec, workers, exchange).run(source.next_chunk);
}

}  // namespace slipway::store

// Avoids hashing and writing a large file that has been stored already, as in the layer of a `chmod -R`.
//
// A file arrives as a stream, which can be read only once. A likely duplicate is compared, block by block,
// with the stored first copy, and nothing is written. If a block differs, the file must be stored after all.
// The bytes that the comparison has consumed are then read back from the first copy, since they were equal.

#include "store/duplicates.hpp"

#include <algorithm>
#include <string>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/units.hpp"

namespace slipway::store {
namespace {

// Smaller files are stored without a search for duplicates.
constexpr uint64_t kSmallestComparedFile = kMiB;
// Files are compared in blocks of this size. Files of equal size and with equal first blocks
// are likely duplicates.
constexpr size_t kComparedBlockSize = 64 * kKiB;

// Reads a partly consumed stream again from its start. The stream is put together from three parts: the
// first `matched` bytes of `first_copy`, the block that was read last, and the unread remainder.
class RewoundReader final : public Reader {
 public:
  // `first_copy` may be null if `matched` is 0.
  RewoundReader(const Fd* first_copy, uint64_t matched, std::string last_block, Reader& remainder)
      : first_copy_(first_copy),
        matched_(matched),
        last_block_(std::move(last_block)),
        remainder_(remainder) {}

  size_t read(std::span<char> buffer) override {
    if (position_ < matched_) return read_first_copy(buffer);
    const size_t count = last_block_.read(buffer);
    if (count > 0) return count;
    return remainder_.read(buffer);
  }

 private:
  size_t read_first_copy(std::span<char> buffer) {
    const size_t wanted = std::min<uint64_t>(buffer.size(), matched_ - position_);
    const size_t count = first_copy_->read_at(buffer.first(wanted), position_);
    if (count == 0) throw Error(Fault::Host, first_copy_->name() + " shrank while it was read");
    position_ += count;
    return count;
  }

  const Fd* first_copy_;
  uint64_t matched_;
  uint64_t position_ = 0;
  StringReader last_block_;
  Reader& remainder_;
};

// A file that is read block by block, and that can still be stored whole at any point.
class IncomingFile {
 public:
  explicit IncomingFile(Reader& data) : data_(data), block_(kComparedBlockSize, '\0') { read_next_block(); }

  const std::string& current_block() const { return block_; }

  // Reads up to the first block that differs. `first_copy` must stay open until store() has returned.
  bool equals(const Fd& first_copy) {
    first_copy_ = &first_copy;
    std::string expected;
    while (!block_.empty()) {
      throw_if_interrupted();
      expected.resize(block_.size());
      const size_t count = first_copy.read_at(expected, matched_);
      if (count < block_.size() || expected != block_) return false;
      matched_ += block_.size();
      read_next_block();
    }
    return true;
  }

  Digest store(const DuplicateDetector::StoreFile& store_file) {
    RewoundReader whole_file(first_copy_, matched_, std::move(block_), data_);
    return store_file(whole_file);
  }

 private:
  void read_next_block() { block_.resize(data_.fill(block_)); }

  Reader& data_;
  std::string block_;
  const Fd* first_copy_ = nullptr;
  uint64_t matched_ = 0;
};

// Stores a file, and gives the waiting threads the file's digest, or nullopt if storing fails.
Digest store_first_copy(IncomingFile& file, const DuplicateDetector::StoreFile& store_file,
                        std::promise<std::optional<Digest>>& outcome) {
  try {
    const Digest content = file.store(store_file);
    outcome.set_value(content);
    return content;
  } catch (...) {
    outcome.set_value(std::nullopt);
    throw;
  }
}

}  // namespace

Digest DuplicateDetector::add(Reader& data, uint64_t size, const StoreFile& store_file,
                              const OpenStored& open_stored) {
  if (size < kSmallestComparedFile) return store_file(data);
  IncomingFile file(data);
  const Fingerprint fingerprint{.size = size, .first_block = Digest::of(file.current_block())};

  std::promise<std::optional<Digest>> outcome;
  std::unique_lock lock(mutex_);
  const auto [entry, is_first_copy] = first_copies_.try_emplace(fingerprint, outcome.get_future());
  const FutureDigest future_digest = entry->second;
  lock.unlock();
  if (is_first_copy) return store_first_copy(file, store_file, outcome);

  const std::optional<Digest>& first_digest = future_digest.get();
  if (!first_digest) return file.store(store_file);

  const std::optional<Fd> first_copy = open_stored(*first_digest);
  if (first_copy && file.equals(*first_copy)) return *first_digest;
  return file.store(store_file);
}

}  // namespace slipway::store

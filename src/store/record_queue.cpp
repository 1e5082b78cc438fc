// Writes the records of new file content to the "index", an SQLite key-value table, in sorted batches.

#include "store/record_queue.hpp"

#include <utility>
#include <vector>

#include "base/units.hpp"

namespace slipway::store {
namespace {

// A batch is written once it takes this much memory, and two batches can exist at a time.
// Digests are random, so each batch rewrites most pages of the table's keys. Smaller batches repeat that work
// more often.
constexpr size_t kBytesPerRecordBatch = 8 * kMiB;
// The memory that a queued record takes besides its value.
constexpr size_t kQueuedRecordOverhead = 112;

}  // namespace

void RecordQueue::add(const Digest& content, std::string value) {
  std::unique_lock lock(mutex_);
  filling_bytes_ += kQueuedRecordOverhead + value.size();
  filling_.insert_or_assign(content, std::move(value));
  const bool is_full = filling_bytes_ >= kBytesPerRecordBatch;
  lock.unlock();

  if (is_full) write_batch(kBytesPerRecordBatch);
}

std::optional<std::string> RecordQueue::find(const Digest& content) {
  std::unique_lock lock(mutex_);
  for (const Batch* batch : {&filling_, &being_written_}) {
    const auto queued = batch->find(content);
    if (queued != batch->end()) return queued->second;
  }
  lock.unlock();
  return index_.get(RecordKind::Content, content.bytes());
}

// Writes nothing if the batch has less than `fewest_bytes`, as when another thread has just written the
// batch.
void RecordQueue::write_batch(size_t fewest_bytes) {
  const std::lock_guard writer_lock(writer_mutex_);
  std::unique_lock lock(mutex_);
  if (filling_.empty() || filling_bytes_ < fewest_bytes) return;
  being_written_.swap(filling_);
  const size_t batch_bytes = std::exchange(filling_bytes_, 0);
  lock.unlock();

  try {
    write_to_index(being_written_);
  } catch (...) {
    // merge() keeps the newer value of a record that is in both batches.
    lock.lock();
    filling_.merge(being_written_);
    filling_bytes_ += batch_bytes;
    being_written_.clear();
    throw;
  }

  // The batch is freed after the unlock, so that no other thread waits for that.
  lock.lock();
  const Batch written = std::exchange(being_written_, {});
  lock.unlock();
}

void RecordQueue::write_to_index(const Batch& batch) {
  std::vector<Index::RecordView> records;
  std::vector<std::string_view> keys;
  records.reserve(batch.size());
  keys.reserve(batch.size());
  for (const auto& [content, value] : batch) {
    records.push_back({.key = content.bytes(), .value = value});
    keys.push_back(content.bytes());
  }

  lease_.pin_all(RecordKind::Content, keys);
  index_.put_views(RecordKind::Content, records);
}

}  // namespace slipway::store

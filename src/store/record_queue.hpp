#pragma once

// Collects the records of new file content, and writes them to the index in batches.
// A transaction for each small file would cost more than reading the file does.

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "base/digest.hpp"
#include "store/index.hpp"
#include "store/lease.hpp"

namespace slipway::store {

// Thread-safe. While one thread writes a batch, the other threads go on filling the next batch.
class RecordQueue {
 public:
  RecordQueue(Index& index, Lease& lease) : index_(index), lease_(lease) {}

  // Queues a record of the kind Content, and writes the batch if the batch is full.
  void add(const Digest& content, std::string value);
  // The latest value of a record, whether the record is queued or in the index.
  std::optional<std::string> find(const Digest& content);
  // Returns when all records that were added before the call are pinned and in the index.
  // After a failure, the records stay queued.
  void flush() { write_batch(0); }

 private:
  using Batch = std::map<Digest, std::string>;

  void write_batch(size_t fewest_bytes);
  void write_to_index(const Batch& batch);

  Index& index_;
  Lease& lease_;

  std::mutex writer_mutex_;  // is held while a batch is written, and is locked before `mutex_`
  std::mutex mutex_;         // guards the members below
  Batch filling_;
  size_t filling_bytes_ = 0;
  Batch being_written_;  // changes only while both mutexes are held
};

}  // namespace slipway::store

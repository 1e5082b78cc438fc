#pragma once

// A way to cancel the copying of a blob from outside the code that copies it.

#include <functional>
#include <memory>
#include <utility>

#include "base/stream.hpp"
#include "image/image.hpp"

namespace slipway::store {

// Wraps a BlobSource, and calls `before_read` before each read of a blob. The callback cancels by throwing.
class CancellableBlobSource final : public image::BlobSource {
 public:
  CancellableBlobSource(image::BlobSource& source, std::function<void()> before_read)
      : source_(source), before_read_(std::move(before_read)) {}

  std::unique_ptr<Reader> open(const image::Descriptor& blob) override {
    return std::make_unique<WatchedReader>(source_.open(blob), before_read_);
  }

 private:
  class WatchedReader final : public Reader {
   public:
    WatchedReader(std::unique_ptr<Reader> reader, std::function<void()> before_read)
        : reader_(std::move(reader)), before_read_(std::move(before_read)) {}

    size_t read(std::span<char> buffer) override {
      before_read_();
      return reader_->read(buffer);
    }

   private:
    std::unique_ptr<Reader> reader_;
    std::function<void()> before_read_;
  };

  image::BlobSource& source_;
  std::function<void()> before_read_;
};

}  // namespace slipway::store

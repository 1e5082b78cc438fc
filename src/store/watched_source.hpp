#pragma once

#include <functional>

#include "base/stream.hpp"
#include "image/image.hpp"

namespace slipway::store {

// A source whose readers call `check` before each read.
class WatchedSource final : public image::BlobSource {
 public:
  WatchedSource(image::BlobSource& source, std::function<void()> check)
      : source_(source), check_(std::move(check)) {}

  std::unique_ptr<Reader> open(const image::Descriptor& blob) override {
    return std::make_unique<WatchedReader>(source_.open(blob), check_);
  }

 private:
  class WatchedReader final : public Reader {
   public:
    WatchedReader(std::unique_ptr<Reader> data, std::function<void()> check)
        : data_(std::move(data)), check_(std::move(check)) {}
    size_t read(std::span<char> buffer) override {
      check_();
      return data_->read(buffer);
    }

   private:
    std::unique_ptr<Reader> data_;
    std::function<void()> check_;
  };

  image::BlobSource& source_;
  std::function<void()> check_;
};

}  // namespace slipway::store

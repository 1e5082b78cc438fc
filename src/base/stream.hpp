#pragma once

// Byte streams. Downloads, decompressors and archives all implement Reader or Writer, so they can be chained
// and can process a large file in constant memory. Failures are thrown as exceptions.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "base/digest.hpp"
#include "base/fd.hpp"

namespace slipway {

// A source of bytes.
class Reader {
 public:
  virtual ~Reader() = default;

  // Reads at least one byte and returns the count, or returns 0 at the end of the stream.
  // `buffer` must not be empty.
  virtual size_t read(std::span<char> buffer) = 0;

  // Reads until the buffer is full or the stream ends, and returns the count.
  size_t fill(std::span<char> buffer);
  // Reads to the end of the stream. More than `limit` bytes are an input error that names `description`.
  std::string read_all(size_t limit, std::string_view description);
};

// A destination for bytes.
class Writer {
 public:
  virtual ~Writer() = default;

  // Writes all of `data`.
  virtual void write(std::string_view data) = 0;
};

// Copies until `from` ends, and returns the number of bytes. Throws when interrupted.
uint64_t copy(Reader& from, Writer& to);

// Reads a file or a pipe, without buffering.
class FileReader final : public Reader {
 public:
  explicit FileReader(Fd file) : file_(std::move(file)) {}
  explicit FileReader(const fs::path& path);

  size_t read(std::span<char> buffer) override { return file_.read(buffer); }

 private:
  Fd file_;
};

// Writes to a file or a pipe, without buffering.
class FileWriter final : public Writer {
 public:
  explicit FileWriter(Fd file) : file_(std::move(file)) {}

  void write(std::string_view data) override { file_.write(data); }

 private:
  Fd file_;
};

// Reads from a string that the reader owns.
class StringReader final : public Reader {
 public:
  explicit StringReader(std::string data) : data_(std::move(data)) {}

  size_t read(std::span<char> buffer) override;

 private:
  std::string data_;
  size_t position_ = 0;
};

// Collects the written bytes in `text`.
class StringWriter final : public Writer {
 public:
  void write(std::string_view data) override { text.append(data); }

  std::string text;
};

// Discards the written bytes.
class NullWriter final : public Writer {
 public:
  void write(std::string_view /*data*/) override {}
};

// Passes on the bytes of another reader, and computes their SHA-256 and size.
class HashingReader final : public Reader {
 public:
  explicit HashingReader(Reader& source) : source_(source) {}

  size_t read(std::span<char> buffer) override;
  // Reads and discards any remaining bytes, and returns the digest of the whole stream.
  Digest finish();
  // The number of bytes read so far.
  uint64_t size() const { return size_; }

 private:
  Reader& source_;
  Sha256 hash_;
  uint64_t size_ = 0;
};

}  // namespace slipway

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/digest.hpp"
#include "base/fd.hpp"

namespace slipway {

// A source of bytes.
class Reader {
 public:
  virtual ~Reader() = default;
  // Reads at least one byte into a buffer that is not empty, or returns 0 at the end.
  virtual size_t read(std::span<char> buffer) = 0;

  // Reads until the buffer is full or the stream ends.
  size_t fill(std::span<char> buffer);
  // The rest of the stream. More than `limit` bytes are an input error about `what`.
  std::string read_all(size_t limit, std::string_view what);
};

// A sink for bytes.
class Writer {
 public:
  virtual ~Writer() = default;
  virtual void write(std::string_view data) = 0;
};

// Moves the rest of `from` to `to`, and returns its size. Stops with an error when interrupted.
uint64_t copy(Reader& from, Writer& to);

class FileReader final : public Reader {
 public:
  explicit FileReader(Fd file) : file_(std::move(file)) {}
  explicit FileReader(const fs::path& path);
  size_t read(std::span<char> buffer) override { return file_.read(buffer); }

 private:
  Fd file_;
};

class FileWriter final : public Writer {
 public:
  explicit FileWriter(Fd file) : file_(std::move(file)) {}
  void write(std::string_view data) override { file_.write(data); }

 private:
  Fd file_;
};

class StringReader final : public Reader {
 public:
  explicit StringReader(std::string data) : data_(std::move(data)) {}
  size_t read(std::span<char> buffer) override;

 private:
  std::string data_;
  size_t position_ = 0;
};

class StringWriter final : public Writer {
 public:
  void write(std::string_view data) override { text.append(data); }
  std::string text;
};

class NullWriter final : public Writer {
 public:
  void write(std::string_view /*data*/) override {}
};

// Hashes and counts what is read through it.
class HashingReader final : public Reader {
 public:
  explicit HashingReader(Reader& source) : source_(source) {}
  size_t read(std::span<char> buffer) override;
  // Reads what is left, so that the digest is that of the whole stream.
  Digest finish();
  uint64_t size() const { return size_; }

 private:
  Reader& source_;
  Sha256 hash_;
  uint64_t size_ = 0;
};

}  // namespace slipway

#pragma once

// Replaces secrets in a command's output with "****", before the output reaches the terminal or the log.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace slipway {

// Finds a secret even if the secret is split between two writes.
// Each long line of a multi-line secret, such as a private key, counts as a secret too.
// A secret that is too short to tell from ordinary output is not redacted.
class Redactor {
 public:
  // `sink` receives the redacted output.
  Redactor(const std::vector<std::string>& secrets, std::function<void(std::string_view)> sink);

  // If the data ends with what may be the start of a secret, that part is held back until the next call.
  void write(std::string_view data);
  // Passes on whatever was held back. Call at the end of the output.
  void flush();

  // Whether `text` holds a secret. Thread-safe, and independent of the stream.
  bool finds_secret_in(std::string_view text) const;

 private:
  enum class Stream { MayContinue, HasEnded };

  bool may_start_secret(std::string_view text) const;
  const std::string* find_secret_at_start(std::string_view text, Stream stream) const;
  void redact_pending(Stream stream);

  std::vector<std::string> secrets_;  // sorted
  std::vector<bool> secret_starts_;   // indexed by a hash of the first bytes of each secret
  std::function<void(std::string_view)> sink_;
  std::string pending_;  // output that the sink has not received yet
};

}  // namespace slipway

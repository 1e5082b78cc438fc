#pragma once

// Replaces secrets in a command's output with "****", before the output reaches the terminal or the log.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace slipway::engine {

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

 private:
  enum class Stream { MayContinue, HasEnded };

  const std::string* find_secret_at_start(std::string_view text, Stream stream) const;
  void redact_pending(Stream stream);

  std::vector<std::string> secrets_;  // longest first, so that a secret wins over its own prefix
  std::string first_bytes_;           // each byte with which some secret starts
  std::function<void(std::string_view)> sink_;
  std::string pending_;  // output that the sink has not received yet
};

}  // namespace slipway::engine

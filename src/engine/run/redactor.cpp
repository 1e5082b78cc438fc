// Masks secrets in a stream of output, and holds back any tail that may be the start of a secret.

#include "engine/run/redactor.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace slipway::engine {
namespace {

// A shorter secret, such as "1" or "yes", would match all over ordinary output and make the log unreadable.
constexpr size_t kShortestRedactedSecret = 4;
// A single line of a secret must be longer, since a file such as a JSON key has short lines of mere syntax.
constexpr size_t kShortestRedactedLine = 8;

constexpr std::string_view kRedactionMark = "****";

}  // namespace

Redactor::Redactor(const std::vector<std::string>& secrets, std::function<void(std::string_view)> sink)
    : sink_(std::move(sink)) {
  // Secrets are trimmed, since a command often prints a secret without its final newline.
  for (const std::string& secret : secrets) {
    if (trim(secret).size() >= kShortestRedactedSecret) secrets_.emplace_back(trim(secret));
    for (const std::string& line : split(secret, '\n')) {
      if (trim(line).size() >= kShortestRedactedLine) secrets_.emplace_back(trim(line));
    }
  }
  std::ranges::sort(secrets_, std::greater(), &std::string::size);

  for (const std::string& secret : secrets_) {
    if (first_bytes_.find(secret.front()) == std::string::npos) first_bytes_ += secret.front();
  }
}

void Redactor::write(std::string_view data) {
  if (secrets_.empty()) {
    sink_(data);
    return;
  }
  pending_ += data;
  redact_pending(Stream::MayContinue);
}

void Redactor::flush() { redact_pending(Stream::HasEnded); }

// Returns the longest secret with which `text` starts, or null.
// If the stream may continue, a secret also matches when `text` is only the beginning of that secret.
const std::string* Redactor::find_secret_at_start(std::string_view text, Stream stream) const {
  for (const std::string& secret : secrets_) {
    if (text.starts_with(secret)) return &secret;
    if (stream == Stream::MayContinue && secret.starts_with(text)) return &secret;
  }
  return nullptr;
}

void Redactor::redact_pending(Stream stream) {
  std::string redacted;
  std::string_view unread = pending_;
  while (!unread.empty()) {
    // Skip ahead to the next byte at which a secret could start.
    const size_t safe_length = std::min(unread.find_first_of(first_bytes_), unread.size());
    redacted += unread.substr(0, safe_length);
    unread.remove_prefix(safe_length);
    if (unread.empty()) break;

    const std::string* secret = find_secret_at_start(unread, stream);
    if (secret == nullptr) {
      redacted += unread.front();
      unread.remove_prefix(1);
    } else if (secret->size() <= unread.size()) {
      redacted += kRedactionMark;
      unread.remove_prefix(secret->size());
    } else {
      break;  // the next write shows whether the secret is completed
    }
  }

  pending_.erase(0, pending_.size() - unread.size());
  if (!redacted.empty()) sink_(redacted);
}

}  // namespace slipway::engine

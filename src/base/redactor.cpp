// Masks secrets in a stream of output, and holds back any tail that may be the start of a secret.
//
// A secret such as a CA bundle has thousands of lines. The cost for each byte of output must not grow with
// that number, so a hash table rules out most positions, and a binary search decides the others.

#include "base/redactor.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <utility>

#include "base/text.hpp"

namespace slipway {
namespace {

// A shorter secret, such as "1" or "yes", would match all over ordinary output and make the log unreadable.
constexpr size_t kShortestRedactedSecret = 4;
// A single line of a secret must be longer, since a file such as a JSON key has short lines of mere syntax.
constexpr size_t kShortestRedactedLine = 8;

constexpr std::string_view kRedactionMark = "****";

// The table of secrets' first bytes has 2^20 bits. A smaller table sends more positions to the binary search.
constexpr unsigned kStartHashBits = 20;

// Fibonacci hashing of the first four bytes, which every secret has.
size_t hash_of_start(std::string_view text) {
  constexpr uint32_t kGoldenRatio = 2654435769U;
  uint32_t start = 0;
  static_assert(sizeof(start) <= kShortestRedactedSecret);
  std::memcpy(&start, text.data(), sizeof(start));
  return (start * kGoldenRatio) >> (32 - kStartHashBits);
}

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
  if (secrets_.empty()) return;
  std::ranges::sort(secrets_);
  secrets_.erase(std::unique(secrets_.begin(), secrets_.end()), secrets_.end());

  secret_starts_.resize(size_t{1} << kStartHashBits);
  for (const std::string& secret : secrets_) secret_starts_[hash_of_start(secret)] = true;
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

bool Redactor::finds_secret_in(std::string_view text) const {
  if (secrets_.empty()) return false;
  for (; text.size() >= kShortestRedactedSecret; text.remove_prefix(1)) {
    if (may_start_secret(text) && find_secret_at_start(text, Stream::HasEnded) != nullptr) return true;
  }
  return false;
}

// A text that is too short to hash may be the start of any secret.
bool Redactor::may_start_secret(std::string_view text) const {
  return text.size() < kShortestRedactedSecret || secret_starts_[hash_of_start(text)];
}

// Returns the longest secret with which `text` starts, or null.
// If the stream may continue, a longer secret that starts with all of `text` takes precedence.
const std::string* Redactor::find_secret_at_start(std::string_view text, Stream stream) const {
  auto next = std::upper_bound(secrets_.begin(), secrets_.end(), text);
  if (stream == Stream::MayContinue && next != secrets_.end() && next->starts_with(text)) return &*next;

  // A prefix of `text` sorts before `text`. If the nearest such secret is no prefix, any prefix must lie
  // within the bytes that this secret and `text` have in common.
  while (next != secrets_.begin()) {
    const std::string& nearest = *std::prev(next);
    if (text.starts_with(nearest)) return &nearest;
    text = std::string_view(text.begin(), std::ranges::mismatch(text, nearest).in1);
    next = std::upper_bound(secrets_.begin(), next, text);
  }
  return nullptr;
}

void Redactor::redact_pending(Stream stream) {
  std::string redacted;
  std::string_view unread = pending_;
  while (!unread.empty()) {
    // Skip ahead to the next byte at which a secret could start.
    size_t safe_length = 0;
    while (!may_start_secret(unread.substr(safe_length))) ++safe_length;
    redacted += unread.substr(0, safe_length);
    unread.remove_prefix(safe_length);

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

}  // namespace slipway

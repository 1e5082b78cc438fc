#include "engine/run/redactor.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace slipway::engine {

Redactor::Redactor(const std::vector<std::string>& secrets, std::function<void(std::string_view)> sink)
    : sink_(std::move(sink)) {
  constexpr size_t kShortestSecret = 4;
  constexpr size_t kShortestLine = 8;
  for (const auto& secret : secrets) {
    if (trim(secret).size() >= kShortestSecret) secrets_.emplace_back(trim(secret));
    for (const auto& line : split(secret, '\n')) {
      if (trim(line).size() >= kShortestLine) secrets_.emplace_back(trim(line));
    }
  }
  std::ranges::sort(secrets_, std::greater(), &std::string::size);
  for (const auto& secret : secrets_) {
    if (first_bytes_.find(secret[0]) == std::string::npos) first_bytes_ += secret[0];
  }
}

void Redactor::write(std::string_view data) {
  if (secrets_.empty()) return sink_(data);
  held_ += data;
  pass_on(Ending::More);
}

void Redactor::pass_on(Ending ending) {
  std::string clean;
  std::string_view rest = held_;
  while (!rest.empty()) {
    const size_t plain = std::min(rest.find_first_of(first_bytes_), rest.size());
    clean += rest.substr(0, plain);
    rest.remove_prefix(plain);
    if (rest.empty()) break;
    const auto secret = std::ranges::find_if(secrets_, [&](std::string_view candidate) {
      return rest.starts_with(candidate) || (ending == Ending::More && candidate.starts_with(rest));
    });
    if (secret != secrets_.end() && secret->size() > rest.size()) break;
    clean += secret == secrets_.end() ? rest.substr(0, 1) : "****";
    rest.remove_prefix(secret == secrets_.end() ? 1 : secret->size());
  }
  held_.erase(0, held_.size() - rest.size());
  if (!clean.empty()) sink_(clean);
}

}  // namespace slipway::engine

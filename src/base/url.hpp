#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace slipway {

// A URL cut into its parts as written, with nothing decoded or normalised: clients match mirrors as text.
struct Url {
  explicit Url(std::string_view text);

  std::string without_credentials() const;
  // The password, or the user name where it stands alone as a token; both as written and decoded.
  std::vector<std::string> secrets() const;

  std::string scheme;       // empty if there is no "://"
  std::string credentials;  // before the "@"
  std::string host;         // with its port
  std::string path;         // all the rest
};

std::string with_final_slash(const std::string& url);

// `text` with asterisks over the credentials of each URL in it. Its length stays.
std::string mask_credentials(std::string text);

}  // namespace slipway

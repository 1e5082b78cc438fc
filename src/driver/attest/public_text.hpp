#pragma once

// Keeps secrets out of an attestation, which everybody who can pull the image can read.

#include <map>
#include <string>

#include "base/redactor.hpp"

namespace slipway::driver {

class PublicText {
 public:
  // `secrets` has the values of --secret, by id.
  explicit PublicText(const std::map<std::string, std::string>& secrets);

  // Removes the credentials and the query of every URL, and masks tokens of known formats.
  // A text that holds the value of a --secret is masked as a whole.
  std::string of(const std::string& text) const;

  // The same for the value of a build argument or a label. A name such as HF_TOKEN masks the whole value.
  std::string of_value(const std::string& name, const std::string& value) const;

 private:
  Redactor redactor_;
};

}  // namespace slipway::driver

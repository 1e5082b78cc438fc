#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/digest.hpp"

namespace slipway::image {

// The name of an image, [REGISTRY/]REPOSITORY[:TAG][@DIGEST], checked and completed as Docker does.
class Reference {
 public:
  static Reference parse(std::string_view text);  // or an input error that says what is wrong
  static std::optional<Reference> try_parse(std::string_view text);

  const std::string& registry() const { return registry_; }      // "docker.io", "localhost:5000"
  const std::string& repository() const { return repository_; }  // "library/debian"
  // "latest" if the name has neither tag nor digest; empty if it has a digest alone.
  const std::string& tag() const { return tag_; }
  const std::optional<Digest>& digest() const { return digest_; }

  std::string str() const;          // "docker.io/library/debian:latest"
  std::string familiar() const;     // "debian:latest"
  std::string unversioned() const;  // "docker.io/library/debian"

  bool operator==(const Reference&) const = default;

 private:
  Reference() = default;
  // Returns what is wrong with `text`, or nothing.
  std::string_view read(std::string_view text);
  std::string suffix() const;

  std::string registry_;
  std::string repository_;
  std::string tag_;
  std::optional<Digest> digest_;
};

// A name to give to an image: an input error if it has a digest.
Reference parse_tag(std::string_view text);

}  // namespace slipway::image

#pragma once

// Image references: names of the form [REGISTRY/]REPOSITORY[:TAG][@DIGEST].

#include <optional>
#include <string>
#include <string_view>

#include "base/digest.hpp"

namespace slipway::image {

// A reference that has been validated, and completed with Docker's defaults.
// For example, "debian" becomes "docker.io/library/debian:latest".
class Reference {
 public:
  // Malformed text is an input error, whose message explains the problem.
  static Reference parse(std::string_view text);
  // Returns nullopt for malformed text.
  static std::optional<Reference> try_parse(std::string_view text);

  // For example "docker.io" or "localhost:5000".
  const std::string& registry() const { return registry_; }
  // For example "library/debian".
  const std::string& repository() const { return repository_; }
  // The tag defaults to "latest". It is empty only if the text had a digest and no tag.
  const std::string& tag() const { return tag_; }
  const std::optional<Digest>& digest() const { return digest_; }

  // The full form: "docker.io/library/debian:latest".
  std::string str() const;
  // The short form that Docker shows to users: "debian:latest".
  std::string familiar() const;
  // The full form without the tag and the digest: "docker.io/library/debian".
  std::string unversioned() const;

  bool operator==(const Reference&) const = default;

 private:
  // Explains why text is malformed. Holds nullopt if the text is valid.
  using SyntaxError = std::optional<std::string_view>;

  Reference() = default;

  SyntaxError parse_fields(std::string_view text);
  // Each take_...() function sets one field, and removes that field from `text`.
  SyntaxError take_digest(std::string_view& text);
  SyntaxError take_tag(std::string_view& text);
  SyntaxError take_registry(std::string_view& text);
  SyntaxError set_repository(std::string_view text);

  // Returns "[:TAG][@DIGEST]".
  std::string tag_and_digest() const;

  std::string registry_;
  std::string repository_;
  std::string tag_;
  std::optional<Digest> digest_;
};

// Parses a name that the user assigns to an image, as with -t. A name with a digest is an input error.
Reference parse_tag(std::string_view text);

}  // namespace slipway::image

#pragma once

// The errors by which callers of the registry client tell one kind of failure from another.

#include <utility>

#include "base/error.hpp"
#include "registry/http_status.hpp"

namespace slipway::registry {

// A registry or its token server has answered with a status that is not 2xx.
class ResponseError : public Error {
 public:
  ResponseError(int status, Error error) : Error(std::move(error)), status_(status) {}

  int status() const { return status_; }

 private:
  int status_;
};

// A registry has sent a manifest that does not match its digest.
class CorruptManifestError : public Error {
 public:
  explicit CorruptManifestError(Error error) : Error(std::move(error)) {}
};

}  // namespace slipway::registry

#pragma once

// The HTTP status codes that have a special meaning in the registry protocol.

namespace slipway::registry {

constexpr int kCreated = 201;
constexpr int kAccepted = 202;

constexpr int kBadRequest = 400;
constexpr int kUnauthorized = 401;
constexpr int kForbidden = 403;
constexpr int kNotFound = 404;
constexpr int kMethodNotAllowed = 405;
constexpr int kContentTooLarge = 413;
constexpr int kUnsupportedMediaType = 415;
constexpr int kRangeNotSatisfiable = 416;
constexpr int kTooManyRequests = 429;

constexpr int kNotImplemented = 501;

}  // namespace slipway::registry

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
constexpr int kConflict = 409;
constexpr int kPreconditionFailed = 412;
constexpr int kContentTooLarge = 413;
constexpr int kUnsupportedMediaType = 415;
constexpr int kRangeNotSatisfiable = 416;
constexpr int kTooManyRequests = 429;

constexpr int kInternalServerError = 500;
constexpr int kNotImplemented = 501;

// Whether a status says that the credentials do not allow the request.
constexpr bool is_denial(int status) { return status == kUnauthorized || status == kForbidden; }

}  // namespace slipway::registry

#include "base/error.hpp"

#include <cerrno>
#include <filesystem>
#include <system_error>

namespace slipway {

Error Error::at(Place place) && {
  place_ = std::move(place);
  return std::move(*this);
}

Error Error::remedy(std::string what_to_do) && {
  remedy_ = std::move(what_to_do);
  return std::move(*this);
}

Error Error::kind(ErrorKind kind) && {
  kind_ = kind;
  return std::move(*this);
}

void Error::locate(const Place& place) {
  if (!place_) place_ = place;
}

void Error::prefix(const std::string& doing) { cause_ = doing + ": " + cause_; }

Error os_error(const std::string& action) { return os_error(action, errno); }

Error os_error(const std::string& action, int code) {
  Error error(Fault::Host, "cannot " + action + ": " + std::generic_category().message(code));
  switch (code) {
    case ENOSPC:
    case EDQUOT:
      return std::move(error).remedy(
          "free some disk space, as slipway gc --max-size does, or set SLIPWAY_STORE to a larger disk");
    case EPIPE: return std::move(error).kind(ErrorKind::BrokenPipe);
    case EMFILE: return std::move(error).remedy("raise the limit on open files with ulimit -n");
    case EACCES: return std::move(error).remedy("check the owner and mode of the file and its directories");
    default: return error;
  }
}

Error to_error(const std::exception& exception) {
  if (const auto* error = dynamic_cast<const Error*>(&exception)) return *error;
  if (const auto* error = dynamic_cast<const std::filesystem::filesystem_error*>(&exception)) {
    return os_error("use " + error->path1().string(), error->code().value());
  }
  if (dynamic_cast<const std::bad_alloc*>(&exception) != nullptr) return {Fault::Host, "out of memory"};
  return {Fault::Host, exception.what()};
}

}  // namespace slipway

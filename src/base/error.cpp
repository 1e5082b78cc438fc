// Adds details to an Error, Slipway's exception type, and converts errno values and the exceptions of
// libraries to an Error with a message for the user.

#include "base/error.hpp"

#include <cerrno>
#include <filesystem>
#include <new>
#include <system_error>

namespace slipway {
namespace {

// Returns an empty string if there is no general advice for this errno.
std::string remedy_for_errno(int error_number) {
  switch (error_number) {
    case ENOSPC:
    case EDQUOT:
      return "free some disk space, as slipway gc --max-size does, or set SLIPWAY_STORE to a larger disk";
    case EMFILE: return "raise the limit on open files with ulimit -n";
    case EAGAIN:
      return "raise the limit on processes (ulimit -u, or the pids.max of the job or container) or on "
             "address "
             "space (ulimit -v)";
    case ENOMEM: return "raise the limit on address space (ulimit -v), or the memory of the job or container";
    case EACCES: return "check the owner and mode of the file and its directories";
    default: return "";
  }
}

}  // namespace

Error Error::at(SourceLocation place) && {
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

void Error::locate(const SourceLocation& place) {
  if (!place_) place_ = place;
}

void Error::prefix(const std::string& context) { cause_ = context + ": " + cause_; }

Error os_error(const std::string& action) { return os_error(action, errno); }

Error os_error(const std::string& action, int error_number) {
  const std::string cause = "cannot " + action + ": " + std::generic_category().message(error_number);
  const ErrorKind kind = error_number == EPIPE ? ErrorKind::BrokenPipe : ErrorKind::Other;
  return Error(Fault::Host, cause).remedy(remedy_for_errno(error_number)).kind(kind);
}

Error to_error(const std::exception& exception) {
  if (const auto* error = dynamic_cast<const Error*>(&exception)) return *error;
  if (const auto* error = dynamic_cast<const std::filesystem::filesystem_error*>(&exception)) {
    return os_error("use " + error->path1().string(), error->code().value());
  }
  // The standard library reports a failure of pthread_create() in this way.
  const auto* system_error = dynamic_cast<const std::system_error*>(&exception);
  if (system_error != nullptr && system_error->code() == std::errc::resource_unavailable_try_again) {
    return os_error("start a thread", EAGAIN);
  }
  if (dynamic_cast<const std::bad_alloc*>(&exception) != nullptr) {
    return Error(Fault::Host, "out of memory").remedy(remedy_for_errno(ENOMEM));
  }
  return {Fault::Host, exception.what()};
}

}  // namespace slipway

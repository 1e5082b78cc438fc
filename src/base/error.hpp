#pragma once

// Errors and warnings. Each gives the user a cause and, where they are known, a source location and a remedy,
// which is a suggested fix.

#include <exception>
#include <optional>
#include <string>
#include <utility>

namespace slipway {

// What is to blame for an error. The values are the program's exit statuses.
enum class Fault {
  Step = 1,           // a build step failed
  Input = 2,          // the command line or an input file is invalid
  Host = 3,           // the host or a server failed
  Interrupted = 130,  // a signal or a stop request ended the work
};

// What went wrong, for the few handlers that must distinguish errors with the same Fault.
// A handler tests the kind, and never the words of a message.
enum class ErrorKind {
  Other,
  BrokenPipe,    // the reader of a pipe has exited
  DamagedData,   // data in the store (the local image and build cache) is missing or cannot be decoded
  NewerFormat,   // a later release of Slipway wrote the file
  WrongCompile,  // --verify-compiles has found a wrong result in the compile cache
};

// A source location in a file that a user wrote.
struct SourceLocation {
  std::string file;
  int line = 0;      // counted from 1; 0 means the whole file
  int column = 0;    // counted from 1, in bytes of `text`; 0 means the whole line
  std::string text;  // the line as written, which is shown under the message

  bool operator==(const SourceLocation&) const = default;
};

// The only exception type that Slipway throws on purpose.
//
//   throw Error(Fault::Input, "no stage is named \"biuld\"").at(place).remedy("did you mean \"build\"?");
class Error : public std::exception {
 public:
  Error(Fault fault, std::string cause) : fault_(fault), cause_(std::move(cause)) {}

  // These setters are chained in a throw expression, as in the example above.
  Error at(SourceLocation place) &&;
  Error remedy(std::string what_to_do) &&;
  Error kind(ErrorKind kind) &&;

  // A handler that rethrows can add context with these two functions.
  // locate() sets the source location only if the error has none, so the innermost location wins.
  void locate(const SourceLocation& place);
  // Changes the cause to "CONTEXT: CAUSE".
  void prefix(const std::string& context);

  // The cause alone, without the source location or the remedy.
  const char* what() const noexcept override { return cause_.c_str(); }
  Fault fault() const { return fault_; }
  ErrorKind kind() const { return kind_; }
  const std::optional<SourceLocation>& place() const { return place_; }
  const std::string& remedy() const { return remedy_; }

 private:
  Fault fault_;
  ErrorKind kind_ = ErrorKind::Other;
  std::string cause_;
  std::optional<SourceLocation> place_;
  std::string remedy_;
};

// The error for a failed system call: "cannot ACTION: STRERROR", with a remedy for the common causes.
// The first form reads errno.
Error os_error(const std::string& action);
Error os_error(const std::string& action, int error_number);

// Converts any exception to an Error. An exception from a library gets Fault::Host.
Error to_error(const std::exception& exception);

// A problem that is reported to the user, but does not stop the work.
struct Warning {
  std::string message;
  std::optional<SourceLocation> place;
  std::string remedy;
  std::string rule;       // a stable name such as "UndefinedVar"; may be empty
  bool is_error = false;  // whether `slipway check` reports the warning as an error
};

}  // namespace slipway

#pragma once

#include <exception>
#include <optional>
#include <string>
#include <utility>

namespace slipway {

// Whose fault an error is. The values are the program's exit statuses.
enum class Fault {
  Step = 1,   // a build step failed
  Input = 2,  // the command line or an input file is invalid
  Host = 3,   // the host or a server failed
  Interrupted = 130,
};

// What went wrong, for the few handlers that must tell errors of one Fault apart.
// A handler tests the kind, and never the words of a message.
enum class ErrorKind {
  Other,
  BrokenPipe,   // the reader of a pipe has exited
  DamagedData,  // a record or a file of the store is missing, or cannot be decoded
  NewerFormat,  // a later release of Slipway wrote the file
};

// A place in a file that a user wrote.
struct Place {
  std::string file;
  int line = 0;      // from 1; 0 means the file as a whole
  int column = 0;    // from 1, in bytes of `text`; 0 means the whole line
  std::string text;  // the line as written
};

// The one exception that Slipway throws on purpose: a cause, and where known a place and a remedy.
//
//   throw Error(Fault::Input, "no stage is named \"biuld\"").at(place).remedy("did you mean \"build\"?");
class Error : public std::exception {
 public:
  Error(Fault fault, std::string cause) : fault_(fault), cause_(std::move(cause)) {}

  Error at(Place place) &&;
  Error remedy(std::string what_to_do) &&;
  Error kind(ErrorKind kind) &&;

  // For handlers that pass the error on: the innermost place stays, and `doing` goes before the cause.
  void locate(const Place& place);
  void prefix(const std::string& doing);

  const char* what() const noexcept override { return cause_.c_str(); }
  Fault fault() const { return fault_; }
  ErrorKind kind() const { return kind_; }
  const std::optional<Place>& place() const { return place_; }
  const std::string& remedy() const { return remedy_; }

 private:
  Fault fault_;
  ErrorKind kind_ = ErrorKind::Other;
  std::string cause_;
  std::optional<Place> place_;
  std::string remedy_;
};

// "cannot <action>: <what errno says>", with a remedy for the usual causes.
Error os_error(const std::string& action);
Error os_error(const std::string& action, int code);

// Any exception as an Error. Foreign ones are the host's fault.
Error to_error(const std::exception& exception);

// Something that deserves a word, but does not stop the work.
struct Warning {
  std::string message;
  std::optional<Place> place;
  std::string remedy;
  std::string rule;       // a stable name for its kind, such as "UndefinedVar"; may be empty
  bool is_error = false;  // `check` rates it so
};

}  // namespace slipway

// Recognises the shell commands that run, save or verify a download.

#include "check/rules/download_command.hpp"

#include <algorithm>

#include "check/matching.hpp"

namespace slipway::check {
namespace {

// Whether the command compares a checksum or verifies a signature.
bool is_verification(const ShellCommand& command) {
  static const Regex kDigestProgram(R"(^(sha\d*|md5|b2)sum$|^openssl$)");  // matches "sha256sum"
  static const Regex kCheckOption("^(-[a-z]*c[a-z]*|--check|-verify)$");   // matches "-c" and "-wc"

  const std::string program = command.program();
  if (kDigestProgram.matches(program)) {
    // A digest that is merely printed verifies nothing. Another command must read the digest.
    const bool output_is_used = command.terminator == Terminator::Pipe || !command.enclosing_program.empty();
    return output_is_used || command.find_word(kCheckOption) != nullptr;
  }
  if (program == "cosign" && command.words.size() > 1) return true;
  return program == "gpgv" || command.has_word("--verify");
}

bool is_interpreter(const std::string& program) {
  return is_shell(program) || is_one_of(program, {"python", "perl", "ruby", "node", "eval", "source", "."});
}

bool writes_to_file(const Redirection& redirection) {
  return redirection.symbol != "<" && redirection.target != "/dev/null";
}

}  // namespace

bool Download::is_executed() const {
  if (is_interpreter(command.enclosing_program)) return true;
  if (pipe_reader == nullptr) return false;
  // In `curl URL | python -c CODE`, the download is only data.
  const std::string reader = pipe_reader->program();
  return is_shell(reader) || (is_interpreter(reader) && !pipe_reader->has_word("-c"));
}

bool Download::is_saved() const {
  // Matches "-o", "-fsSLO", "--output" and "--remote-name".
  static const Regex kCurlOutputOption("^(-[a-zA-Z]*[oO].*|--output.*|--remote-name)$");
  if (!command.enclosing_program.empty()) return false;
  if (pipe_reader != nullptr) {
    const std::string reader = pipe_reader->program();
    return contains_text(reader, "tar") || contains_text(reader, "zip");
  }
  if (command.program() == "wget") return true;
  return std::ranges::any_of(command.redirections, writes_to_file) ||
         command.find_word(kCurlOutputOption) != nullptr;
}

bool has_verification(std::span<const ShellCommand> commands) {
  return std::ranges::any_of(commands, is_verification);
}

}  // namespace slipway::check

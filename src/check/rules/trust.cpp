// Lint rules for downloads in a Dockerfile that an attacker could replace:
//   DisabledVerification   a setting turns off the check of signatures, certificates or host keys
//   PlainHttp              a source is fetched without TLS
//   PipedDownload          a download is run directly, as in `curl URL | sh`
//   UnverifiedDownload     a download is saved, and no checksum or signature is checked
// This file also passes host names to the rule LookAlikeHost, which detects imitations such as githbu.com.

#include <algorithm>
#include <span>

#include "base/text.hpp"
#include "base/url.hpp"
#include "check/matching.hpp"
#include "check/rules/look_alike_hosts.hpp"
#include "check/rules/rules.hpp"

namespace slipway::check {
namespace {

// The URLs here may contain unexpanded variables, so a strict URL parser would refuse them.
// Returns "example.org" for "https://user@example.org:443/a" and for "git@example.org:a".
std::string host_of(const std::string& text) {
  const Url url(text);
  if (const std::optional<Url::Server> server = url.server()) return server->name;
  // The host holds a variable, or a git path follows the colon.
  return lower(cut(url.host, ':').before);
}

bool is_local_host(const std::string& host) {
  // Matches "localhost", "127.0.0.1", "0.0.0.0", "[::1]" and "[::]".
  static const Regex kLocalHost(R"(^(localhost|127\.[\d.]+|0\.0\.0\.0|\[::1?\])$)");
  return kLocalHost.matches(host);
}

Problem plain_http(const std::string& host, const std::string& word) {
  return {.rule = "PlainHttp",
          .word = word,
          .message = quote(host) + " is reached without TLS",
          .remedy = "use https://"};
}

Problem unverified_download(const std::string& word, const std::string& remedy) {
  return {.rule = "UnverifiedDownload",
          .word = word,
          .message = "nothing verifies this download",
          .remedy = remedy};
}

void check_insecure_settings(const AnalyzedInstruction& instruction, Report& report) {
  // Captures a setting that turns off signatures, certificates or host keys, such as "gpgcheck=0".
  static const Regex kInsecureSetting(
      "(?i)("
      // RPM, dnf and zypper. The two optional prefixes are captured so that the loop below can skip them.
      R"((?:repo_|s/)?gpgcheck\s*=\s*(?:0|false|no)|--nogpgcheck|--no-gpg-checks|--nosignature)"
      // apt and apk, as in "[trusted=yes]" and "Acquire::https::Verify-Peer false".
      R"(|--allow-unauthenticated|--allow-untrusted|--allow-insecure-repositories|trusted=yes)"
      R"(|Allow(?:Unauthenticated|InsecureRepositories)[= "']+(?:true|1)|Verify-Peer[= "']+false)"
      // wget, pip, uv and conda, as in "ssl_verify: false".
      R"(|--no-check-certificate|--trusted-host|--allow-insecure-host|ssl_?verify[= "':]+(?:false|0|no))"
      // git, ssh, Python and Node.js, as in "StrictHostKeyChecking no".
      R"(|GIT_SSL_NO_VERIFY[= "']+(?:true|1)|StrictHostKeyChecking[= ]+no)"
      R"(|(?:PYTHONHTTPSVERIFY|NODE_TLS_REJECT_UNAUTHORIZED)[= "']+0)"
      ")");

  for (const std::string& setting : kInsecureSetting.capture_all(instruction.text)) {
    // With repo_gpgcheck=0, the packages themselves are still verified.
    // In `sed s/gpgcheck=0/gpgcheck=1/`, the setting is being removed.
    if (setting.starts_with("repo_") || setting.starts_with("s/")) continue;
    report.add(instruction,
               {.rule = "DisabledVerification",
                .word = setting,
                .message = quote(setting) + " turns off the check that downloads are authentic",
                .remedy = "install the signing key or the CA certificate, and remove this setting"});
  }
}

// Apt sources are not reported, because apt verifies the signatures of what it downloads.
void check_unencrypted_sources(const AnalyzedInstruction& instruction, Report& report) {
  // Captures the URL from "baseurl=http://a", "--index-url http://a", "git clone git://a" and "ADD http://a".
  static const Regex kUnencryptedSource(R"((?i)(?:baseurl|gpgkey|index[-_]url|find-links|clone|ADD)[= "']+)"
                                        R"(((?:http|git|ftp)://[^\s"'\\]+))");

  const auto* copy = instruction.parsed<dockerfile::Copy>();
  if (copy != nullptr && !copy->checksum.empty()) return;
  for (const std::string& url : kUnencryptedSource.capture_all(instruction.text)) {
    const std::string host = host_of(url);
    if (!is_local_host(host)) report.add(instruction, plain_http(host, url));
  }
}

// The rules that search the text of any instruction, and so also see config files that a step writes.
void check_instruction_text(const AnalyzedInstruction& instruction, Report& report) {
  if (is_one_of(instruction.keyword(), {"LABEL", "HEALTHCHECK"})) return;
  for (const std::string& url : instruction.urls()) check_look_alike_host(instruction, host_of(url), report);
  check_insecure_settings(instruction, report);
  check_unencrypted_sources(instruction, report);
}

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

bool has_verification(std::span<const ShellCommand> commands) {
  return std::ranges::any_of(commands, is_verification);
}

// A step that verifies a file but downloads nothing is taken to verify the downloads of the step before it.
bool only_verifies(const AnalyzedInstruction& instruction) {
  static const Regex kDownloadProgram(R"(\b(curl|wget)\b)");
  return has_verification(instruction.commands) && !kDownloadProgram.matches(instruction.text);
}

bool is_interpreter(const std::string& program) {
  return is_shell(program) || is_one_of(program, {"python", "perl", "ruby", "node", "eval", "source", "."});
}

// One curl or wget command, with its surroundings.
struct Download {
  const ShellCommand& command;
  const ShellCommand* pipe_reader = nullptr;  // the command that the download is piped into, if any
  bool is_verified = false;                   // a later command compares a checksum or a signature

  // As in `curl URL | sh` or `sh -c "$(curl URL)"`.
  bool is_executed() const {
    if (is_interpreter(command.enclosing_program)) return true;
    if (pipe_reader == nullptr) return false;
    // In `curl URL | python -c CODE`, the download is only data.
    const std::string reader = pipe_reader->program();
    return is_shell(reader) || (is_interpreter(reader) && !pipe_reader->has_word("-c"));
  }

  // Whether the download ends up in files, directly or through an unpacker.
  bool is_saved() const {
    // Matches "-o", "-fsSLO", "--output" and "--remote-name".
    static const Regex kCurlOutputOption("^(-[a-zA-Z]*[oO].*|--output.*|--remote-name)$");
    if (!command.enclosing_program.empty()) return false;
    if (pipe_reader != nullptr) {
      const std::string reader = pipe_reader->program();
      return contains_text(reader, "tar") || contains_text(reader, "zip");
    }
    if (command.program() == "wget") return true;
    return !command.redirections.empty() || command.find_word(kCurlOutputOption) != nullptr;
  }
};

void check_curl_certificates(const AnalyzedInstruction& instruction, const ShellCommand& command,
                             Report& report) {
  static const Regex kInsecureOption("^(--insecure|-[fsSLOv]*k[a-zA-Z]*)$");  // matches "-k" and "-fsSLk"
  const ShellWord* option = command.find_word(kInsecureOption);
  if (command.program() != "curl" || option == nullptr) return;
  report.add(instruction, {.rule = "DisabledVerification",
                           .word = option->written,
                           .message = "curl " + option->text + " accepts any certificate",
                           .remedy = "install the CA certificate, and remove this option"});
}

void check_download(const AnalyzedInstruction& instruction, const Download& download, Report& report) {
  static const Regex kUrlScheme("^[a-z]+://");

  // There is no URL among the words if the URL comes from an unknown variable.
  const ShellWord* url = download.command.find_word(kUrlScheme);
  std::string host;
  std::string word = download.command.first_written_word();
  if (url != nullptr) {
    host = host_of(url->text);
    word = url->written;
  }
  if (is_local_host(host)) return;

  check_curl_certificates(instruction, download.command, report);
  const bool lacks_tls = url != nullptr && !host.empty() && !url->text.starts_with("https");
  if (lacks_tls && !download.is_verified) report.add(instruction, plain_http(host, word));

  if (download.is_executed()) {
    report.add(
        instruction,
        {.rule = "PipedDownload",
         .word = word,
         .message = "this download runs unverified, and the step can succeed even if the download fails",
         .remedy = "save the file, check it with sha256sum -c, and then run it; or use ADD --checksum"});
  } else if (!download.is_verified && download.is_saved()) {
    report.add(instruction,
               unverified_download(word, "check the file with sha256sum -c, or use ADD --checksum"));
  }
}

// `next_instruction` is null at the end of the stage.
void check_downloads(const AnalyzedInstruction& instruction, const AnalyzedInstruction* next_instruction,
                     Report& report) {
  const bool next_step_verifies = next_instruction != nullptr && only_verifies(*next_instruction);

  const std::span<const ShellCommand> commands = instruction.commands;
  for (size_t index = 0; index < commands.size(); ++index) {
    const ShellCommand& command = commands[index];
    if (!is_one_of(command.program(), {"curl", "wget"})) continue;

    Download download{.command = command};
    download.is_verified = next_step_verifies || has_verification(commands.subspan(index));
    if (command.terminator == Terminator::Pipe && index + 1 < commands.size()) {
      download.pipe_reader = &commands[index + 1];
    }
    check_download(instruction, download, report);
  }

  const auto* copy = instruction.planned<plan::Copy>();
  if (copy == nullptr || next_step_verifies) return;
  for (const plan::Input& input : copy->inputs) {
    const auto* url = std::get_if<plan::UrlInput>(&input);
    if (url == nullptr || url->checksum || is_local_host(host_of(url->url))) continue;
    report.add(instruction, unverified_download(url->url, "add --checksum=sha256:..."));
  }
}

void check_base_registry(const AnalyzedStage& stage, Report& report) {
  const auto [registry, repository] = cut(stage.planned->base.name, '/');
  if (!repository) return;
  const std::string host = lower(cut(registry, ':').before);
  check_look_alike_host(stage.from, host, report);
}

}  // namespace

void check_trust(const AnalyzedFile& file, Report& report) {
  for (const AnalyzedInstruction* instruction : file.all_instructions()) {
    check_instruction_text(*instruction, report);
  }

  for (const AnalyzedStage& stage : file.stages) {
    check_base_registry(stage, report);
    const std::vector<AnalyzedInstruction>& instructions = stage.instructions;
    for (size_t index = 0; index < instructions.size(); ++index) {
      const bool is_last = index + 1 == instructions.size();
      check_downloads(instructions[index], is_last ? nullptr : &instructions[index + 1], report);
    }
  }
}

}  // namespace slipway::check

// Lint rules for the files that curl, wget and ADD download:
//   PipedDownload        a download is run directly, as in `curl URL | sh`
//   UnverifiedDownload   a download is saved, and no checksum or signature is checked
// The rules PlainHttp and DisabledVerification also apply to these commands.

#include <algorithm>
#include <span>

#include "check/matching.hpp"
#include "check/rules/addresses.hpp"
#include "check/rules/download_command.hpp"
#include "check/rules/rules.hpp"

namespace slipway::check {
namespace {

// Whether the URL gives code that can change at any time, with no sign of the change in the Dockerfile.
bool is_unversioned_code(const std::string& url) {
  // Matches a script, a package, an archive, or a name with no extension, which is usually a program.
  static const Regex kCode(R"((\.(sh|py|run|bin|deb|rpm|whl|tar|gz|tgz|bz2|xz|zst|zip)|/[\w-]+)$)");
  // Matches a signing key, and a package that only configures a repository.
  static const Regex kRepositorySetup(R"((?i)gpg|key|epel-release|packages-microsoft)");

  // The rule MovingRef reports a URL with a word such as "latest".
  if (names_a_version(url) || !moving_part_of_download(url).empty()) return false;
  return kCode.matches(url) && !kRepositorySetup.matches(url) && !is_official_installer(url);
}

// `url` is empty if the URL is unknown.
Problem unverified_download(const std::string& url, const std::string& word, const std::string& remedy) {
  Problem problem{.rule = "UnverifiedDownload",
                  .severity = Severity::Note,
                  .word = word,
                  .message = "nothing verifies this download",
                  .remedy = remedy};
  if (is_unversioned_code(url)) {
    problem.severity = Severity::Warning;
    problem.message = "this URL names no version, and nothing verifies the download";
    problem.remedy = "name a release, and " + remedy;
  }
  return problem;
}

// A step that verifies a file but downloads nothing is taken to verify the downloads of the step before it.
bool only_verifies(const AnalyzedInstruction& instruction) {
  static const Regex kDownloadProgram(R"(\b(curl|wget)\b)");
  return has_verification(instruction.commands) && !kDownloadProgram.matches(instruction.text);
}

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

// With the shell option pipefail, a failed download fails the step.
bool has_pipefail(const AnalyzedInstruction& instruction) {
  if (contains_text(instruction.text, "pipefail")) return true;
  const auto* run = instruction.planned<plan::Run>();
  return run != nullptr && std::ranges::count(run->args, "pipefail") > 0;
}

Problem piped_download(const AnalyzedInstruction& instruction, const Download& download,
                       const std::string& url, const std::string& word) {
  // Without an option such as "-f", curl passes on the server's error page.
  static const Regex kFailOption("^(-[a-zA-Z]*f[a-zA-Z]*|--fail.*)$");
  const bool refuses_error_page =
      download.command.program() == "wget" || download.command.find_word(kFailOption) != nullptr;
  const bool is_careful_install = is_official_installer(url) && refuses_error_page;
  const bool fails_with_download = download.pipe_reader != nullptr && has_pipefail(instruction);

  Problem problem{
      .rule = "PipedDownload",
      .word = word,
      .message = "this download runs unverified, and the step can succeed even if the download fails",
      .remedy = "save the file, check it with sha256sum -c, and then run it; or use ADD --checksum"};
  if (is_careful_install || fails_with_download) {
    problem.severity = Severity::Note;
    problem.message = "this download runs unverified";
  }
  return problem;
}

void check_download(const AnalyzedInstruction& instruction, const Download& download, Report& report) {
  static const Regex kUrlScheme("^[a-z]+://");

  // There is no URL among the words if the URL comes from an unknown variable.
  std::string url;
  std::string host;
  std::string word = download.command.first_written_word();
  if (const ShellWord* url_word = download.command.find_word(kUrlScheme)) {
    url = url_word->text;
    host = host_of(url);
    word = url_word->written;
  }
  if (is_local_host(host)) return;

  check_curl_certificates(instruction, download.command, report);
  const bool lacks_tls = !host.empty() && !url.starts_with("https");
  if (lacks_tls && !download.is_verified) report.add(instruction, plain_http(host, word));

  if (download.is_executed()) {
    report.add(instruction, piped_download(instruction, download, url, word));
  } else if (!download.is_verified && download.is_saved()) {
    report.add(instruction,
               unverified_download(url, word, "check the file with sha256sum -c, or use ADD --checksum"));
  }
}

// `next_instruction` is null at the end of the stage.
void check_downloads_of_step(const AnalyzedInstruction& instruction,
                             const AnalyzedInstruction* next_instruction, Report& report) {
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
    report.add(instruction, unverified_download(url->url, url->url, "add --checksum=sha256:..."));
  }
}

}  // namespace

void check_downloads(const AnalyzedFile& file, Report& report) {
  for (const AnalyzedStage& stage : file.stages) {
    const std::vector<AnalyzedInstruction>& instructions = stage.instructions;
    for (size_t index = 0; index < instructions.size(); ++index) {
      const AnalyzedInstruction* next_instruction = nullptr;
      if (index + 1 < instructions.size()) next_instruction = &instructions[index + 1];
      check_downloads_of_step(instructions[index], next_instruction, report);
    }
  }
}

}  // namespace slipway::check

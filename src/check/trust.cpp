// Downloads that someone else could replace.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/url.hpp"
#include "check/pattern.hpp"
#include "check/subject.hpp"

namespace slipway::check {
namespace {

bool is_loopback(const std::string& host) {
  return matches<R"(^(localhost|127\.[\d.]+|0\.0\.0\.0|\[.*)$)">(host);
}

std::string host_of(const std::string& url) { return lower(cut(Url(url).host, ':').before); }

// One letter added, dropped or changed, or two that changed places.
bool is_a_slip_from(std::string_view one, std::string_view other) {
  const auto ends = std::ranges::mismatch(one, other);
  one.remove_prefix(ends.in1 - one.begin());
  other.remove_prefix(ends.in2 - other.begin());
  while (!one.empty() && !other.empty() && one.back() == other.back())
    one.remove_suffix(1), other.remove_suffix(1);
  return std::max(one.size(), other.size()) == 1 ||
         (one.size() == 2 && other.size() == 2 && one[0] == other[1] && one[1] == other[0]);
}

void check_host(Subject& subject, const Line& line, const std::string& host) {
  struct Known {
    std::string name;
    std::string ending;
    bool is_self_hosted;  // many sites rightly put this name in front of their own
  };
  static const std::vector<Known> all{{"github", "com", false},       {"githubusercontent", "com", false},
                                      {"gitlab", "com", true},        {"pytorch", "org", true},
                                      {"huggingface", "co", false},   {"pypi", "org", true},
                                      {"pythonhosted", "org", false}, {"nvidia", "com", true},
                                      {"radeon", "com", true},        {"anaconda", "org", true},
                                      {"nvcr", "io", true},           {"ghcr", "io", true},
                                      {"docker", "io", true},         {"quay", "io", true}};
  const std::vector<std::string> labels = split(host, '.');
  if (labels.size() < 2 || host.find('$') != std::string::npos) return;
  const std::string& name = labels[labels.size() - 2];
  const std::string domain = name + "." + labels.back();
  const auto is_it = [&](const Known& known) { return domain == known.name + "." + known.ending; };
  if (std::ranges::any_of(all, is_it) ||
      matches<
          R"(^(github\.(io|dev|blog)|gitlab\.io|anaconda\.com|nvidia\.cn|pypa\.io|gcr\.io|pypy\.org|huggingface\.com)$)">(
          domain))
    return;
  for (const Known& known : all) {
    const std::string real = known.name + "." + known.ending;
    const bool is_forged =
        ("." + host).find("." + real + ".") != std::string::npos || is_a_slip_from(domain, real);
    if (is_forged || (!known.is_self_hosted && host.find(known.name) != std::string::npos))
      return subject.add(line, host, "LookAlikeHost", is_forged ? Severity::Error : Severity::Warning,
                         fmt::format("{} looks like {}, but belongs to {}", quote(host), real, quote(domain)),
                         "use " + real + ", unless this is your own mirror");
  }
  if (matches<R"([\x80-\xff]|(^|\.)xn--)">(host))
    subject.add(line, host, "LookAlikeHost", Severity::Warning,
                quote(host) + " has letters outside ASCII, which can imitate another host",
                "type the name again");
}

void check_text(Subject& subject, const Line& line) {
  if (line.as<dockerfile::Label>() != nullptr || line.as<dockerfile::Healthcheck>() != nullptr) return;
  for (const std::string& url : line.addresses()) check_host(subject, line, host_of(url));
  for (
      const std::string& setting : all_matches<
          R"((?i)((?:repo_|s/)?gpgcheck\s*=\s*(?:0|false|no)|--nogpgcheck|--no-gpg-checks|--nosignature|--allow-unauthenticated|)"
          R"(--allow-untrusted|--allow-insecure-repositories|trusted=yes|Allow(?:Unauthenticated|InsecureRepositories)[= "']+(?:true|1)|)"
          R"(Verify-Peer[= "']+false|--no-check-certificate|--trusted-host|--allow-insecure-host|ssl_?verify[= "':]+(?:false|0|no)|)"
          R"(GIT_SSL_NO_VERIFY[= "']+(?:true|1)|StrictHostKeyChecking[= ]+no|(?:PYTHONHTTPSVERIFY|NODE_TLS_REJECT_UNAUTHORIZED)[= "']+0))">(
          line.text)) {
    if (setting.starts_with("repo_") || setting.starts_with("s/"))
      continue;  // packages are still checked; it is being replaced
    subject.add(line, setting, "DisabledVerification", Severity::Warning,
                quote(setting) + " turns off the check of who sent what is downloaded",
                "install the signing key or the certificate authority, and remove this");
  }
  for (
      const std::string& url : all_matches<
          R"re((?i)(?:baseurl|gpgkey|index[-_]url|find-links|clone|ADD)[= "']+((?:http|git|ftp)://[^\s"'\\]+))re">(
          line.text)) {
    const auto* copy = line.as<dockerfile::Copy>();
    if (!is_loopback(host_of(url)) && (copy == nullptr || copy->checksum.empty()))
      subject.add(line, url, "PlainHttp", Severity::Warning, quote(host_of(url)) + " is reached without TLS",
                  "use https://");
  }
}

bool runs_its_input(const std::string& program) {
  return is_shell(program) || matches<R"(^(python|perl|ruby|node|eval|source|\.)$)">(program);
}

// Whether a command from the nth on compares a checksum or a signature.
bool verifies(const Line& line, size_t from = 0) {
  return std::any_of(line.commands.begin() + static_cast<ptrdiff_t>(from), line.commands.end(),
                     [](const Command& command) {
                       if (matches<R"(^(sha\d*|md5|b2)sum$|^openssl$)">(command.program()))
                         return command.next == "|" || !command.outer.empty() ||
                                std::ranges::any_of(command.words, [](const Word& word) {
                                  return matches<"^(-[a-z]*c[a-z]*|--check|-verify)$">(word.text);
                                });
                       return command.program() == "gpgv" || command.has("--verify") ||
                              (command.program() == "cosign" && command.words.size() > 1);
                     });
}

void check_download(Subject& subject, const Line& line, size_t index, bool is_verified) {
  const Command& command = line.commands[index];
  const bool is_curl = command.program() == "curl";
  if (!is_curl && command.program() != "wget") return;
  const auto any_word = [&](bool (*test)(std::string_view)) {
    return std::ranges::find_if(command.words, [&](const Word& word) { return test(word.text); });
  };
  const auto url = any_word(matches<"^[a-z]+://">);
  const std::string host = url == command.words.end() ? "" : host_of(url->text);
  if (is_loopback(host)) return;
  const std::string at = url == command.words.end() ? command.start() : url->written;
  if (const auto flag = any_word(matches<"^(--insecure|-[fsSLOv]*k[a-zA-Z]*)$">);
      is_curl && flag != command.words.end())
    subject.add(line, flag->written, "DisabledVerification", Severity::Warning,
                "curl " + flag->text + " accepts any certificate",
                "install the certificate authority, and remove this");
  if (!host.empty() && !url->text.starts_with("https") && !is_verified)
    subject.add(line, at, "PlainHttp", Severity::Warning, quote(host) + " is reached without TLS",
                "use https://");
  const bool is_piped = command.next == "|" && index + 1 < line.commands.size();
  const Command* reader = is_piped ? &line.commands[index + 1] : nullptr;
  if (runs_its_input(command.outer) || (is_piped && runs_its_input(reader->program()) &&
                                        (!reader->has("-c") || is_shell(reader->program())))) {
    subject.add(line, at, "PipedDownload", Severity::Warning,
                "this download is run unseen, and if it fails the step can still succeed",
                "save it, compare it with sha256sum -c, and then run it; or use ADD --checksum");
  } else if (const bool saves =
                 !is_curl || !command.redirects.empty() ||
                 any_word(matches<"^(-[a-zA-Z]*[oO].*|--output.*|--remote-name)$">) != command.words.end();
             !is_verified && command.outer.empty() &&
             (is_piped ? matches<"tar|zip">(reader->program()) : saves)) {
    subject.add(line, at, "UnverifiedDownload", Severity::Warning, "nothing verifies this download",
                "compare it with sha256sum -c, or use ADD --checksum");
  }
}

void check_add(Subject& subject, const Line& line, bool is_verified) {
  const auto* copy = line.planned<plan::Copy>();
  for (const plan::Input& input : copy == nullptr ? std::vector<plan::Input>() : copy->inputs) {
    const auto* url = std::get_if<plan::UrlInput>(&input);
    if (url != nullptr && !url->checksum && !is_verified && !is_loopback(host_of(url->url)))
      subject.add(line, url->url, "UnverifiedDownload", Severity::Warning, "nothing verifies this download",
                  "add --checksum=sha256:...");
  }
}

}  // namespace

void check_trust(Subject& subject) {
  for (const Line* line : subject.all_lines()) check_text(subject, *line);
  for (const Stage& stage : subject.stages) {
    if (const auto [registry, rest] = cut(stage.planned->base.name, '/'); rest)
      check_host(subject, stage.from, lower(cut(registry, ':').before));
    for (size_t i = 0; i < stage.lines.size(); ++i) {
      const Line& line = stage.lines[i];
      // A step that only verifies is for the download above it.
      const bool is_verified = (i + 1 < stage.lines.size() && verifies(stage.lines[i + 1]) &&
                                !matches<R"(\b(curl|wget)\b)">(stage.lines[i + 1].text));
      for (size_t k = 0; k < line.commands.size(); ++k)
        check_download(subject, line, k, is_verified || verifies(line, k));
      check_add(subject, line, is_verified);
    }
  }
}

}  // namespace slipway::check

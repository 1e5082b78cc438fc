// COPY and ADD.

#include <algorithm>

#include "base/text.hpp"
#include "base/url_masking.hpp"
#include "dockerfile/file_mode.hpp"
#include "dockerfile/patterns.hpp"
#include "plan/remote.hpp"
#include "plan/steps.hpp"

namespace slipway::plan {
namespace {

// Errors of `check` get the place of `word`.
void at_word(const InstructionContext& here, std::string_view word, const std::function<void()>& check) {
  try {
    check();
  } catch (Error& error) {
    error.locate(here.written.place_of(word));
    throw;
  }
}

// "root" needs no /etc/passwd, and --link has none to look other names up in.
std::string owner_of(const std::string& chown, const Copy& step, const InstructionContext& here) {
  std::vector<std::string> parts = split(chown, ':');
  for (std::string& part : parts) {
    if (part == "root") part = "0";
    if (step.link && !part.empty() && !parse_number<uint32_t>(part)) {
      throw here.error("--link cannot look up the name " + quote(part) + " of --chown", "--chown")
          .remedy("give the owner by number, or remove --link");
    }
  }
  return join(parts, ":");
}

GitInput git_input(GitAddress address, const dockerfile::Copy& copy, const std::string& checksum) {
  GitInput& input = address.input;
  if (copy.keep_git_dir && address.keep_git_dir && copy.keep_git_dir != address.keep_git_dir) {
    throw Error(Fault::Input, "--keep-git-dir contradicts the git address").remedy("keep one of them");
  }
  if (!checksum.empty() && !input.commit.empty() && checksum != input.commit) {
    throw Error(Fault::Input, "--checksum contradicts the git address").remedy("keep one of them");
  }
  input.keep_git_dir = address.keep_git_dir.value_or(copy.keep_git_dir.value_or(false));
  input.commit = lower(checksum.empty() ? input.commit : checksum);
  if (input.commit.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw Error(Fault::Input, quote(input.commit) + " is not the hash of a commit")
        .remedy("the checksum of a git source is its commit, or the start of it, in hexadecimal");
  }
  return input;
}

UrlInput url_input(const std::string& url, const dockerfile::Copy& copy, const std::string& checksum) {
  const std::optional<Digest> digest = Digest::try_parse(checksum);
  if (!checksum.empty() && !digest) {
    throw Error(Fault::Input, "--checksum cannot be " + quote(checksum))
        .remedy("write sha256: and 64 lower-case hexadecimal digits; no other algorithm is supported");
  }
  return {url, digest, copy.unpack.value_or(false)};
}

Input input_of(const std::string& source, const dockerfile::Copy& copy, const std::string& checksum) {
  std::optional<GitAddress> git = parse_git_address(source);
  if ((git || is_url(source)) && !copy.is_add) {
    throw Error(Fault::Input, "COPY cannot fetch " + quote(redacted_url(source)))
        .remedy("use ADD for a URL or a git repository");
  }
  if (git) return git_input(std::move(*git), copy, checksum);
  if (is_url(source)) return url_input(source, copy, checksum);
  if (!checksum.empty()) {
    throw Error(Fault::Input, "--checksum cannot be used with the local source " + quote(source))
        .remedy("it is for URLs and git repositories: remove it");
  }
  for (const std::string& part : RootPath(source).parts()) {
    if (dockerfile::has_wildcards(part)) dockerfile::match_name(part, "");  // refuses a malformed one
  }
  return PathInput{source.empty() ? "." : source, copy.unpack.value_or(copy.is_add)};
}

InlineInput inline_input(const dockerfile::Heredoc& heredoc, const InstructionContext& here) {
  if (RootPath(heredoc.name).name() != heredoc.name) {
    throw here.error(quote(heredoc.name) + " cannot be the name of a file", heredoc.name)
        .remedy("give the heredoc a plain name, and put the directories in the destination");
  }
  return {heredoc.name, heredoc.expand ? here.scope.document(heredoc.body()) : heredoc.body()};
}

}  // namespace

Planned<Copy> plan_copy(const dockerfile::Copy& copy, const InstructionContext& here) {
  at_word(here, "--exclude", [&] { const dockerfile::PathFilter filter(copy.excludes); });
  if (!copy.checksum.empty() && copy.sources.size() != 1) {
    throw here.error("--checksum needs exactly one source", "--checksum")
        .remedy("give each source an ADD of its own");
  }
  Copy step{.chmod = here.scope.word(copy.chmod), .parents = copy.parents, .excludes = copy.excludes};
  if (!step.chmod.empty()) at_word(here, "--chmod", [&] { dockerfile::FileMode::parse(step.chmod); });
  step.link = copy.link && step.chmod.empty();  // BuildKit copies in the ordinary way when both are given
  const std::string chown = here.scope.word(copy.chown);
  step.chown = owner_of(chown, step, here);

  std::vector<std::string> history{copy.is_add ? "ADD" : "COPY"};
  if (copy.parents) history.emplace_back("--parents");
  if (!chown.empty()) history.push_back("--chown=" + chown);
  if (!step.chmod.empty()) history.push_back("--chmod=" + step.chmod);
  const std::string checksum = here.scope.word(copy.checksum);
  here.scope.planning().budget.spend(copy.sources.size() * sizeof(Input));
  for (const std::string& written : copy.sources) {
    const std::string source = here.scope.word(written);
    at_word(here, written, [&] { step.inputs.push_back(input_of(source, copy, checksum)); });
    history.push_back(redacted_url(source));
  }
  if (std::ranges::any_of(step.inputs,
                          [](const Input& input) { return std::holds_alternative<PathInput>(input); })) {
    step.from = copy.from.empty() ? Source{Source::Kind::Context} : here.find_source(copy.from);
  }
  for (const auto& heredoc : copy.heredocs) {
    step.inputs.emplace_back(inline_input(heredoc, here));
    history.push_back("<<" + heredoc.name);
  }

  const std::string destination = here.scope.word(copy.destination);
  step.destination = RootPath(here.config.working_dir).resolve(destination);
  step.into_directory =
      destination.empty() || destination == "." || destination.ends_with('/') || destination.ends_with("/.");
  history.push_back(destination + " # buildkit");
  return {std::move(step), join(history, " ")};
}

}  // namespace slipway::plan

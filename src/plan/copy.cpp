// Turns a parsed COPY or ADD into a build step: expands its variables, and validates its flags and sources.
// Both instructions copy paths and heredocs. ADD also fetches URLs and git repositories, and
// unpacks local archives.
// plan_copy() is declared in plan/steps.hpp.

#include <algorithm>
#include <cstdint>
#include <optional>

#include "base/text.hpp"
#include "base/url_masking.hpp"
#include "dockerfile/file_mode.hpp"
#include "dockerfile/patterns.hpp"
#include "image/path_limits.hpp"
#include "plan/remote.hpp"
#include "plan/steps.hpp"

namespace slipway::plan {
namespace {

// Calls `work`, and makes any error point at `word` in the instruction.
void locate_errors_at(std::string_view word, const InstructionContext& context,
                      const std::function<void()>& work) {
  try {
    work();
  } catch (Error& error) {
    error.locate(context.written.place_of(word));
    throw;
  }
}

// Validates the flags that need no expansion.
void validate_copy_flags(const dockerfile::Copy& instruction, const InstructionContext& context) {
  // The filter is discarded. It is constructed only to report a malformed pattern before the build starts.
  locate_errors_at("--exclude", context, [&] { const dockerfile::PathFilter filter(instruction.excludes); });

  if (!instruction.checksum.empty() && instruction.sources.size() != 1) {
    throw context.error("--checksum needs exactly one source", "--checksum")
        .remedy("use a separate ADD for each source");
  }
}

std::string expand_chmod(const dockerfile::Copy& instruction, const InstructionContext& context) {
  std::string mode = context.scope.expand_word(instruction.chmod);
  if (!mode.empty()) locate_errors_at("--chmod", context, [&] { dockerfile::FileMode::parse(mode); });
  return mode;
}

// Replaces "root" with "0" in "user[:group]", so that root works in an image without /etc/passwd.
std::string with_numeric_root(const std::string& chown) {
  std::vector<std::string> names = split(chown, ':');
  for (std::string& name : names) {
    if (name == "root") name = "0";
  }
  return join(names, ":");
}

// COPY --link writes to an empty root file system, which has no /etc/passwd to look names up in.
void require_numeric_owner(const std::string& chown, const InstructionContext& context) {
  for (const std::string& name : split(chown, ':')) {
    if (name.empty() || parse_number<uint32_t>(name).has_value()) continue;
    throw context.error("--link cannot look up the name " + quote(name) + " of --chown", "--chown")
        .remedy("give the owner by number, or remove --link");
  }
}

// A flag and the address may both give keep-git-dir or the commit, but then the two values must agree.
GitInput git_input(GitAddress address, const dockerfile::Copy& instruction, const std::string& checksum) {
  GitInput input = std::move(address.input);
  const std::optional<bool> keep_by_flag = instruction.keep_git_dir;
  const std::optional<bool> keep_by_address = address.keep_git_dir;
  if (keep_by_flag.has_value() && keep_by_address.has_value() && keep_by_flag != keep_by_address) {
    throw Error(Fault::Input, "--keep-git-dir contradicts the git address")
        .remedy("remove the flag, or the option in the address");
  }
  if (!checksum.empty() && !input.commit.empty() && checksum != input.commit) {
    throw Error(Fault::Input, "--checksum contradicts the git address")
        .remedy("remove the flag, or the option in the address");
  }

  input.keep_git_dir = keep_by_flag.value_or(false) || keep_by_address.value_or(false);
  if (!checksum.empty()) input.commit = checksum;
  input.commit = lower(input.commit);
  if (input.commit.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw Error(Fault::Input, quote(input.commit) + " is not the hash of a commit")
        .remedy("the checksum of a git source is the commit's hash, or a prefix of the hash, in hexadecimal");
  }
  return input;
}

UrlInput url_input(const std::string& url, const dockerfile::Copy& instruction, const std::string& checksum) {
  const std::optional<Digest> digest = Digest::try_parse(checksum);
  if (!checksum.empty() && !digest) {
    throw Error(Fault::Input, "--checksum cannot be " + quote(checksum))
        .remedy("write sha256: and 64 lower-case hexadecimal digits; no other algorithm is supported");
  }
  return {.url = url, .checksum = digest, .unpack = instruction.unpack.value_or(false)};
}

PathInput path_input(const std::string& path, const dockerfile::Copy& instruction,
                     const std::string& checksum) {
  if (!checksum.empty()) {
    throw Error(Fault::Input, "--checksum cannot be used with the local source " + quote(path))
        .remedy("remove the flag, which is only for URLs and git repositories");
  }
  // match_name() throws for a malformed pattern. The result of the match does not matter.
  for (const std::string& component : RootPath(path).parts()) {
    if (dockerfile::has_wildcards(component)) dockerfile::match_name(component, "");
  }
  return {.pattern = path.empty() ? "." : path, .unpack = instruction.unpack.value_or(instruction.is_add)};
}

// `source` and `checksum` are already expanded.
Input parse_copy_source(const std::string& source, const dockerfile::Copy& instruction,
                        const std::string& checksum) {
  std::optional<GitAddress> git_address = parse_git_address(source);
  const bool is_remote = git_address.has_value() || is_url(source);
  if (!is_remote) return path_input(source, instruction, checksum);

  if (!instruction.is_add) {
    throw Error(Fault::Input, "COPY cannot fetch " + quote(redacted_url(source)))
        .remedy("use ADD for a URL or a git repository");
  }
  if (git_address) return git_input(std::move(*git_address), instruction, checksum);
  return url_input(source, instruction, checksum);
}

// The name of a heredoc becomes the name of the file.
InlineInput inline_input(const dockerfile::Heredoc& heredoc, const InstructionContext& context) {
  const bool is_plain_file_name = RootPath(heredoc.name).name() == heredoc.name;
  if (!is_plain_file_name) {
    throw context.error(quote(heredoc.name) + " cannot be the name of a file", heredoc.name)
        .remedy("give the heredoc a plain name, and put the directories in the destination");
  }
  std::string content = heredoc.body();
  if (heredoc.expand) content = context.scope.expand_heredoc(content);
  return {.name = heredoc.name, .content = std::move(content)};
}

// Fills in `copy.inputs` and `copy.from`. Returns the text of each input for the image's history.
std::vector<std::string> add_inputs(const dockerfile::Copy& instruction, const InstructionContext& context,
                                    Copy& copy) {
  const std::string checksum = context.scope.expand_word(instruction.checksum);
  context.scope.state().budget.spend(instruction.sources.size() * sizeof(Input));

  std::vector<std::string> history_words;
  for (const std::string& unexpanded : instruction.sources) {
    const std::string source = context.scope.expand_word(unexpanded);
    locate_errors_at(unexpanded, context,
                     [&] { copy.inputs.push_back(parse_copy_source(source, instruction, checksum)); });
    history_words.push_back(redacted_url(source));
  }

  // A step with only URLs or heredocs does not depend on the build context.
  const auto is_path = [](const Input& input) { return std::holds_alternative<PathInput>(input); };
  if (std::ranges::any_of(copy.inputs, is_path)) {
    copy.from = {.kind = Source::Kind::Context};
    if (!instruction.from.empty()) copy.from = context.find_source(instruction.from);
  }

  for (const dockerfile::Heredoc& heredoc : instruction.heredocs) {
    copy.inputs.emplace_back(inline_input(heredoc, context));
    history_words.push_back("<<" + heredoc.name);
  }
  return history_words;
}

bool is_written_as_directory(const std::string& path) {
  return path.empty() || path == "." || path.ends_with('/') || path.ends_with("/.");
}

}  // namespace

PlannedAction<Copy> plan_copy(const dockerfile::Copy& instruction, const InstructionContext& context) {
  validate_copy_flags(instruction, context);
  Copy copy{.chmod = expand_chmod(instruction, context),
            .parents = instruction.parents,
            .excludes = instruction.excludes};

  // BuildKit ignores --link when --chmod is given too.
  copy.link = instruction.link && copy.chmod.empty();
  const std::string chown = context.scope.expand_word(instruction.chown);
  copy.chown = with_numeric_root(chown);
  if (copy.link) require_numeric_owner(copy.chown, context);

  const std::vector<std::string> input_words = add_inputs(instruction, context, copy);
  const std::string destination = context.scope.expand_word(instruction.destination);
  copy.destination = RootPath(context.config.working_dir).resolve(destination);
  image::check_path_length(copy.destination.str());
  copy.into_directory = is_written_as_directory(destination);

  // BuildKit's history shows only these three flags, always in this order.
  std::string created_by = instruction.is_add ? "ADD" : "COPY";
  if (copy.parents) created_by += " --parents";
  if (!chown.empty()) created_by += " --chown=" + chown;
  if (!copy.chmod.empty()) created_by += " --chmod=" + copy.chmod;
  for (const std::string& word : input_words) created_by += " " + word;
  created_by += " " + destination + " # buildkit";
  return {.action = std::move(copy), .created_by = std::move(created_by)};
}

}  // namespace slipway::plan

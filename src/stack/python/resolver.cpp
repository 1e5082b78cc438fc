#include "stack/python/resolver.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/url_masking.hpp"
#include "stack/lock/project.hpp"
#include "stack/python/uv_output.hpp"

namespace slipway::stack {

const Words kInstallers{"uv==0.13.15",     "sccache==0.16.0",        "build==1.6.1",
                        "packaging==26.4", "pyproject-hooks==1.3.3", "tomli==2.5.0"};
const Words kCondaInstaller{"py-rattler==0.30.0"};

namespace {

// What uv prints for a file of an index that gives no upload times.
constexpr std::string_view kUndatedSign = "is missing an upload date";
// What kit/host/sitecustomize.py prints before the directory of a source that uv would have built.
constexpr std::string_view kSourceSign = "slipway-source: ";

bool mentions(const std::string& message, const std::string& name) {
  return std::ranges::any_of(split(replace_all(message, "\n", " "), ' '), [&](const std::string& word) {
    return required_name(word.substr(0, word.find_first_of("{,'"))) == name;
  });
}

// The text between `opening` and the next `closing`; empty if there is none.
std::string text_after(const std::string& text, std::string_view opening, char closing) {
  const size_t start = text.find(opening);
  if (start == std::string::npos) return "";
  return cut(text.substr(start + opening.size()), closing).before;
}

// `requirement` is how uv names the source in `directory`: NAME==VERSION or NAME @ URL.
Metadata read_sdist(const std::string& requirement, const fs::path& directory,
                    const ResolveRequest& question) {
  Component package{.name = required_name(requirement)};
  for (const std::string& wanted : question.wanted()) {
    if (required_name(wanted) == package.name) append(package.extras, extras_of(wanted));
  }
  const Project project = read_project(package, files_of_directory(directory));
  Metadata metadata{package.name, project.version, project.run_requires, package.extras};
  if (requirement.starts_with(package.name + "==")) metadata.version = text_after(requirement, "==", ' ');
  for (const Metadata& built : question.late_of_sdists) {
    if (built.name == metadata.name && (built.version.empty() || built.version == metadata.version))
      append(metadata.needs, built.needs);
  }
  return metadata;
}

// Adds to `findings` what keeps this answer of uv from counting. False if there is nothing new.
bool learn_from(const CommandResult& result, const ResolveRequest& question, UvFindings& findings) {
  if (result.errors.find(kUndatedSign) != std::string::npos && findings.undated_indexes.empty()) {
    // uv does not say which index it was.
    findings.undated_indexes = own_indexes_of(question);
    if (!findings.undated_indexes.empty()) return true;
  }
  const std::string directory = text_after(result.errors, kSourceSign, '\n');
  const std::string requirement = text_after(result.errors, " build `", '`');
  if (result.status == 0 || directory.empty() || required_name(requirement).empty()) return false;
  Metadata sdist = read_sdist(requirement, directory, question);
  if (sdist.version.empty()) {
    // uv needs some version. Its message may lack the extras that were asked for.
    sdist.version = "0";
    const Words wanted = question.wanted();
    const auto own = std::ranges::find_if(wanted, [&](const std::string& one) {
      return required_name(one) == sdist.name && one.find('@') != std::string::npos;
    });
    append(findings.unversioned, {own == wanted.end() ? requirement : *own});
  }
  const auto is_same = [&](const Metadata& known) {
    return known.name == sdist.name && known.version == sdist.version;
  };
  if (std::ranges::any_of(findings.sdists, is_same)) return false;
  findings.sdists.push_back(std::move(sdist));
  return true;
}

Error error_for(const CommandResult& result, const ResolveRequest& question) {
  Words lines = split(trim(mask_credentials(result.errors)), '\n');
  std::erase_if(lines, [](const std::string& line) { return line.starts_with("warning: "); });
  const std::string said = join(lines, "\n");
  if (said.find("Failed to fetch") != std::string::npos || said.find("Request failed") != std::string::npos) {
    return Error(Fault::Host, said)
        .remedy(
            "check the index's address and the network; the site settings can name a mirror and authorities");
  }
  if (result.errors.find(kUndatedSign) != std::string::npos) {
    return Error(Fault::Input, "the default index gives no upload times, which exclude_newer needs:\n" + said)
        .remedy("lock against an index that gives them, or remove exclude_newer and name the versions");
  }
  std::string remedy = "choose versions that agree, or accept a mismatch with relax";
  for (const std::string& requirement : question.late) {
    if (mentions(said, required_name(requirement)))
      remedy +=
          "; a built wheel asked for " + requirement + ", which slipway lock --update COMPONENT forgets";
  }
  return Error(Fault::Input, said).remedy(remedy);
}

}  // namespace

CommandResult Resolver::run_uv(const Words& arguments, const fs::path& directory) {
  // A build back end gets as far as this module, and no further.
  fs::create_directories(directory / "no-builds");
  write_file(directory / "no-builds/sitecustomize.py", embedded_directory("kit").at("host/sitecustomize.py"));
  Command command{.args = {tools_.directory_of(kInstallers[0]) / "bin/uv", "pip", "compile", "--no-header",
                           "--no-build-isolation", "--python", require_program("python3", "python3-pip")},
                  .env = tools_.environment(),
                  .directory = directory};
  command.args.insert(command.args.end(), arguments.begin(), arguments.end());
  std::erase(command.env, "PYTHONPATH");
  // uv takes a day to end at midnight of the local time zone.
  append(command.env, {"PYTHONPATH=" + (directory / "no-builds").string(),
                       "XDG_CONFIG_HOME=" + directory.string(), "TZ=UTC"});
  return run_command(command);
}

std::vector<PinnedPackage> Resolver::attempt(const ResolveRequest& question, UvFindings& findings,
                                             const std::vector<PinnedPackage>& preferred, Refresh refresh) {
  if (question.wanted().empty()) return {};
  const TempDir directory;
  const fs::path pins_file = directory.path() / "pins.txt";
  std::string preferences;
  for (const PinnedPackage& pin : preferred) {
    if (!pin.version.empty()) preferences += pin.name + "==" + pin.version + "\n";
  }
  const auto compile = [&](const Words& more) {
    Words arguments = write_uv_input(question, findings, directory.path());
    append(arguments, more);
    return run_uv(arguments, directory.path());
  };

  // The first answer has the versions and their indexes. uv prefers the versions in its output file.
  CommandResult versions;
  do {
    write_file(pins_file, preferences);
    Words arguments{"--output-file=pins.txt", "--no-annotate", "--emit-index-annotation"};
    if (std::exchange(refresh, Refresh::No) == Refresh::Yes) arguments.emplace_back("--refresh");
    versions = compile(arguments);
  } while (learn_from(versions, question, findings));
  if (versions.status != 0) throw error_for(versions, question);

  // The second answer has the files of those versions.
  const CommandResult files =
      compile({"--constraints=pins.txt", "--format=pylock.toml", "--generate-hashes"});
  if (files.status != 0) throw error_for(files, question);
  std::vector<PinnedPackage> pins = read_uv_answer(question, read_file(pins_file), files.output);
  for (PinnedPackage& pin : pins) {
    if (std::ranges::count(findings.unversioned, pin.name, required_name) > 0) pin.version.clear();
  }
  return pins;
}

// A wheel from an index of its own may need packages that only this index has, as a ROCm torch needs its
// Triton. They are given to that index when the default one has failed to serve them, so that it shadows
// nothing.
bool Resolver::widen(ResolveRequest& question, const std::string& failure) {
  bool widened = false;
  for (const auto& [name, index] : Variables(question.index_of)) {
    ResolveRequest alone{.requirements = {.indexes = {index}},
                         .excluded = question.excluded,
                         .python = question.python,
                         .glibc = question.glibc};
    for (const std::string& one : question.requirements.wanted) {
      if (required_name(one) == name) alone.requirements.wanted.push_back(one);
    }
    UvFindings findings;
    for (const PinnedPackage& pin : attempt(alone, findings, {}, Refresh::No)) {
      if (pin.url.empty() || !mentions(failure, pin.name)) continue;
      if (!question.index_of.emplace(pin.name, index).second) continue;
      question.requirements.wanted.push_back(pin.name);
      widened = true;
    }
  }
  return widened;
}

std::vector<PinnedPackage> Resolver::python(ResolveRequest question,
                                            const std::vector<PinnedPackage>& preferred, Refresh refresh) {
  UvFindings findings;
  Words concessions;
  for (;;) {
    try {
      std::vector<PinnedPackage> pins =
          attempt(question, findings, preferred, std::exchange(refresh, Refresh::No));
      if (!findings.undated_indexes.empty())
        say_("exclude_newer is not applied to " + join(findings.undated_indexes, ", ") + ": no upload times");
      for (const std::string& concession : concessions) say_(concession);
      return pins;
    } catch (const Error& error) {
      if (error.fault() != Fault::Input || !question.sdist_of.empty()) throw;
      if (widen(question, error.what())) continue;
      const auto is_at_fault = [&](const std::string& one) {
        return mentions(error.what(), required_name(one));
      };
      const auto relaxed = std::ranges::find_if(question.relaxed, is_at_fault);
      if (relaxed != question.relaxed.end()) {
        concessions.push_back("no version of " + required_name(*relaxed) + " fits, so relax leaves it out");
        question.relaxed.erase(relaxed);
      } else if (!question.base_packages.empty() && std::exchange(findings.keeps_whole_base, false)) {
        concessions.push_back("packages of the base conflict with the stack's, and may stop working: " +
                              std::string(error.what()));
      } else {
        throw;
      }
    }
  }
}

std::vector<PinnedPackage> Resolver::conda(const Words& specifications, const std::string& glibc) {
  Words all;
  Words required;
  for (const std::string& specification : specifications) {
    all.push_back(cut(specification, '?').before);
    if (!specification.ends_with('?')) required.push_back(specification);
  }
  try {
    return solve_conda(all, glibc);
  } catch (const Error& error) {
    if (error.fault() != Fault::Input || required == all) throw;
    say_("going on without the optional tools: " + std::string(trim(error.what())));
  }
  if (required.empty()) return {};
  return solve_conda(required, glibc);
}

std::vector<PinnedPackage> Resolver::solve_conda(const Words& specifications, const std::string& glibc) {
  Command command{.args = {"solve", glibc}, .env = tools_.environment(), .input = join(specifications, "\n")};
  command.env.push_back("PYTHONPATH=" + tools_.directory_of(kCondaInstaller[0]).string());
  const CommandResult result = run_kit_script("conda/conda.py", command);
  if (result.status != 0) {
    const size_t cause = result.errors.rfind("Error: ");
    const bool unsolvable = result.errors.find("SolverError") != std::string::npos ||
                            result.errors.find("MatchSpec") != std::string::npos;
    throw Error(unsolvable ? Fault::Input : Fault::Host,
                "conda-forge cannot give " + join(specifications, ", ") + ": " +
                    mask_credentials(result.errors.substr(cause == std::string::npos ? 0 : cause + 7)))
        .remedy(unsolvable ? "check the names and versions"
                           : "check the network; the site settings can name a mirror");
  }
  std::vector<PinnedPackage> pins;
  for (const std::string& line : split(trim(result.output), '\n')) {
    const Words fields = split(line + " ", ' ');
    pins.push_back(
        {.name = fields.at(0), .version = fields.at(1), .hashes = {fields.at(3)}, .build = fields.at(2)});
  }
  return pins;
}

}  // namespace slipway::stack

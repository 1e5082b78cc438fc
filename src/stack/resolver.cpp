#include "stack/resolver.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/version.hpp"
#include "site/git.hpp"
#include "site/url.hpp"
#include "stack/values.hpp"

namespace slipway::stack {

const Words kInstallers{"uv==0.13.15",     "sccache==0.16.0",        "build==1.6.1",
                        "packaging==26.4", "pyproject-hooks==1.3.3", "tomli==2.5.0"};
const Words kCondaInstaller{"py-rattler==0.30.0"};

namespace {

std::string processor_name() {
  utsname names{};
  ::uname(&names);
  return names.machine;
}

// uv knows these of the manylinux platforms.
std::string platform_for(const std::string& glibc) {
  const Version version = parse_version(glibc + ".0").value_or(Version{2, 28});
  const int minor = version[1] >= 31 ? std::min(version[1], 40) : version[1] >= 28 ? 28 : 17;
  return fmt::format("{}-manylinux_2_{}", processor_name(), minor);
}

// The stack's indexes come before the default one. A component's index serves only the names that are given
// to it.
std::string project_for(const Question& question) {
  Words wanted = question.requirements.wanted;
  append(wanted, question.requirements.fixed);
  std::string text = "[project]\nname = \"the-stack\"\nversion = \"0\"\ndependencies = [\n";
  for (const std::string& one : wanted) text += toml_string(one) + ",\n";
  Words overrides = question.overrides;
  append(overrides, question.requirements.fixed);
  text += "]\n[tool.uv]\noverride-dependencies = [\n";
  for (const std::string& one : overrides) text += toml_string(one) + ",\n";
  text += "]\n";
  for (const std::string& url : question.requirements.indexes)
    text += "[[tool.uv.index]]\nurl = " + toml_string(url) + "\n";
  for (const auto& [name, url] : question.index_of) {
    text += fmt::format("[[tool.uv.index]]\nname = \"for-{0}\"\nurl = {1}\nexplicit = true\n", name,
                        toml_string(url));
    text += fmt::format("[tool.uv.sources.{0}]\nindex = \"for-{0}\"\n", name);
  }
  if (!question.sdist_of.empty())
    text += "[[tool.uv.dependency-metadata]]\nname = " + toml_string(question.sdist_of) +
            "\nrequires-dist = []\n";
  return text;
}

std::string page_of_links(const Words& urls) {
  std::string page = "<!DOCTYPE html>\n";
  for (const std::string& url : urls)
    page += "<a href=\"" + replace_all(replace_all(url, "&", "&amp;"), "\"", "&quot;") + "\">file</a>\n";
  return page;
}

// The index of each name, from the lines "NAME==VERSION" and "# from URL".
Variables indexes_in(const std::string& compiled) {
  Variables indexes;
  std::string name;
  for (const std::string& line : split(compiled, '\n')) {
    if (std::string_view rest = trim(line); consume_prefix(rest, "# from ")) {
      indexes[name] = site::with_final_slash(std::string(rest));
    } else if (!required_name(line).empty()) {
      name = required_name(line);
    }
  }
  return indexes;
}

std::string text_at(const TomlValue& table, const char* key) {
  return table.find(key) == nullptr ? "" : table.find(key)->text();
}

// `allowed` are the only hashes that may be taken, if there are any.
Pin pin_of(const TomlValue& package, bool by_url, const Words& allowed) {
  Pin pin{.name = text_at(package, "name"), .version = text_at(package, "version")};
  if (const auto* vcs = package.find("vcs")) {
    pin.url = text_at(*vcs, "url");
    pin.commit = text_at(*vcs, "commit-id");
    pin.folder = text_at(*vcs, "subdirectory");
    pin.source = true;
    return pin;
  }
  for (const char* key : {"wheels", "archive", "sdist"}) {
    if (package.find(key) == nullptr || !pin.hashes.empty()) continue;
    for (const TomlValue* file : items_of(*package.find(key))) {
      const std::string hash =
          file->find("hashes") == nullptr ? "" : text_at(*file->find("hashes"), "sha256");
      const std::string url = cut(text_at(*file, "url"), '#').before;
      if (hash.empty() || !is_url(url) || !pin.url.empty() ||
          (!allowed.empty() && std::ranges::count(allowed, hash) == 0))
        continue;
      pin.hashes.push_back(hash);
      pin.source = !cut(url, '?').before.ends_with(".whl");
      if (by_url || key == std::string("archive")) pin.url = site::Url(url).without_credentials();
    }
  }
  if (!pin.hashes.empty()) return pin;
  throw Error(Fault::Input,
              fmt::format("no file of {} {} for this platform has {}", pin.name, pin.version,
                          allowed.empty() ? "a URL and a SHA-256" : "one of the hashes that are given"))
      .remedy(allowed.empty() ? "a package on this machine is better as a component"
                              : "make the hashes anew, for Linux and this Python");
}

}  // namespace

std::string Question::digest() const {
  KeyHasher hash("question");
  const auto add = [&](const char* tag, Words words) {
    std::ranges::sort(words);
    hash.add_all(tag, words);
  };
  add("wanted", requirements.wanted), add("constraints", requirements.constraints),
      add("fixed", requirements.fixed);
  add("links", requirements.find_links), add("files", requirements.file_urls), add("overrides", overrides),
      add("excluded", excluded);
  hash.add_all("indexes", requirements.indexes);
  for (const auto& [name, hashes] : requirements.hashes) hash.add_all(name, hashes);
  for (const auto& [name, url] : index_of) hash.add(name, url);
  return hash.add("python", python).add("platform", platform_for(glibc)).finish().hex().substr(0, 16);
}

CommandResult run_kit_script(const std::string& path, Command command) {
  command.args.insert(command.args.begin(), {require_program("python3", "python3-pip").string(), "-c",
                                             embedded_folder("kit").at(path)});
  command.folder = "/";  // so that no file of the user's is imported
  return run_command(command);
}

const Words& Resolver::environment() {
  if (scratch_) return env_;
  env_ = site::git_variables(settings_);
  const fs::path bundle = scratch_.emplace().path() / "authorities.pem";
  write_file(bundle, settings_.trusted_certificates());
  // What is locked must depend on the stack and the site alone, and be found again inside a step.
  env_.insert(env_.end(),
              {"SSL_CERT_FILE=" + bundle.string(), "PIP_CERT=" + bundle.string(),
               "GIT_SSL_CAINFO=" + bundle.string(), "UV_PYTHON_DOWNLOADS=never", "NO_COLOR=1", "UV_NO_WRAP=1",
               "UV_INDEX", "UV_DEFAULT_INDEX", "UV_FIND_LINKS", "UV_CONSTRAINT", "UV_OVERRIDE", "UV_PYTHON",
               "UV_TORCH_BACKEND", "UV_NO_CONFIG", "UV_CONFIG_FILE", "VIRTUAL_ENV", "PYTHONPATH"});
  const auto set = [&](const std::string& name, const std::string& value) {
    env_.push_back(value.empty() ? name : name + "=" + value);
  };
  set("UV_INDEX_URL", settings_.python_index);
  set("UV_EXTRA_INDEX_URL", join(settings_.python_extra_indexes, " "));
  set("CONDA_CHANNEL_ALIAS", settings_.conda_channel_alias);
  set("SLIPWAY_CONDA_FORGE",
      settings_.conda_mirrors.contains("conda-forge") ? settings_.conda_mirrors.at("conda-forge") : "");
  return env_;
}

fs::path Resolver::tool_folder(const std::string& requirement) {
  const fs::path cache =
      host_variable("XDG_CACHE_HOME").value_or(host_variable("HOME").value_or("/tmp") + "/.cache");
  fs::path folder = fs::absolute(cache / "slipway-tools" / replace_all(requirement, "==", "-"));
  if (fs::exists(folder)) return folder;
  create_private_folder(folder.parent_path());
  const TempDir staging(folder.parent_path());
  Command pip{
      .args = {require_program("python3", "python3-pip"), "-m", "pip", "install", "-q", "--no-compile",
               "--only-binary=:all:", "--target", staging.path() / "new", requirement},
      .env = environment(),
      .folder = staging.path()};
  if (!settings_.python_index.empty()) pip.env.push_back("PIP_INDEX_URL=" + settings_.python_index);
  if (settings_.python_index.starts_with("http:"))
    pip.env.push_back("PIP_TRUSTED_HOST=" + site::Url(settings_.python_index).host);
  if (const CommandResult result = run_command(pip); result.status != 0) {
    throw Error(Fault::Host, "cannot install " + requirement + ", which locking needs: " +
                                 site::mask_credentials(std::string(trim(result.errors))))
        .remedy(
            "install Python 3.10 or later with pip (on Debian: apt-get install python3-pip), and check the "
            "network");
  }
  std::error_code ignored;  // another process may have been first
  fs::rename(staging.path() / "new", folder, ignored);
  return folder;
}

std::string Resolver::uv() {
  if (uv_.empty()) uv_ = tool_folder(kInstallers[0]) / "bin/uv";
  return uv_;
}

std::string Resolver::compile(const Question& question, const fs::path& folder, const Words& arguments) {
  Command command{.args = {uv(), "pip", "compile", "pyproject.toml", "--quiet", "--no-header", "--python",
                           require_program("python3", "python3-pip"), "--python-version", question.python,
                           "--python-platform", platform_for(question.glibc)},
                  .env = environment(),
                  .folder = folder};
  command.env.push_back("XDG_CONFIG_HOME=" + folder.string());
  const auto pass = [&](const std::string& flag, const std::string& file, const std::string& text) {
    if (text.empty()) return;
    write_file(folder / file, text + "\n");
    command.args.insert(command.args.end(), {flag, file});
  };
  pass("--excludes", "excluded.txt", join(question.excluded, "\n"));
  pass("--constraints", "constraints.txt", join(question.requirements.constraints, "\n"));
  pass("--find-links", "links.html",
       question.requirements.file_urls.empty() ? "" : page_of_links(question.requirements.file_urls));
  for (const std::string& url : question.requirements.find_links)
    command.args.push_back("--find-links=" + url);
  if (!question.requirements.indexes.empty())
    command.args.emplace_back("--index-strategy=unsafe-first-match");
  if (!question.sdist_of.empty()) command.args.emplace_back("--no-binary=:all:");
  command.args.insert(command.args.end(), arguments.begin(), arguments.end());
  const CommandResult result = run_command(command);
  if (result.status == 0) return result.output;
  const std::string said = site::mask_credentials(std::string(trim(result.errors)));
  if (said.find("Failed to fetch") != std::string::npos || said.find("Request failed") != std::string::npos)
    throw Error(Fault::Host, said)
        .remedy(
            "check the index's address and the network; the site settings can name a mirror and authorities");
  throw Error(Fault::Input, said).remedy("choose versions that agree, or accept a mismatch with relax");
}

std::vector<Pin> Resolver::attempt(const Question& question, const std::vector<Pin>& preferred,
                                   bool refresh) {
  const Requirements& asked = question.requirements;
  if (asked.wanted.empty() && asked.fixed.empty()) return {};
  const TempDir folder;
  write_file(folder.path() / "pyproject.toml", project_for(question));
  std::string preferences;
  for (const Pin& pin : preferred)
    preferences += pin.version.empty() ? "" : pin.name + "==" + pin.version + "\n";
  write_file(folder.path() / "pins.txt", preferences);

  Words first{"--output-file=pins.txt", "--no-annotate", "--emit-index-annotation"};
  Words second{"--constraints=pins.txt", "--format=pylock.toml", "--generate-hashes"};
  if (refresh) first.emplace_back("--refresh");
  Words own_indexes = asked.indexes;
  for (const auto& entry : question.index_of) append(own_indexes, {entry.second});
  for (std::string& url : own_indexes) url = site::with_final_slash(url);
  compile(question, folder.path(), first);
  Variables indexes = indexes_in(read_file(folder.path() / "pins.txt"));
  const TomlValue answer = TomlValue::parse(compile(question, folder.path(), second), "<uv's answer>");

  std::vector<Pin> pins;
  if (answer.find("packages") == nullptr) return pins;
  for (const TomlValue& package : answer.find("packages")->items()) {
    const std::string name = text_at(package, "name");
    const bool by_url = name == question.sdist_of || std::ranges::count(own_indexes, indexes[name]) > 0 ||
                        !is_url(indexes[name]) || std::ranges::any_of(asked.find_links, [&](const auto& url) {
                          return site::with_final_slash(url) == indexes[name];
                        });
    pins.push_back(pin_of(package, by_url, asked.hashes.contains(name) ? asked.hashes.at(name) : Words()));
  }
  return pins;
}

// A wheel from an index of its own may need packages that only this index has, as a ROCm torch needs its
// Triton. They are given to that index when the default one has failed to serve them, so that it shadows
// nothing.
bool Resolver::widen(Question& question, const std::string& failure) {
  bool widened = false;
  for (const auto& [name, index] : Variables(question.index_of)) {
    Question alone{.requirements = {.indexes = {index}},
                   .excluded = question.excluded,
                   .python = question.python,
                   .glibc = question.glibc};
    for (const std::string& one : question.requirements.wanted) {
      if (required_name(one) == name) alone.requirements.wanted.push_back(one);
    }
    for (const Pin& pin : attempt(alone, {}, false)) {
      const bool is_named = std::ranges::any_of(
          split(failure, ' '), [&](const auto& word) { return required_name(word) == pin.name; });
      if (pin.url.empty() || !is_named || !question.index_of.emplace(pin.name, index).second) continue;
      question.requirements.wanted.push_back(pin.name);
      widened = true;
    }
  }
  return widened;
}

std::vector<Pin> Resolver::python(Question question, const std::vector<Pin>& preferred, bool refresh) {
  for (;;) {
    try {
      return attempt(question, preferred, refresh);
    } catch (const Error& error) {
      if (error.fault() != Fault::Input || !question.sdist_of.empty() || !widen(question, error.what()))
        throw;
    }
  }
}

std::vector<Pin> Resolver::conda(const Words& specifications, const std::string& glibc) {
  Command command{.args = {"solve", glibc}, .env = environment(), .input = join(specifications, "\n")};
  command.env.push_back("PYTHONPATH=" + tool_folder(kCondaInstaller[0]).string());
  const CommandResult result = run_kit_script("conda/conda.py", command);
  if (result.status != 0) {
    const size_t cause = result.errors.rfind("Error: ");
    const bool unsolvable = result.errors.find("SolverError") != std::string::npos ||
                            result.errors.find("MatchSpec") != std::string::npos;
    throw Error(unsolvable ? Fault::Input : Fault::Host,
                "conda-forge cannot give " + join(specifications, ", ") + ": " +
                    site::mask_credentials(result.errors.substr(cause == std::string::npos ? 0 : cause + 7)))
        .remedy(unsolvable ? "check the names and versions"
                           : "check the network; the site settings can name a mirror");
  }
  std::vector<Pin> pins;
  for (const std::string& line : split(trim(result.output), '\n')) {
    const Words fields = split(line + " ", ' ');
    pins.push_back(
        {.name = fields.at(0), .version = fields.at(1), .hashes = {fields.at(3)}, .build = fields.at(2)});
  }
  return pins;
}

}  // namespace slipway::stack

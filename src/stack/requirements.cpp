#include "stack/requirements.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "dockerfile/encoding.hpp"
#include "site/url.hpp"
#include "stack/values.hpp"

namespace slipway::stack {
namespace {

// "-rFILE", "-r FILE", "--requirement FILE" and "--requirement=FILE" alike.
Cut split_option(std::string_view line) {
  const size_t end = line.starts_with("--") ? std::min(line.size(), line.find_first_of(" \t=")) : 2;
  const std::string_view rest = trim(line.substr(std::min(end, line.size())));
  return {std::string(line.substr(0, end)), std::string(trim(rest.substr(rest.starts_with('=') ? 1 : 0)))};
}

// An "@" after the host starts a ref, and the user of an ssh address is no secret.
bool holds_password(const std::string& line) {
  return std::ranges::any_of(split(line, ' '), [](const std::string& word) {
    const site::Url url(word);
    return !url.scheme.empty() && !url.scheme.ends_with("ssh") && !url.credentials.empty();
  });
}

class RequirementsReader {
 public:
  RequirementsReader(const ReadFile& read, Requirements& to) : read_(read), to_(to) {}

  void add_file(const std::string& path, Words& list) {
    if (!seen_.insert(path).second) return;
    const std::optional<std::string> bytes = read_(path);
    if (!bytes)
      throw Error(Fault::Input, "there is no file " + quote(path))
          .remedy("check the path of the requirements");
    std::string line;
    int number = 0;
    for (const std::string& part : split(dockerfile::decode_text(*bytes, path) + "\n", '\n')) {
      ++number;
      line += trim(part.substr(0, (" " + replace_all(part, "\t", " ")).find(" #")));
      if (line.ends_with('\\')) {
        line.back() = ' ';
        continue;
      }
      try {
        add_line(std::string(trim(std::exchange(line, ""))), path, list);
      } catch (Error& error) {
        error.locate({path, number, 0, site::mask_credentials(part)});
        throw;
      }
    }
  }

 private:
  void add_line(std::string line, const fs::path& path, Words& list) {
    if (line.empty()) return;
    if (holds_password(line))
      throw Error(Fault::Input, "a password in a URL would end up in the lock").remedy("put it in ~/.netrc");
    if (line.starts_with('-')) {
      const auto [option, value] = split_option(line);
      const std::string named = (path.parent_path() / *value).lexically_normal();
      if (option == "-r" || option == "--requirement") return add_file(named, list);
      if (option == "-c" || option == "--constraint") return add_file(named, to_.constraints);
      if (option == "-i" || option == "--index-url" || option == "--extra-index-url")
        return append(to_.indexes, {*value});
      if ((option == "-f" || option == "--find-links") && is_url(*value))
        return append(to_.find_links, {*value});
      const Words idle{"--pre", "--prefer-binary", "--only-binary", "--require-hashes", "--trusted-host"};
      if (std::ranges::count(idle, option) > 0) return;
    }
    if (const size_t egg = line.find("#egg="); egg != std::string::npos && line.starts_with("git+"))
      line = cut(line.substr(egg + 5), '&').before + " @ " + line.substr(0, egg);
    const std::string name = required_name(line);
    if (name.empty() || name.ends_with("-whl")) {
      throw Error(Fault::Input, quote(line) + " cannot be locked")
          .remedy("write NAME>=VERSION or NAME @ URL; make a local folder or a repository a component");
    }
    const size_t options = line.find(" --");
    for (const std::string& word :
         split(replace_all(line.substr(std::min(options, line.size())), "=", " "), ' ')) {
      if (word.starts_with("sha256:")) to_.hashes[name].push_back(word.substr(word.find(':') + 1));
    }
    append(list, {std::string(trim(line.substr(0, options)))});
  }

  const ReadFile& read_;
  Requirements& to_;
  std::set<std::string> seen_;
};

const TomlValue& needed_member(const TomlValue& table, const char* key) {
  if (const TomlValue* value = table.find(key)) return *value;
  throw table.error(std::string("this entry has no ") + key)
      .remedy("a package on this machine is better as a component");
}

std::string url_with_hash(const TomlValue& file) {
  return read_url(needed_member(file, "url")) +
         "#sha256=" + needed_member(needed_member(file, "hashes"), "sha256").text();
}

}  // namespace

void add_requirements_file(const std::string& path, const ReadFile& read, Requirements& to) {
  RequirementsReader(read, to).add_file(path, to.wanted);
}

void add_pylock(const fs::path& file, Requirements& to) {
  const TomlValue top = TomlValue::read(file);
  for (const TomlValue& package : needed_member(top, "packages").items()) {
    std::string line = read_distribution(needed_member(package, "name"));
    if (const auto* vcs = package.find("vcs")) {
      line += " @ git+" + read_word(needed_member(*vcs, "url")) + "@" +
              read_word(needed_member(*vcs, "commit-id"));
      if (const auto* folder = vcs->find("subdirectory")) line += "#subdirectory=" + read_word(*folder);
    } else if (const auto* archive = package.find("archive")) {
      line += " @ " + url_with_hash(*archive);
    } else {
      line += "==" + read_word(needed_member(package, "version"));
      std::vector<const TomlValue*> files;
      if (const auto* wheels = package.find("wheels")) files = items_of(*wheels);
      if (const auto* sdist = package.find("sdist")) files.push_back(sdist);
      for (const TomlValue* one : files) {
        to.file_urls.push_back(url_with_hash(*one));
        to.hashes[required_name(line)].push_back(
            to.file_urls.back().substr(to.file_urls.back().rfind('=') + 1));
      }
    }
    if (const auto* marker = package.find("marker")) line += " ; " + read_line(*marker);
    to.fixed.push_back(line);
  }
}

}  // namespace slipway::stack

#include "audit/packages.hpp"

#include <re2/re2.h>

#include "base/text.hpp"

namespace slipway::audit {
namespace {

template <class Visit>
void for_each_line(std::string_view text, const Visit& visit) {
  while (!text.empty()) {
    const size_t end = std::min(text.size(), text.find('\n'));
    visit(text.substr(0, end - (end > 0 && text[end - 1] == '\r' ? 1 : 0)));
    text.remove_prefix(std::min(text.size(), end + 1));
  }
}

// Packages keep copies of others for their own use, and caches hold what is not installed.
bool is_installed_in(const RootPath& directory, const Inventory& inventory) {
  const std::optional<RootPath> site = inventory.site_of(directory / "x");
  if (site) return site == directory && directory.str().find("/pkgs/") == std::string::npos;
  return directory.str().find("/.cache/") == std::string::npos;
}

}  // namespace

Package read_metadata(std::string_view text) {
  Package package{.kind = "python"};
  for_each_line(text, [&](std::string_view line) {
    if (package.name.empty() && consume_prefix(line, "Name:")) package.name = python_name(trim(line));
    if (package.version.empty() && consume_prefix(line, "Version:")) package.version = trim(line);
    if (consume_prefix(line, "License-Expression:")) package.license = trim(line);
    if (consume_prefix(line, "Requires-Dist:")) package.requirements.emplace_back(trim(line));
  });
  return package;
}

Packages::Packages(const Inventory& inventory) : inventory_(inventory) {
  add_debian();
  std::vector<RootPath> records;
  std::map<std::string, RootPath> links;  // of "setup.py develop", and the sources that they lead to
  std::map<std::string, RootPath> eggs;
  image::walk(inventory.root, [&](const RootPath& path, const image::Node& node) {
    if (path.str().ends_with("/rpmdb.sqlite") && node.info.type == image::FileType::Regular)
      add_rpm(inventory.text_of(path));
    if (path.str().ends_with(".egg-link") && inventory.site_of(path))
      links[python_name(cut(path.name(), '.').before)] = path;
    const bool is_egg = path.str().ends_with(".egg-info");
    if (is_egg && !inventory.site_of(path)) {
      eggs[python_name(cut(path.name(), '.').before)] = path;
    } else if ((is_egg || path.str().ends_with(".dist-info")) && is_installed_in(path.parent(), inventory)) {
      records.push_back(path);
    }
  });
  for (const RootPath& record : records) add_python(record);
  for (const auto& [name, link] : links) {
    const size_t count = packages_.size();
    if (eggs.contains(name)) add_python(eggs.at(name));
    if (packages_.size() > count) packages_.back().record = link;
  }
  hashes_ = {};
  image::walk(inventory.root, [&](const RootPath& path, const image::Node& node) {
    if (const auto found = owners_.find(path.str()); found != owners_.end())
      packages_[found->second].size += node.info.size;
  });
}

void Packages::claim(const RootPath& path) {
  if (path.is_root()) return;
  owners_[(inventory_.resolve(path.parent()) / path.name()).str()] = packages_.size() - 1;
}

void Packages::add_python(const RootPath& record) {
  std::string_view text = inventory_.text_of(record / "METADATA");
  if (text.empty()) text = inventory_.text_of(record / "PKG-INFO");
  Package package = read_metadata(text.empty() ? inventory_.text_of(record) : text);
  if (package.name.empty()) return;
  package.record = record;
  // The sections after the first are for extras and markers.
  const std::string_view needs =
      package.requirements.empty() ? inventory_.text_of(record / "requires.txt") : "";
  for_each_line(needs.substr(0, needs.starts_with('[') ? 0 : needs.find("\n[")), [&](std::string_view line) {
    if (!line.empty()) package.requirements.emplace_back(line);
  });
  packages_.push_back(std::move(package));
  for_each_line(inventory_.text_of(record / "RECORD"), [&](std::string_view line) {
    const size_t sizes = line.rfind(',');
    const size_t hashes =
        sizes == 0 || sizes == std::string_view::npos ? std::string_view::npos : line.rfind(',', sizes - 1);
    if (hashes == std::string_view::npos || hashes == 0) return;
    const std::string name = line.starts_with('"') ? replace_all(line.substr(1, hashes - 2), "\"\"", "\"")
                                                   : std::string(line.substr(0, hashes));
    const std::string path = record.parent().resolve(name).str();
    const std::string_view hash = line.substr(hashes + 1, sizes - hashes - 1);
    const auto [known, is_new] = hashes_.emplace(path, hash);
    const bool matters =
        !path.ends_with(".pyc") && (path.ends_with(".py") || path.find(".so") != std::string::npos);
    if (!is_new && matters && (hash.empty() || known->second != hash) &&
        packages_[owners_[path]].name != packages_.back().name)
      clashes_.emplace(std::pair(owners_[path], packages_.size() - 1), path);
    owners_[path] = packages_.size() - 1;
  });
}

void Packages::add_debian() {
  std::map<std::string, std::string> fields;
  const auto finish = [&] {
    if (fields["Status"].ends_with(" installed")) {
      packages_.push_back({"deb", fields["Package"], fields["Version"]});
      for (const std::string& list : {fields["Package"], fields["Package"] + ":" + fields["Architecture"]})
        for_each_line(inventory_.text_of(RootPath("/var/lib/dpkg/info/" + list + ".list")),
                      [&](std::string_view path) { claim(RootPath(path)); });
    }
    fields.clear();
  };
  for_each_line(inventory_.text_of(RootPath("/var/lib/dpkg/status")), [&](std::string_view line) {
    if (line.empty()) finish();
    if (const auto [key, value] = cut(line, ':'); value && !line.starts_with(' ')) fields[key] = trim(*value);
  });
  finish();
}

void Packages::add_rpm(std::string_view listing) {
  for_each_line(listing, [&](std::string_view line) {
    if (line.starts_with('/') && !packages_.empty()) return claim(RootPath(line));
    if (const auto [name, version] = cut(line, ' '); version && name != "gpg-pubkey")
      packages_.push_back({"rpm", name, *version});
  });
}

const Package* Packages::owner(const RootPath& path) const {
  const auto found = owners_.find(path.str());
  return found == owners_.end() ? nullptr : &packages_[found->second];
}

bool Packages::is_of_the_distribution(const RootPath& path) const {
  return owner(path) != nullptr && owner(path)->kind != "python";
}

std::string Packages::name_for(const RootPath& path) const {
  if (const Package* package = owner(path)) return package->name;
  if (const auto site = inventory_.site_of(path))
    return python_name(cut(path.parts().at(site->parts().size()), '.').before);
  // Files that differ only in the GPU that they are for belong together.
  static const RE2 target(R"([-_]?(?:sm_?|compute_?|gfx)\d\w*$)");
  std::string stem = cut(path.name(), '.').before;
  if (std::string shorter = stem; RE2::Replace(&shorter, target, "") && !shorter.empty()) stem = shorter;
  return stem.empty() ? path.name() : stem;
}

}  // namespace slipway::audit

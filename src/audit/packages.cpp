#include "audit/packages.hpp"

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
bool is_installed_in(const RootPath& folder) {
  const std::optional<RootPath> site = site_of(folder / "x");
  if (site) return site == folder && folder.str().find("/pkgs/") == std::string::npos;
  return folder.str().find("/.cache/") == std::string::npos;
}

}  // namespace

std::optional<RootPath> site_of(const RootPath& path) {
  const std::string& text = path.str();
  const size_t at = std::min(text.find("/site-packages/"), text.find("/dist-packages/"));
  return at == std::string::npos ? std::nullopt
                                 : std::optional(RootPath(text.substr(0, text.find('/', at + 1))));
}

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
  image::walk(inventory.root, [&](const RootPath& path, const image::Node& node) {
    if (path.str().ends_with("/rpmdb.sqlite") && node.info.type == image::FileType::Regular)
      add_rpm(inventory.text_of(path));
    const bool is_record =
        path.str().ends_with(".dist-info") || (path.str().ends_with(".egg-info") && site_of(path));
    if (is_record && is_installed_in(path.parent())) records.push_back(path);
  });
  for (const RootPath& record : records) add_python(record);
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
  if (const auto site = site_of(path))
    return python_name(cut(path.parts().at(site->parts().size()), '.').before);
  const std::string stem = cut(path.name(), '.').before;
  return stem.empty() ? path.name() : stem;
}

}  // namespace slipway::audit

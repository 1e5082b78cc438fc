// Queries on an Inventory, which is the file tree of an audited image or directory together with facts about
// its files. The queries resolve paths, find site-packages directories, and read the image's config.

#include "audit/inventory.hpp"

#include <algorithm>

#include "audit/secrets.hpp"
#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "gpu/file_bytes.hpp"

namespace slipway::audit {

namespace {

// Most paths have no symlink, and this test is much faster than resolving them.
bool meets_symlink(const image::Node& root, const RootPath& path) {
  const image::Node* node = &root;
  std::string_view rest = path.str();
  while (rest.size() > 1) {
    const std::string_view name = rest.substr(1, rest.find('/', 1) - 1);
    const auto entry = node->children.find(name);
    if (entry == node->children.end()) return false;
    node = entry->second.get();
    if (node->info.type == image::FileType::Symlink) return true;
    rest.remove_prefix(name.size() + 1);
  }
  return false;
}

}  // namespace

bool Inventory::is_system() const {
  if (config) return true;

  // A virtual environment or a conda environment can have etc/ and lib/ too.
  const bool has_libraries = root->child("usr") || root->child("lib") || root->child("lib64");
  const bool is_python_environment = root->child("pyvenv.cfg") || root->child("conda-meta");
  return root->child("etc") && has_libraries && !is_python_environment;
}

std::optional<RootPath> Inventory::site_packages_of(const RootPath& path) const {
  // Where site-packages or dist-packages directories are nested, the outermost one counts.
  const std::string& text = path.str();
  const size_t name_start = std::min(text.find("/site-packages/"), text.find("/dist-packages/"));
  if (name_start != std::string::npos) {
    const size_t name_end = text.find('/', name_start + 1);
    return RootPath(text.substr(0, name_end));
  }
  if (root_is_site_packages && !path.is_root()) return RootPath();
  return std::nullopt;
}

std::optional<RootPath> Inventory::site_at_or_above(const RootPath& path) const {
  return site_packages_of(path / "child");
}

RootPath Inventory::resolve(const RootPath& path) const {
  if (!meets_symlink(*root, path)) return path;
  try {
    return image::resolve_symlinks(root, path, image::FinalSymlink::Follow);
  } catch (const Error&) {
    // A symlink loop in the audited tree must not end the audit. The made-up name matches no file.
    return path / "a loop of links";
  }
}

image::NodePtr Inventory::find(const RootPath& path) const { return image::find(root, resolve(path)); }

const FileFacts* Inventory::facts_of(const image::Node& node) const {
  if (node.info.type != image::FileType::Regular) return nullptr;
  const auto entry = facts.find(node.info.content);
  if (entry == facts.end()) return nullptr;
  return entry->second.get();
}

std::string_view Inventory::text_of(const RootPath& path) const {
  const image::NodePtr node = find(path);
  if (!node) return "";
  const FileFacts* file_facts = facts_of(*node);
  if (file_facts == nullptr) return "";
  return file_facts->text;
}

Digest Inventory::content_of(const image::Node& file) const {
  if (!contents) return file.info.content;
  const auto entry = contents->find(file.info.content);
  return entry == contents->end() ? file.info.content : entry->second;
}

Script Inventory::read_script_at(const RootPath& path) const {
  const RootPath real_path = resolve(path);
  const image::NodePtr node = image::find(root, real_path);
  if (!node || node->info.type != image::FileType::Regular || node->info.size == 0) return {};

  const FileFacts* file_facts = facts_of(*node);
  if (file_facts != nullptr && file_facts->executable) return {};
  if (!reopen) {
    if (file_facts == nullptr || !file_facts->script) return {};
    return *file_facts->script;
  }
  try {
    const Fd file = reopen(real_path, *node);
    return read_script(real_path.str(), gpu::FileBytes(file, node->info.size).read(0, kMaxScriptSize));
  } catch (const Error& error) {
    // The user who audits a directory may lack the permission.
    if (error.fault() != Fault::Host || directory.empty()) throw;
    return {};
  }
}

std::string Inventory::variable(const std::string& name) const {
  if (!config) return "";
  return get_variable(config->env, name).value_or("");
}

std::vector<std::string> Inventory::split_variable(const std::string& name) const {
  std::optional<std::string> value;
  if (config) value = get_variable(config->env, name);
  if (!value && name == "PATH") value = std::string(image::kDefaultPath);
  return split(value.value_or(""), ':');
}

std::vector<std::string> steps_of(const image::Config& config) {
  std::vector<std::string> steps;
  for (const image::HistoryEntry& entry : config.history) {
    if (!entry.empty_layer) steps.push_back(redact_credentials(entry.created_by));
  }
  return steps;
}

}  // namespace slipway::audit

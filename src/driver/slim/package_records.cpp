// Rewrites the records of installed files:
//
//   Python   NAME.dist-info/RECORD                lines of "PATH,sha256=BASE64,SIZE"
//   dpkg     /var/lib/dpkg/info/NAME.list         lines of "PATH"
//            /var/lib/dpkg/info/NAME.md5sums      lines of "MD5  PATH"
//   conda    conda-meta/NAME.json                 "files", and "paths_data" with checksums and sizes
//   rpm      rpmdb.sqlite                         a state for each file; the checksums are signed, and stay

#include "driver/slim/package_records.hpp"

#include <nlohmann/json.hpp>

#include <set>

#include "audit/lines.hpp"
#include "audit/python/metadata.hpp"
#include "audit/readers/rpm_database.hpp"
#include "base/base64.hpp"
#include "base/json.hpp"
#include "base/md5.hpp"
#include "base/text.hpp"

namespace slipway::driver {
namespace {

// Returns the new line without a line ending, or nullopt to drop the line.
using LineEditor = std::function<std::optional<std::string>(const std::string& line)>;

std::string edit_lines(std::string_view text, const LineEditor& edit) {
  std::string result;
  while (!text.empty()) {
    const size_t line_end = std::min(text.find_first_of("\r\n"), text.size());
    const size_t next_line = std::min(text.find_first_not_of("\r\n", line_end), text.size());
    if (const std::optional<std::string> line = edit(std::string(text.substr(0, line_end)))) {
      result += *line;
      result += text.substr(line_end, next_line - line_end);
    }
    text.remove_prefix(next_line);
  }
  return result;
}

std::string hash_for_python_record(const Digest& content) {
  const std::string unpadded = cut(to_base64(content.bytes()), '=').before;
  return "sha256=" + replace_all(replace_all(unpadded, "+", "-"), "/", "_");
}

class RecordCorrector {
 public:
  RecordCorrector(const image::NodePtr& tree, ChangedFiles changed, store::ContentStore& contents)
      : tree_(tree), editor_(tree), changed_(std::move(changed)), contents_(contents) {
    for (const auto& [path, file] : changed_) changed_names_.insert(path.name());
  }

  image::NodePtr correct_all() {
    // Python's records come first, because the other managers may list those records as files.
    image::walk(tree_, [&](const RootPath& path, const image::Node& node) {
      if (path.str().ends_with(".dist-info/RECORD")) correct(path, node, &RecordCorrector::python_record);
    });
    image::walk(tree_, [&](const RootPath& path, const image::Node& node) {
      const std::string& text = path.str();
      if (text.starts_with("/var/lib/dpkg/")) {
        if (text.ends_with(".list")) correct(path, node, &RecordCorrector::dpkg_list);
        if (text.ends_with(".md5sums")) correct(path, node, &RecordCorrector::dpkg_checksums);
      } else if (text.ends_with(".json") && path.parent().name() == "conda-meta") {
        correct(path, node, &RecordCorrector::conda_record);
      } else if (text.ends_with("/rpmdb.sqlite")) {
        correct(path, node, &RecordCorrector::rpm_database);
      }
    });
    return editor_.finish();
  }

 private:
  using Rewrite = std::string (RecordCorrector::*)(const RootPath& record, const std::string& text) const;

  void correct(const RootPath& record, const image::Node& node, Rewrite rewrite) {
    if (node.info.type != image::FileType::Regular || node.info.size == 0) return;
    const std::string old_text = contents_.read_all(node.info.content, node.info.size);
    const std::string new_text = (this->*rewrite)(record, old_text);
    if (new_text == old_text) return;

    image::FileInfo info = node.info;
    info.content = contents_.add(new_text);
    info.size = new_text.size();
    info.link_group = 0;
    contents_.flush();
    changed_[record] = image::make_node(info);
    changed_names_.insert(record.name());
    editor_.put(record, changed_[record]);
  }

  // Null if the file is unchanged. Points at a null node if the file was removed.
  const image::NodePtr* change_at(const RootPath& directory, std::string_view listed_path) const {
    const std::string name(listed_path.substr(listed_path.rfind('/') + 1));
    if (!changed_names_.contains(name) || audit::has_nul_byte(listed_path)) return nullptr;

    // A package may list /lib/NAME on a system where /lib is a symlink to /usr/lib.
    const RootPath path = directory.resolve(listed_path);
    const auto change = changed_.find(image::resolve_symlinks(tree_, path, image::FinalSymlink::Keep));
    return change == changed_.end() ? nullptr : &change->second;
  }

  bool is_removed(const RootPath& directory, std::string_view listed_path) const {
    const image::NodePtr* change = change_at(directory, listed_path);
    return change != nullptr && *change == nullptr;
  }

  std::string python_record(const RootPath& record, const std::string& text) const {
    return edit_lines(text, [&](const std::string& line) -> std::optional<std::string> {
      const std::optional<audit::RecordEntry> entry = audit::parse_record_line(line);
      const image::NodePtr* change = entry ? change_at(record.parent().parent(), entry->path) : nullptr;
      if (change == nullptr) return line;
      if (*change == nullptr) return std::nullopt;
      const image::FileInfo& file = (*change)->info;
      return join({csv_field(entry->path), hash_for_python_record(file.content), std::to_string(file.size)},
                  ",");
    });
  }

  std::string dpkg_list(const RootPath& /*record*/, const std::string& text) const {
    return edit_lines(text, [&](const std::string& line) -> std::optional<std::string> {
      if (is_removed(RootPath(), line)) return std::nullopt;
      return line;
    });
  }

  std::string dpkg_checksums(const RootPath& /*record*/, const std::string& text) const {
    return edit_lines(text, [&](const std::string& line) -> std::optional<std::string> {
      constexpr size_t kPathStart = 34;
      const std::string path = line.substr(std::min(kPathStart, line.size()));
      const image::NodePtr* change = change_at(RootPath(), path);
      if (change == nullptr) return line;
      if (*change == nullptr) return std::nullopt;
      const image::FileInfo& file = (*change)->info;
      return to_hex(md5_of(*contents_.open(file.content, file.size))) + "  " + path;
    });
  }

  std::string conda_record(const RootPath& record, const std::string& text) const {
    const RootPath environment = record.parent().parent();
    const auto is_changed = [&](const std::string& path) { return change_at(environment, path) != nullptr; };
    try {
      Json json = parse_json(text, record.str());
      std::vector<std::string> files = strings_at(json, "files");
      if (std::ranges::none_of(files, is_changed)) return text;

      std::erase_if(files, [&](const std::string& path) { return is_removed(environment, path); });
      json["files"] = files;
      const Json& paths = array_at(object_at(json, "paths_data"), "paths");
      if (!paths.empty()) json["paths_data"]["paths"] = conda_paths(environment, paths);
      return dump_json(json) + "\n";
    } catch (const Error& error) {
      // conda cannot read such a record either.
      if (error.fault() != Fault::Input) throw;
      return text;
    }
  }

  Json conda_paths(const RootPath& environment, const Json& old_paths) const {
    Json paths = Json::array();
    for (Json entry : old_paths) {
      if (const image::NodePtr* change = change_at(environment, string_at(entry, "_path"))) {
        if (*change == nullptr) continue;
        // "sha256" describes the file in the package's archive.
        entry["sha256_in_prefix"] = (*change)->info.content.hex();
        entry["size_in_bytes"] = (*change)->info.size;
      }
      paths.push_back(std::move(entry));
    }
    return paths;
  }

  std::string rpm_database(const RootPath& /*record*/, const std::string& bytes) const {
    const auto state_of = [&](const std::string& path) -> std::optional<audit::RpmFileState> {
      const image::NodePtr* change = change_at(RootPath(), path);
      if (change == nullptr) return std::nullopt;
      return *change == nullptr ? audit::RpmFileState::NotInstalled : audit::RpmFileState::Replaced;
    };
    std::string edited = bytes;
    return audit::set_rpm_file_states(edited, state_of) ? edited : bytes;
  }

  image::NodePtr tree_;
  image::TreeEditor editor_;
  ChangedFiles changed_;
  std::set<std::string> changed_names_;  // spares most listed paths the search for symlinks
  store::ContentStore& contents_;
};

}  // namespace

image::NodePtr with_corrected_records(const image::NodePtr& tree, ChangedFiles changed,
                                      store::ContentStore& contents) {
  return RecordCorrector(tree, std::move(changed), contents).correct_all();
}

}  // namespace slipway::driver

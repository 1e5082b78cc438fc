#include "audit/inventory.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "audit/secrets.hpp"
#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "base/read_ahead.hpp"
#include "base/text.hpp"
#include "image/compression.hpp"
#include "image/layer_reader.hpp"

namespace slipway::audit {
namespace {

using image::FileType;
using KeyInputs = std::map<Digest, std::unique_ptr<FileFacts>>;

struct Job {
  std::string path;
  image::FileInfo info;
  Digest key = info.content;  // of its facts
};

// The largest first, so that the cores end together.
void examine_all(std::vector<Job> jobs, const std::function<Fd(const Job&)>& open, Inventory& inventory) {
  std::ranges::stable_sort(jobs, std::greater(), [](const Job& job) { return job.info.size; });
  std::mutex mutex;
  parallel_for(jobs.size(), [&](size_t i) {
    throw_if_interrupted();
    const Job& job = jobs[i];
    Fd file;
    const auto whole = [&]() -> const Fd& { return file ? file : file = open(job); };
    const auto start = [&](uint64_t count) { return gpu::FileBytes(whole(), job.info.size).read(0, count); };
    try {
      auto facts = examine_file(job.path, {job.info.size, start, whole});
      const std::lock_guard lock(mutex);
      if (facts) inventory.facts.emplace(job.key, std::move(facts));
    } catch (const Error& error) {
      if (error.fault() != Fault::Host || inventory.directory.empty()) throw;
      const std::lock_guard lock(mutex);
      inventory.unread.push_back(job.path);
    }
  });
  std::ranges::sort(inventory.unread);
}

class DirectoryWalker {
 public:
  DirectoryWalker(Inventory& inventory, Hashing hashing) : inventory_(inventory), hashing_(hashing) {}

  image::NodePtr walk(const Fd& directory, const std::string& path, size_t depth) {
    auto node = std::make_shared<image::Node>(image::Node{owner_and_mode(directory.status()), {}});
    is_system_ |= depth == 0 && ::faccessat(directory.get(), "usr", F_OK, 0) == 0;
    for (const std::string& name : list_directory(directory)) {
      struct stat status {};
      if (::fstatat(directory.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
      if (S_ISLNK(status.st_mode)) follow_out_of_environment(path + "/" + name, status);
      if (depth == 0 && (name == "proc" || name == "sys") && status.st_dev != directory.status().st_dev)
        continue;
      try {
        if (image::NodePtr child = entry(directory, name, path + "/" + name, status, depth))
          node->children.emplace(name, std::move(child));
      } catch (const Error& error) {
        if (error.fault() != Fault::Host) throw;
        inventory_.unread.push_back(path + "/" + name);
      }
    }
    return node;
  }

  std::vector<Job> jobs;

 private:
  static image::FileInfo owner_and_mode(const struct stat& status) {
    return {.type = S_ISDIR(status.st_mode) ? FileType::Directory : FileType::Regular,
            .mode = static_cast<uint16_t>(status.st_mode & 07777),
            .uid = status.st_uid,
            .gid = status.st_gid};
  }

  // Installers can link each file of an environment to their cache.
  void follow_out_of_environment(const std::string& path, struct stat& status) const {
    const std::string on_host = inventory_.directory.string() + path;
    if (is_system_ || on_host.find("/site-packages/") == std::string::npos) return;
    std::error_code failure;
    const fs::path target = fs::canonical(on_host, failure);
    if (!failure && is_file(target) && !target.string().starts_with(inventory_.directory.string() + "/"))
      ::stat(target.c_str(), &status);
  }

  image::NodePtr entry(const Fd& directory, const std::string& name, const std::string& path,
                       const struct stat& status, size_t depth) {
    throw_if_interrupted();
    if (S_ISDIR(status.st_mode))
      return depth + 1 < image::kDeepestPath
                 ? walk(directory.open_at(name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW), path, depth + 1)
                 : nullptr;
    image::FileInfo info = owner_and_mode(status);
    if (S_ISLNK(status.st_mode)) {
      std::error_code ignored;
      info.type = FileType::Symlink;
      info.target = fs::read_symlink(inventory_.directory.string() + path, ignored);
      if (info.target.starts_with(inventory_.directory.string() + "/"))
        info.target.erase(0, inventory_.directory.string().size());
    } else if (S_ISREG(status.st_mode)) {
      info.size = status.st_size;
      info.content = KeyHasher("inode").add("device", status.st_dev).add("number", status.st_ino).finish();
      if (hashing_ == Hashing::Files) {
        FileReader reader(directory.open_at(name, O_RDONLY | O_NONBLOCK));
        info.content = HashingReader(reader).finish();
      }
      if (linked_.insert(info.content).second) jobs.push_back({path, info});
    } else {
      return nullptr;
    }
    return image::make_node(std::move(info));
  }

  Inventory& inventory_;
  Hashing hashing_;
  std::set<Digest> linked_;
  bool is_system_ = false;
};

// Examines a layer's files as they stream past.
class ExaminingSink final : public image::ContentSink {
 public:
  ExaminingSink(size_t layer, Hashing hashing) : layer_(layer), hashing_(hashing) {}

  Digest add(Reader& data, uint64_t size) override { return add_named("", data, size); }

  Digest add_named(std::string_view path, Reader& plain, uint64_t size) override {
    std::optional<HashingReader> hashed;
    Reader& data = hashing_ == Hashing::Files ? hashed.emplace(plain) : plain;
    std::string head;
    Fd copy_of_it;
    const auto start = [&](uint64_t count) {
      const size_t known = head.size();
      head.resize(std::max<uint64_t>(known, std::min(count, size)));
      head.resize(known + data.fill({head.data() + known, head.size() - known}));
      return head;
    };
    const auto whole = [&]() -> const Fd& {
      if (copy_of_it) return copy_of_it;
      copy_of_it = size <= 32 * kMiB ? Fd(::memfd_create("binary", MFD_CLOEXEC), "a binary")
                                     : Fd::open(fs::temp_directory_path(), O_TMPFILE | O_RDWR, 0600);
      FileWriter writer(Fd::duplicate(copy_of_it.get(), "a temporary copy of a binary"));
      writer.write(head);
      copy(data, writer);
      return copy_of_it;
    };
    auto found = examine_file(RootPath(path).str(), {size, start, whole});
    while (data.read(rest_) > 0) throw_if_interrupted();
    const Digest key =
        hashed ? hashed->finish() : KeyHasher("entry").add("layer", layer_).add("number", ++count_).finish();
    if (found) facts.emplace(key, std::move(found));
    return key;
  }

  KeyInputs facts;

 private:
  size_t layer_;
  Hashing hashing_;
  uint64_t count_ = 0;
  std::string rest_ = std::string(128 * kKiB, '\0');
};

image::NodePtr read_verified(const image::Image& image, size_t number, ExaminingSink& sink) {
  const image::Descriptor& blob = image.layers[number];
  try {
    const std::unique_ptr<Reader> source = image.blobs->open(blob);
    HashingReader hashed(*source);
    image::NodePtr diff;
    {
      ReadAhead packed(hashed);
      const std::unique_ptr<Reader> decompressor = image::decompress(packed);
      ReadAhead plain(*decompressor);
      diff = image::read_layer(plain, sink, blob.digest);
    }
    if (hashed.finish() != blob.digest)
      throw Error(Fault::Host, "its bytes do not match its digest")
          .remedy("the image is damaged where it lies; get it again");
    return diff;
  } catch (Error& error) {
    if (error.fault() != Fault::Interrupted) error.prefix("cannot read the layer " + blob.digest.str());
    throw;
  }
}

// A file that several layers or directories hold is read once for each way in which its paths have it read.
image::NodePtr with_keys(const image::NodePtr& node, const std::string& path, std::map<Digest, Job>& jobs) {
  auto result = std::make_shared<image::Node>(image::Node{node->info, {}});
  if (node->info.type == FileType::Regular) {
    result->info.content =
        KeyHasher("file").add("content", node->info.content).add("way", way_of_reading(path)).finish();
    jobs.try_emplace(result->info.content, Job{path, node->info, result->info.content});
  }
  for (const auto& [name, child] : node->children)
    result->children.emplace(name, with_keys(child, fmt::format("{}/{}", path, name), jobs));
  return result;
}

void stack_up(Inventory& inventory) {
  inventory.root = image::empty_tree();
  for (const Layer& layer : inventory.layers) inventory.root = image::apply_diff(inventory.root, layer.diff);
}

}  // namespace

bool Inventory::is_system() const {
  return config ||
         (root->child("etc") && (root->child("usr") || root->child("lib") || root->child("lib64")) &&
          !root->child("pyvenv.cfg") && !root->child("conda-meta"));
}

RootPath Inventory::resolve(const RootPath& path) const {
  try {
    return image::resolve_links(root, path, image::LastLink::Follow);
  } catch (const Error&) {
    return path / "a loop of links";
  }
}

std::optional<RootPath> Inventory::site_of(const RootPath& path) const {
  const std::string& text = path.str();
  const size_t at = std::min(text.find("/site-packages/"), text.find("/dist-packages/"));
  if (at != std::string::npos) return RootPath(text.substr(0, text.find('/', at + 1)));
  return is_site && !path.is_root() ? std::optional(RootPath()) : std::nullopt;
}

image::NodePtr Inventory::find(const RootPath& path) const { return image::find(root, resolve(path)); }

const FileFacts* Inventory::facts_of(const image::Node& node) const {
  const auto found = node.info.type == FileType::Regular ? facts.find(node.info.content) : facts.end();
  return found == facts.end() ? nullptr : found->second.get();
}

std::string_view Inventory::text_of(const RootPath& path) const {
  const image::NodePtr node = find(path);
  return node && facts_of(*node) != nullptr ? std::string_view(facts_of(*node)->text) : "";
}

std::vector<std::string> Inventory::variable(const std::string& name) const {
  const auto value = config ? get_variable(config->env, name) : std::nullopt;
  return split(value.value_or(name == "PATH" ? std::string(image::kDefaultPath) : ""), ':');
}

std::vector<std::string> steps_of(const image::Config& config) {
  std::vector<std::string> steps;
  for (const image::HistoryEntry& entry : config.history) {
    if (!entry.empty_layer) steps.push_back(without_secrets(entry.created_by));
  }
  return steps;
}

Inventory take_inventory(const fs::path& directory, Hashing hashing) {
  Inventory inventory{.directory = fs::canonical(directory)};
  DirectoryWalker walker(inventory, hashing);
  inventory.root = walker.walk(Fd::open(directory, O_RDONLY | O_DIRECTORY), "", 0);
  inventory.is_site = std::ranges::any_of(
      inventory.root->children, [](const auto& child) { return child.first.ends_with(".dist-info"); });
  examine_all(
      std::move(walker.jobs),
      [&](const Job& job) {
        return Fd::open(inventory.directory.string() + job.path, O_RDONLY | O_NONBLOCK);
      },
      inventory);
  return inventory;
}

Inventory take_inventory(const image::Image& image, Hashing hashing) {
  Inventory inventory{.layers = std::vector<Layer>(image.layers.size()), .config = image.config};
  const std::vector<std::string> steps = steps_of(image.config);
  std::vector<size_t> order(image.layers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return image.layers[i].size; });
  std::mutex mutex;
  parallel_for(
      order.size(),
      [&](size_t nth) {
        const size_t i = order[nth];
        ExaminingSink sink(i, hashing);
        inventory.layers[i] = {read_verified(image, i, sink), steps.size() == order.size() ? steps[i] : "",
                               image.layers[i].size, image.layers[i].digest};
        const std::lock_guard lock(mutex);
        inventory.facts.merge(sink.facts);
      },
      std::min(usable_cores(), 8U));
  stack_up(inventory);
  return inventory;
}

Inventory take_inventory(std::vector<Layer> layers, image::Config config,
                         const std::function<Fd(const image::FileInfo&)>& open) {
  Inventory inventory{.layers = std::move(layers), .config = std::move(config)};
  std::map<Digest, Job> distinct;
  for (Layer& layer : inventory.layers) layer.diff = with_keys(layer.diff, "", distinct);
  std::vector<Job> jobs;
  jobs.reserve(distinct.size());
  for (auto& entry : distinct) jobs.push_back(std::move(entry.second));
  examine_all(
      std::move(jobs), [&](const Job& job) { return open(job.info); }, inventory);
  stack_up(inventory);
  return inventory;
}

Inventory take_package_inventory(image::NodePtr tree, const std::function<Fd(const image::FileInfo&)>& open) {
  Inventory inventory{.root = std::move(tree)};
  std::vector<Job> jobs;
  image::walk(inventory.root, [&](const RootPath& path, const image::Node& node) {
    if (node.info.type == FileType::Regular && is_descriptive(path.str()))
      jobs.push_back({path.str(), node.info});
  });
  examine_all(
      std::move(jobs), [&](const Job& job) { return open(job.info); }, inventory);
  return inventory;
}

}  // namespace slipway::audit

#pragma once

// Builds the inventory of a made-up image in memory.

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "audit/report.hpp"
#include "base/text.hpp"

namespace slipway::audit {

using Strings = std::vector<std::string>;

inline const std::string kSite = "/venv/lib/python3.12/site-packages/";

class FakeImage {
 public:
  // The file is examined as in a real audit, so the path decides what is kept. The text must not be a binary.
  void text_file(const std::string& path, const std::string& text) {
    const auto read_prefix = [&](uint64_t count) { return text.substr(0, count); };
    add_file(path, text, examine_file(path, {.size = text.size(), .read_prefix = read_prefix}));
  }

  void binary(const std::string& path, DynamicInfo dynamic = {}) {
    auto facts = std::make_unique<FileFacts>();
    facts->dynamic = std::move(dynamic);
    add_file(path, path, std::move(facts));
  }

  // `targets` is a list such as "sm_80,sm_90+PTX". Each target adds 100 bytes of code.
  void gpu_library(const std::string& path, const std::string& targets) {
    auto facts = std::make_unique<FileFacts>();
    for (const gpu::Target& target : gpu::parse_targets(targets)) {
      const gpu::Code::Form form = target.ptx ? gpu::Code::Form::Ptx : gpu::Code::Form::Machine;
      facts->code.add({.target = {target.vendor, target.processor}, .form = form}, 100);
    }
    add_file(path, targets, std::move(facts));
  }

  // Installs a Python distribution into kSite. `record` is the text of its RECORD file.
  void distribution(const std::string& name, const std::string& version, const Strings& requirements = {},
                    const std::string& record = "") {
    std::string metadata = "Name: " + name + "\nVersion: " + version + "\n";
    for (const std::string& requirement : requirements) metadata += "Requires-Dist: " + requirement + "\n";
    const std::string directory = kSite + name + "-" + version + ".dist-info";
    text_file(directory + "/METADATA", metadata);
    text_file(directory + "/RECORD", record);
  }

  void symlink(const std::string& path, const std::string& target) {
    put(path, {.type = image::FileType::Symlink, .target = target});
  }

  void remove(const std::string& path) { put(path, {.type = image::FileType::Deleted}); }

  // Turns the changes so far into a layer. Layers with the same step have the same digest.
  void end_layer(const std::string& step = "") {
    inventory_.layers.push_back(
        {.diff = diff_.finish(), .step = step, .size = 10, .digest = Digest::of(step)});
    inventory_.root = image::apply_diff(inventory_.root, inventory_.layers.back().diff);
    diff_ = image::TreeEditor();
  }

  // Ends the last layer. The image can be changed further, and finished again.
  const Inventory& finish() {
    end_layer();
    return inventory_;
  }

  image::Config& config() { return *inventory_.config; }

 private:
  void add_file(const std::string& path, const std::string& content, std::unique_ptr<FileFacts> facts) {
    const Digest key = Digest::of(path + content);
    if (facts) inventory_.facts.emplace(key, std::move(facts));
    put(path, {.type = image::FileType::Regular, .size = content.size(), .content = key});
  }

  void put(const std::string& path, image::FileInfo info) {
    diff_.make_directories(RootPath(path).parent(), {});
    diff_.put(RootPath(path), image::make_node(std::move(info)));
  }

  Inventory inventory_{.root = image::empty_tree(), .config = image::Config()};
  image::TreeEditor diff_;
};

}  // namespace slipway::audit

#include "exporter/fixed_times.hpp"

#include "base/parallel.hpp"
#include "base/text.hpp"

namespace slipway::exporter {
namespace {

using image::Node;
using image::NodePtr;

// The header of PEP 552: a magic number, flags that are 0, and the source's time and size.
constexpr size_t kFlagsAt = 4;
constexpr size_t kTimeAt = 8;
constexpr size_t kHeaderSize = 16;

std::string header_word(int64_t number) {
  std::string bytes;
  for (int shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(number >> shift & 0xff);
  return bytes;
}

class TimeFixer {
 public:
  explicit TimeFixer(int64_t time) : time_(time) {}

  NodePtr fix(const NodePtr& before, const NodePtr& after) {
    if (before == after || (before && !after->is_folder() && before->info == after->info)) return after;
    auto result = std::make_shared<Node>(*after);
    for (auto& [name, child] : result->children) child = fix(before ? before->child(name) : nullptr, child);
    const bool is_untouched = before && before->info == after->info && before->children == result->children;
    if (is_untouched) return before;
    result->info.mtime = time_;
    if (const NodePtr cache = result->child("__pycache__"); cache && cache->is_folder())
      note_compiled(*after, *result, *cache);
    return result;
  }

  void rewrite_compiled(store::Contents& contents) {
    parallel_for(compiled_.size(), [&](size_t i) {
      image::FileInfo& info = compiled_[i].file->info;
      std::string bytes = contents.read_all(info.content, info.size);
      if (bytes.compare(kFlagsAt, 4, header_word(0)) != 0) return;
      const bool was_right =
          bytes.compare(kTimeAt, 4, header_word(compiled_[i].source_time / kNanosecondsPerSecond)) == 0;
      bytes.replace(kTimeAt, 4, header_word(time_ / kNanosecondsPerSecond + (was_right ? 0 : 1)));
      info.content = contents.add(bytes);
    });
  }

 private:
  struct Compiled {
    std::shared_ptr<Node> file;
    int64_t source_time;
  };

  // A .pyc of the base changes too, if its source does.
  void note_compiled(const Node& original, Node& fixed, const Node& cache) {
    auto changed = std::make_shared<Node>(cache);
    for (auto& [name, file] : changed->children) {
      const std::string source_name = cut(name, '.').before + ".py";
      const NodePtr source = original.child(source_name);
      if (!name.ends_with(".pyc") || file->info.size < kHeaderSize || file->info.size > 256 * kMiB ||
          !source || source->info.type != image::FileType::Regular ||
          source->info.mtime == fixed.child(source_name)->info.mtime)
        continue;
      compiled_.push_back({std::make_shared<Node>(*file), source->info.mtime});
      compiled_.back().file->info.mtime = changed->info.mtime = time_;
      file = compiled_.back().file;
    }
    fixed.children["__pycache__"] = changed;
  }

  int64_t time_;
  std::vector<Compiled> compiled_;
};

}  // namespace

NodePtr with_fixed_times(const NodePtr& before, const NodePtr& after, int64_t time,
                         store::Contents& contents) {
  TimeFixer fixer(time);
  NodePtr fixed = fixer.fix(before, after);
  fixer.rewrite_compiled(contents);
  return fixed;
}

}  // namespace slipway::exporter

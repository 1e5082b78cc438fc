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

NodePtr fix_times(const NodePtr& before, const NodePtr& after, int64_t time) {
  if (before == after || (before && !after->is_directory() && before->info == after->info)) return after;
  auto result = std::make_shared<Node>(*after);
  for (auto& [name, child] : result->children)
    child = fix_times(before ? before->child(name) : nullptr, child, time);
  const bool is_untouched = before && before->info == after->info && before->children == result->children;
  if (is_untouched) return before;
  result->info.mtime = time;
  return result;
}

struct Compiled {
  RootPath path;
  image::FileInfo info;
  int64_t source_time;
};

// Those whose source has got another time, be they the base's.
std::vector<Compiled> find_compiled(const NodePtr& original, const NodePtr& fixed) {
  std::vector<Compiled> compiled;
  image::walk(fixed, [&](const RootPath& path, const Node& node) {
    if (node.info.size < kHeaderSize || node.info.size > 256 * kMiB || !path.str().ends_with(".pyc")) return;
    try {
      const RootPath place =
          image::resolve_links(original, RootPath(source_of(path.str())), image::LastLink::Follow);
      const NodePtr source = image::find(original, place);
      if (source && source->info.type == image::FileType::Regular &&
          source->info.mtime != image::find(fixed, place)->info.mtime)
        compiled.push_back({path, node.info, source->info.mtime});
    } catch (const Error&) {
      // Its source is a loop of links.
    }
  });
  return compiled;
}

}  // namespace

std::string source_of(const std::string& path) {
  if (!path.ends_with(".pyc")) return path;
  const RootPath directory = RootPath(path).parent();
  if (directory.name() != "__pycache__") return path.substr(0, path.size() - 1);
  // NAME.TAG[.opt-N].pyc
  fs::path name = fs::path(path).stem();
  if (name.extension().string().starts_with(".opt-")) name = name.stem();
  return (directory.parent() / (name.stem().string() + ".py")).str();
}

NodePtr with_fixed_times(const NodePtr& before, const NodePtr& after, int64_t time,
                         store::ContentStore& contents) {
  const NodePtr fixed = fix_times(before, after, time);
  std::vector<Compiled> compiled = find_compiled(after, fixed);
  parallel_for(compiled.size(), [&](size_t i) {
    image::FileInfo& info = compiled[i].info;
    std::string bytes = contents.read_all(info.content, info.size);
    if (bytes.compare(kFlagsAt, 4, header_word(0)) != 0) return;
    const bool was_right =
        bytes.compare(kTimeAt, 4, header_word(compiled[i].source_time / kNanosecondsPerSecond)) == 0;
    bytes.replace(kTimeAt, 4, header_word(time / kNanosecondsPerSecond + (was_right ? 0 : 1)));
    info.content = contents.add(bytes);
    info.mtime = time;
  });
  image::TreeEditor editor(fixed);
  for (const Compiled& one : compiled) editor.put(one.path, image::make_node(one.info));
  return editor.finish();
}

}  // namespace slipway::exporter

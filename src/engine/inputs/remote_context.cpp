#include "engine/inputs/remote_context.hpp"

#include <fcntl.h>

#include "base/text.hpp"
#include "base/url_masking.hpp"
#include "dockerfile/limits.hpp"
#include "image/layer_reader.hpp"
#include "plan/remote.hpp"

namespace slipway::engine {
namespace {

// `open` is called more than once.
RemoteContext archive_or_dockerfile(store::Store& store,
                                    const std::function<std::unique_ptr<Reader>()>& open) {
  if (!image::is_tar_archive(*open()))
    return {image::empty_tree(), open()->read_all(dockerfile::kLargestFile, "the Dockerfile")};
  const image::NodePtr archive = image::read_archive(*open(), store.contents(), Digest::of("a context"));
  store.contents().flush();
  return {image::apply_diff(image::empty_tree(), archive)};
}

}  // namespace

bool is_remote_context(const std::string& context) {
  return context == "-" || is_url(context) || plan::parse_git_address(context);
}

RemoteContext open_remote_context(store::Store& store, RemoteFetcher& fetcher, const std::string& context,
                                  bool keep_git_dir) {
  if (plan::parse_git_address(context)) return {open_remote_files(fetcher, context, keep_git_dir)};
  if (context != "-") {
    const image::FileInfo info = fetcher.download({context}, DryRun::No).load().at(0).node->info;
    return archive_or_dockerfile(store, [&] { return store.contents().open(info.content, info.size); });
  }
  const TempDir scratch = store.scratch();
  const fs::path path = scratch.path() / "context";
  FileReader input(Fd::duplicate(0, "standard input"));
  FileWriter spool(Fd::open(path, O_WRONLY | O_CREAT | O_EXCL, 0600));
  copy(input, spool);
  return archive_or_dockerfile(store, [&] { return std::make_unique<FileReader>(path); });
}

dockerfile::Dockerfile fetch_dockerfile(store::Store& store, RemoteFetcher& fetcher, const std::string& url) {
  const std::string name = display_url(url);
  const image::FileInfo info = fetcher.download({url}, DryRun::No).load().at(0).node->info;
  return dockerfile::parse(
      store.contents().open(info.content, info.size)->read_all(dockerfile::kLargestFile, name), name);
}

image::NodePtr open_remote_files(RemoteFetcher& fetcher, const std::string& address, bool keep_git_dir) {
  if (auto git = plan::parse_git_address(address)) {
    git->input.keep_git_dir = git->keep_git_dir.value_or(keep_git_dir);
    return fetcher.check_out(git->input).load().at(0).node;
  }
  if (!is_url(address)) return nullptr;
  const SelectedFile file = fetcher.download({address}, DryRun::No).load().at(0);
  image::TreeEditor tree;
  tree.put(RootPath(file.name), file.node);
  return tree.finish();
}

}  // namespace slipway::engine

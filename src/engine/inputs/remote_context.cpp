// Fetches a build context or a Dockerfile from a git repository, an HTTP URL or standard input.

#include "engine/inputs/remote_context.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <functional>
#include <memory>

#include "base/files.hpp"
#include "base/stream.hpp"
#include "base/text.hpp"
#include "base/url_masking.hpp"
#include "dockerfile/limits.hpp"
#include "image/layer_reader.hpp"
#include "plan/remote.hpp"

namespace slipway::engine {
namespace {

// Each call returns a new reader, positioned at the start of the same file.
using ContextFileOpener = std::function<std::unique_ptr<Reader>()>;

SelectedFile download_file(RemoteFetcher& fetcher, const std::string& url) {
  return fetcher.download({.url = url}, DryRun::No).load().at(0);
}

// A file that is not a tar archive is taken for a Dockerfile.
// The file is opened twice, because detecting the format consumes a part of the stream.
RemoteContext read_archive_or_dockerfile(store::Store& store, const ContextFileOpener& open_file) {
  if (!image::is_tar_archive(*open_file())) {
    return {.files = image::empty_tree(),
            .dockerfile = open_file()->read_all(dockerfile::kMaxFileSize, "the Dockerfile")};
  }

  const Digest hard_link_salt = Digest::of("a context");
  const image::NodePtr archive = image::read_archive(*open_file(), store.contents(), hard_link_salt);
  store.contents().flush();
  return {.files = image::apply_diff(image::empty_tree(), archive)};
}

RemoteContext read_context_from_url(store::Store& store, RemoteFetcher& fetcher, const std::string& url) {
  const image::FileInfo file = download_file(fetcher, url).node->info;
  return read_archive_or_dockerfile(store, [&] { return store.contents().open(file.content, file.size); });
}

RemoteContext read_context_from_standard_input(store::Store& store) {
  // A pipe can be read only once, so the input is first copied to a temporary file.
  const TempDir scratch = store.scratch();
  const fs::path path = scratch.path() / "context";
  FileReader standard_input(Fd::duplicate(STDIN_FILENO, "standard input"));
  FileWriter temporary_file(Fd::open(path, O_WRONLY | O_CREAT | O_EXCL, 0600));
  copy(standard_input, temporary_file);

  return read_archive_or_dockerfile(store, [&] { return std::make_unique<FileReader>(path); });
}

RemoteContext read_context_from_git(RemoteFetcher& fetcher, plan::GitAddress address, bool keep_git_dir) {
  address.input.keep_git_dir = address.keep_git_dir.value_or(keep_git_dir);
  const StepInput checkout = fetcher.check_out(address.input);
  return {.files = checkout.load().at(0).node, .commit = checkout.commit};
}

}  // namespace

bool is_remote_context(const std::string& context) {
  return context == "-" || is_url(context) || plan::parse_git_address(context).has_value();
}

RemoteContext open_remote_context(store::Store& store, RemoteFetcher& fetcher, const std::string& context,
                                  bool keep_git_dir) {
  // A git address can also be an HTTP URL, so git is tested first.
  if (const auto git = plan::parse_git_address(context))
    return read_context_from_git(fetcher, *git, keep_git_dir);
  if (context == "-") return read_context_from_standard_input(store);
  return read_context_from_url(store, fetcher, context);
}

dockerfile::Dockerfile fetch_dockerfile(store::Store& store, RemoteFetcher& fetcher, const std::string& url) {
  const std::string display_name = display_url(url);
  const image::FileInfo file = download_file(fetcher, url).node->info;
  const std::unique_ptr<Reader> reader = store.contents().open(file.content, file.size);
  return dockerfile::parse(reader->read_all(dockerfile::kMaxFileSize, display_name), display_name);
}

image::NodePtr open_remote_files(RemoteFetcher& fetcher, const std::string& address, bool keep_git_dir) {
  if (const auto git = plan::parse_git_address(address)) {
    return read_context_from_git(fetcher, *git, keep_git_dir).files;
  }
  if (!is_url(address)) return nullptr;

  const SelectedFile file = download_file(fetcher, address);
  image::TreeEditor tree;
  tree.put(RootPath(file.name), file.node);
  return tree.finish();
}

}  // namespace slipway::engine

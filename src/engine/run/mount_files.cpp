// Saves and loads the file or directory behind a mount, wrapped in a stored file tree (a "diff").

#include "engine/run/mount_files.hpp"

namespace slipway::engine {

store::DiffRef save_mount_files(store::Store& store, const image::NodePtr& source) {
  image::TreeEditor diff;
  diff.put(RootPath(kMountFilesPath), source);
  return store.diffs().save(diff.finish());
}

image::NodePtr load_mount_files(store::Store& store, const store::DiffRef& diff) {
  return image::find(store.diffs().load(diff), RootPath(kMountFilesPath));
}

}  // namespace slipway::engine

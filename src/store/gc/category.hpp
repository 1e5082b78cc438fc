#pragma once

// The categories by which `slipway du` and `slipway gc` report the disk usage of the store, Slipway's local
// directory of images, cached steps and logs.

namespace slipway::store {

enum class GcCategory {
  Images,            // the blobs of tagged images
  Steps,             // the cached results of steps
  Compiles,          // the cached results of single compiles
  UnpackedLayers,    // the files of images' layers
  Downloads,         // what ADD fetched from URLs and git repositories
  CompressedLayers,  // layer blobs that exports made, or that recent builds used
  LowerDirectories,  // the directories that overlays mount
  CacheMounts,       // the directories of RUN --mount=type=cache
  RunningCommands,   // what running Slipway processes are using
  Logs,              // the events and output of builds
  Trash,             // the files of finished steps that are not removed yet
  FailedSteps,       // the files that failed steps left, for `slipway shell` and --resume
  Index,             // the store's SQLite database, less the file content in its rows
  Garbage,           // blobs and content that nothing refers to
};

// The name that users see. JSON output has these names too, so they must not change.
const char* gc_category_name(GcCategory category);

}  // namespace slipway::store

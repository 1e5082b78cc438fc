#pragma once

// The numbers with which the garbage collector ranks cached items, such as steps and layers, and its grace
// periods. The item of the lowest "worth" is evicted first. Worth is the rebuild time that each of an item's
// bytes saves, discounted by how long the item has been unused.

#include <cstdint>

#include "base/units.hpp"

namespace slipway::store {

constexpr int64_t kNanosecondsPerHour = 3600 * kNanosecondsPerSecond;
constexpr int64_t kNanosecondsPerDay = 24 * kNanosecondsPerHour;

// Rebuild speeds, in bytes per second.
//
// A step's or a compile's duration is on record. For every other item, gc assumes a speed at which the item's
// bytes could be made again. The speeds serve only to rank items: of two items of the same age, the item with
// the higher speed is evicted first. So the list below is in the order of eviction.

// The leftover files of finished steps, and overlay lower directories that a crash left unrecorded. Nobody
// needs these files again.
constexpr double kLeftoverSpeed = 1e12;
// A lower directory is written again from content that is already in the store, Slipway's data directory.
constexpr double kLowerDirectorySpeed = 1e9;
// A compressed layer has to be compressed again.
constexpr double kCompressedLayerSpeed = 200e6;
// An unpacked layer has to be decompressed and hashed again, and perhaps pulled again.
constexpr double kUnpackedLayerSpeed = 150e6;
// A download has to come over the network again.
constexpr double kDownloadSpeed = 20e6;
// A cache mount is filled again only by the downloads and compiles of later steps.
constexpr double kCacheMountSpeed = 5e6;
// A failed step's files come back only if the step runs again. For a failed step with no recorded cost.
constexpr double kFailedStepSpeed = 1e6;
// A build's log cannot be made again at all.
constexpr double kLogSpeed = 1e5;

// Steps.

// A step counts as having taken at least this long. With a duration of 0, size and age would have no effect.
constexpr double kShortestStepSeconds = 0.01;
// A step that took less time than this is no reason to keep the steps that it was built on.
constexpr double kSecondsToKeepDependencies = 1;
// A dependency is worth at least this multiple of the item that needs it. The factor is just above 1, so the
// dependency is evicted right after that item, and never before.
constexpr double kDependencyWorthFactor = 1.0001;

// Ages, in nanoseconds.

// An item's worth is divided by 1 + age / kAgeUnit. So an item that has been unused for a day is worth half
// as much as a fresh item, and after nine days it is worth a tenth.
constexpr int64_t kAgeUnit = kNanosecondsPerDay;
// gc cannot see which blobs the builds on other hosts are using. If other hosts may share the store, blobs
// stay for at least this long, since such a build may have just written them.
constexpr int64_t kSharedBlobGracePeriod = kNanosecondsPerDay;
// A file among the stored blobs or file content that is not named by a digest is removed once it is this old.
// A younger file may be the temporary file of a writer that is still running.
constexpr int64_t kStrayFileGracePeriod = kNanosecondsPerDay;

// Disk space.

// With less free space than this, an evicted directory is deleted at once, while other processes wait.
// With more, the deletion is put off until the processes can go on.
constexpr uint64_t kFreeSpaceToDeferDeletion = 64 * kMiB;

}  // namespace slipway::store

// Gives the name under which `slipway du` and `slipway gc` print each category of disk usage.

#include "store/gc/category.hpp"

namespace slipway::store {

const char* gc_category_name(GcCategory category) {
  switch (category) {
    case GcCategory::Images: return "images";
    case GcCategory::Steps: return "steps";
    case GcCategory::Compiles: return "compiles";
    case GcCategory::UnpackedLayers: return "unpacked layers";
    case GcCategory::Downloads: return "downloads";
    case GcCategory::CompressedLayers: return "compressed layers";
    case GcCategory::LowerDirectories: return "mountable folders";
    case GcCategory::CacheMounts: return "cache mounts";
    case GcCategory::RunningCommands: return "running commands";
    case GcCategory::Logs: return "logs";
    case GcCategory::Trash: return "trash";
    case GcCategory::FailedSteps: return "failed steps";
    case GcCategory::Index: return "index";
    case GcCategory::Garbage: return "garbage";
  }
  return "unknown";
}

}  // namespace slipway::store

// Decides whether two outputs of a compile differ by more than random names explain.

#include "compiles/comparison.hpp"

#include <elf.h>

#include <string>
#include <utility>
#include <vector>

#include "compiles/object_file.hpp"

namespace slipway::compiles {
namespace {

std::vector<std::string_view> loaded_sections(std::string_view file, const std::vector<Section>& sections,
                                              const Renaming& renaming) {
  std::vector<std::string_view> contents;
  for (const Section& section : sections) {
    const bool may_keep_earlier_name = section.holds_gpu_code() && renaming.changes_directory();
    if ((section.flags & SHF_ALLOC) != 0 && !may_keep_earlier_name)
      contents.push_back(section.content_in(file));
  }
  return contents;
}

// nvcc leaves the name of a temporary file in each object, and clang leaves the unit's id.
bool has_name_of_one_run(std::string_view object) {
  return object.find("tmpxft_") != std::string_view::npos ||
         object.find("__hip_cuid_") != std::string_view::npos;
}

}  // namespace

bool is_same_output(std::string_view path, std::string_view cached, std::string_view fresh,
                    const Renaming& renaming) {
  if (cached == fresh) return true;

  const bool is_gpu_code = path.ends_with(".ptx") || path.ends_with(".fatbin") || is_cubin(fresh);
  if (is_gpu_code) return renaming.changes_directory();

  const std::optional<std::vector<Section>> cached_sections = sections_of(cached);
  const std::optional<std::vector<Section>> fresh_sections = sections_of(fresh);
  if (!cached_sections || !fresh_sections) return false;
  if (!renaming.changes_directory() && !has_name_of_one_run(fresh)) return false;
  return loaded_sections(cached, *cached_sections, renaming) ==
         loaded_sections(fresh, *fresh_sections, renaming);
}

}  // namespace slipway::compiles

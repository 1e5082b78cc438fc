// Parses the value of --gpus, which has Docker's syntax, and tests whether a given GPU is selected.

#include "sandbox/gpu_access/selection.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::sandbox {

GpuSelection GpuSelection::parse(const std::string& gpus_flag) {
  // Docker needs double quotes around a list, as in --gpus '"device=0,1"'. Here the quotes are optional.
  const std::string value = replace_all(gpus_flag, "\"", "");
  if (lower(value) == "all") return all();

  const size_t number = parse_number<size_t>(value).value_or(0);
  if (number > 0) return {.count = number};

  // A qualified CDI name contains a slash, and needs no "device=".
  std::string_view list = value;
  const bool is_list = consume_prefix(list, "device=") || value.find('/') != std::string::npos;
  if (is_list && !list.empty()) return {.names = split(list, ',')};

  throw Error(Fault::Input, "--gpus " + quote(gpus_flag) + " is malformed")
      .remedy("write all, a count, or device=0,1");
}

bool GpuSelection::has_name(const std::string& name) const {
  return std::ranges::find(names, name) != names.end();
}

bool GpuSelection::includes(size_t index, const std::string& name) const {
  if (!names.empty()) return has_name(name);
  return !count || index < *count;
}

size_t GpuSelection::minimum_count() const {
  if (!names.empty()) return names.size();
  return count.value_or(1);
}

}  // namespace slipway::sandbox

// Parses the names of GPUs in all the accepted spellings, and checks a target against the versions of CUDA
// and ROCm. processors.cpp has the table of known GPUs.

#include "gpu/target.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "gpu/processor_names.hpp"
#include "gpu/processors.hpp"

namespace slipway::gpu {
namespace {

constexpr std::string_view kNvidiaPrefix = "sm_";
constexpr std::string_view kPtxSuffix = "+ptx";
constexpr const char* kHowToNameAGpu =
    "name a product or a target, such as h100, sm_90, 9.0, mi300x or gfx942";

// A suffix of NVIDIA targets, and the oldest processor and CUDA version that have the suffix.
struct NvidiaVariant {
  std::string_view suffix;
  int first_sm;
  const char* added_in;
};

constexpr NvidiaVariant kNvidiaVariants[] = {{.suffix = "a", .first_sm = 90, .added_in = "12.0"},
                                             {.suffix = "f", .first_sm = 100, .added_in = "12.9"}};

const NvidiaVariant* find_nvidia_variant(std::string_view suffix) {
  for (const NvidiaVariant& variant : kNvidiaVariants) {
    if (variant.suffix == suffix) return &variant;
  }
  return nullptr;
}

Target target_for(const Processor& processor) {
  const bool is_nvidia = processor.name.starts_with(kNvidiaPrefix);
  return {.vendor = is_nvidia ? Vendor::Nvidia : Vendor::Amd, .processor = processor.name};
}

// Parses "h100" or "rtx-4090".
std::optional<Target> parse_product(std::string name) {
  std::erase_if(name, [](char c) { return c == '-' || c == '_'; });
  for (const Processor& processor : known_processors()) {
    const std::vector<std::string> products = split(processor.products, ' ');
    if (std::ranges::count(products, name) > 0) return target_for(processor);
  }
  return std::nullopt;
}

// Parses "gfx90a" or "gfx90a:xnack-:sramecc+". The features are sorted, so that equal targets compare equal.
std::optional<Target> parse_amd_target(const std::string& text) {
  const std::vector<std::string> parts = split(text, ':');
  if (parts.empty()) return std::nullopt;
  if (!parse_amd_processor_name(parts.front()) && !parse_amd_generic_name(parts.front())) return std::nullopt;

  Target target{.vendor = Vendor::Amd, .processor = parts.front()};
  size_t parsed_parts = 1;
  for (const std::string feature : {"sramecc", "xnack"}) {
    const auto setting = std::ranges::find_if(
        parts, [&](const std::string& part) { return part == feature + "+" || part == feature + "-"; });
    if (setting == parts.end()) continue;
    target.variant += ":" + *setting;
    ++parsed_parts;
  }

  // A part that is left over is an unknown feature, or a feature that is set twice.
  if (parsed_parts != parts.size()) return std::nullopt;
  return target;
}

// Parses "sm_90", "sm-90", "sm90", "90", "9.0" or "compute_90", each with an optional "a" or "f" at the end.
std::optional<Target> parse_nvidia_target(std::string_view text) {
  // A number such as 200 is more likely a product that has lost its letter than a new processor.
  const bool is_bare_number = text.find_first_not_of("0123456789af") == std::string_view::npos;

  Target target{.vendor = Vendor::Nvidia};
  for (const std::string_view prefix : {"compute_", "sm_", "sm-", "sm"}) {
    if (!consume_prefix(text, prefix)) continue;
    target.ptx = prefix == "compute_";  // nvcc's name for PTX
    break;
  }

  if (text.ends_with('a') || text.ends_with('f')) {
    target.variant = text.back();
    text.remove_suffix(1);
  }

  // The minor version of a compute capability is a single digit. Without this check, 1.00 would be sm_100.
  const size_t dot = text.find('.');
  if (dot != std::string_view::npos && text.substr(dot + 1).size() != 1) return std::nullopt;
  target.processor = std::string(kNvidiaPrefix) + replace_all(text, ".", "");
  if (!is_nvidia_processor_name(target.processor)) return std::nullopt;
  if (is_bare_number && !target.is_known()) return std::nullopt;

  const NvidiaVariant* variant = find_nvidia_variant(target.variant);
  if (variant != nullptr && target.sm() < variant->first_sm) return std::nullopt;
  return target;
}

// Finds the product in a full name such as "NVIDIA A100-SXM4-80GB".
// Longer runs of words are tried first, so that "RTX 2080 Ti" gives rtx2080ti and not rtx2080.
std::optional<std::string> find_product_in(std::string_view full_name) {
  constexpr std::ptrdiff_t kMaxWordsInProduct = 3;
  const std::vector<std::string> words = split(replace_all(lower(full_name), "-", " "), ' ');
  for (std::ptrdiff_t length = kMaxWordsInProduct; length > 0; --length) {
    for (auto first = words.begin(); words.end() - first >= length; ++first) {
      std::string candidate = join({first, first + length}, "");
      if (!candidate.empty() && parse_product(candidate)) return candidate;
    }
  }
  return std::nullopt;
}

std::string suggest_gpu_name(const std::string& unknown_name, const std::string& fallback) {
  std::vector<std::string> known_names;
  for (const Processor& processor : known_processors()) {
    for (std::string& product : split(processor.products, ' ')) known_names.push_back(std::move(product));
    known_names.push_back(processor.name);
  }
  for (const GenericTarget& generic : known_generic_targets()) known_names.push_back(generic.name);
  return suggest(find_product_in(unknown_name).value_or(unknown_name), known_names, fallback);
}

// A name that was copied from nvidia-smi, such as "Tesla V100", has spaces and so looks like a list.
void reject_brand_name(const std::string& word, const std::string& list) {
  const std::string brand = lower(word);
  if (brand != "nvidia" && brand != "tesla" && brand != "amd") return;

  const std::optional<std::string> product = find_product_in(list.substr(list.find(word)));
  const std::string remedy = product ? "give the product alone: " + quote(*product) : kHowToNameAGpu;
  throw Error(Fault::Input, "unknown GPU " + quote(word)).remedy(remedy);
}

// The first toolkit version that supports both the processor and the variant.
std::string first_toolkit_for(const Processor& processor, const std::string& variant_suffix) {
  const NvidiaVariant* variant = find_nvidia_variant(variant_suffix);
  if (variant != nullptr && parse_version(variant->added_in) > parse_version(processor.added_in)) {
    return variant->added_in;
  }
  return processor.added_in;
}

}  // namespace

const char* toolkit_name(Vendor vendor) { return vendor == Vendor::Nvidia ? "cuda" : "rocm"; }

Target Target::device() const {
  return {.vendor = vendor, .processor = processor, .variant = vendor == Vendor::Amd ? variant : ""};
}

int Target::sm() const {
  const std::string_view digits = std::string_view(processor).substr(kNvidiaPrefix.size());
  return parse_number<int>(digits).value_or(0);
}

bool Target::is_known() const {
  return find_processor(processor) != nullptr || find_generic_target(processor) != nullptr;
}

Target Target::parse(std::string_view text) {
  std::string name = lower(text);
  const bool wants_ptx = name.ends_with(kPtxSuffix);
  if (wants_ptx) name.resize(name.size() - kPtxSuffix.size());

  std::optional<Target> target = parse_product(name);
  if (!target) target = parse_amd_target(name);
  if (!target) target = parse_nvidia_target(name);

  // AMD has no PTX.
  const bool is_valid = target && (!wants_ptx || target->vendor == Vendor::Nvidia);
  if (!is_valid) {
    throw Error(Fault::Input, "unknown GPU " + quote(text)).remedy(suggest_gpu_name(name, kHowToNameAGpu));
  }

  if (wants_ptx) target->ptx = true;
  return *target;
}

std::vector<Target> parse_targets(std::string_view text) {
  const auto is_separator = [](char c) { return c == ',' || c == ';' || c == '\t' || c == '\n'; };
  std::string list(text);
  std::ranges::replace_if(list, is_separator, ' ');

  std::vector<Target> targets;
  for (const std::string& word : split(list, ' ')) {
    if (word.empty()) continue;
    reject_brand_name(word, list);

    const Target target = Target::parse(word);
    const auto duplicate = std::ranges::find(targets, target.name(), &Target::name);
    if (duplicate == targets.end()) {
      targets.push_back(target);
    } else if (target.ptx) {
      duplicate->ptx = true;
    }
  }
  return targets;
}

Warning unknown_target_warning(const Target& target, const std::string& consequence) {
  return {.message = target.processor + " is not a GPU that this Slipway knows, " + consequence,
          .remedy = "if the GPU is new, nothing needs to change; otherwise, " +
                    suggest_gpu_name(target.processor, kHowToNameAGpu),
          .rule = "UnknownGpu"};
}

std::vector<Target> members_of(const Target& target) {
  const GenericTarget* generic = find_generic_target(target.processor);
  if (generic == nullptr) return {target};

  std::vector<Target> members;
  for (const std::string& name : split(generic->members, ' ')) {
    if (!find_processor(name)->removed_in.empty()) continue;
    members.push_back({.vendor = target.vendor, .processor = name, .variant = target.variant});
  }
  return members;
}

std::optional<std::string> why_toolkit_cannot_compile(const Target& target, std::string_view version) {
  const Processor* processor = find_processor(target.processor);
  std::optional<Version> installed = parse_version(version);
  if (processor == nullptr || !installed) return std::nullopt;

  // A major version alone, such as "12", stands for the newest release of that series.
  constexpr int kNewestMinorVersion = 99;
  if (installed->size() == 1) installed->push_back(kNewestMinorVersion);

  const std::string toolkit = target.vendor == Vendor::Nvidia ? "CUDA " : "ROCm ";
  const std::string added_in = first_toolkit_for(*processor, target.variant);
  if (installed < parse_version(added_in)) return "it needs " + toolkit + added_in + " or later";

  const std::string& removed_in = processor->removed_in;
  if (!removed_in.empty() && installed >= parse_version(removed_in)) {
    return toolkit + removed_in + " dropped it";
  }
  return std::nullopt;
}

std::vector<Target> known_targets(Vendor vendor) {
  std::vector<Target> targets;
  for (const Processor& processor : known_processors()) {
    Target target = target_for(processor);
    if (target.vendor == vendor) targets.push_back(std::move(target));
  }
  return targets;
}

}  // namespace slipway::gpu

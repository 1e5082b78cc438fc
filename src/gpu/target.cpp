#include "gpu/target.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/version.hpp"

namespace slipway::gpu {
namespace {

struct Processor {
  std::string name;
  std::string since;  // the first toolkit whose compiler knows it
  std::string until;  // the first that no longer does
  std::string products;
};

const std::vector<Processor>& processors() {
  static const std::vector<Processor> table{
      {"sm_50", "6.0", "13.0", "m10"},
      {"sm_52", "6.5", "13.0", "m40 m60"},
      {"sm_53", "7.0", "13.0", ""},
      {"sm_60", "8.0", "13.0", "p100"},
      {"sm_61", "8.0", "13.0", "p4 p40 gtx1080 gtx1080ti"},
      {"sm_62", "8.0", "13.0", ""},
      {"sm_70", "9.0", "13.0", "v100"},
      {"sm_72", "9.1", "13.0", "xavier"},
      {"sm_75", "10.0", "", "t4 rtx2080 rtx2080ti"},
      {"sm_80", "11.0", "", "a30 a100 a800"},
      {"sm_86", "11.1", "", "a2 a10 a10g a16 a40 a4000 a5000 a6000 rtx3060 rtx3070 rtx3080 rtx3090"},
      {"sm_87", "11.4", "", "orin"},
      {"sm_88", "13.0", "", ""},
      {"sm_89", "11.8", "", "l4 l20 l40 l40s rtx4060 rtx4070 rtx4080 rtx4090 rtx6000ada"},
      {"sm_90", "11.8", "", "h20 h100 h200 h800 gh200"},
      {"sm_100", "12.8", "", "b100 b200 gb200"},
      {"sm_101", "12.8", "13.0", ""},
      {"sm_103", "12.9", "", "b300 gb300"},
      {"sm_110", "13.0", "", "thor"},
      {"sm_120", "12.8", "", "rtx5060 rtx5070 rtx5080 rtx5090 rtxpro6000"},
      {"sm_121", "12.9", "", "gb10 dgxspark"},
      {"gfx803", "1.0", "", ""},
      {"gfx900", "1.6", "", "mi25"},
      {"gfx902", "2.0", "", ""},
      {"gfx904", "2.0", "", ""},
      {"gfx906", "2.0", "", "mi50 mi60 radeonvii"},
      {"gfx908", "3.0", "", "mi100"},
      {"gfx909", "3.0", "", ""},
      {"gfx90a", "4.3", "", "mi200 mi210 mi250 mi250x"},
      {"gfx90c", "4.1", "", ""},
      {"gfx940", "5.2", "7.0", ""},
      {"gfx941", "5.7", "7.0", ""},
      {"gfx942", "5.7", "", "mi300 mi300a mi300x mi308x mi325 mi325x"},
      {"gfx950", "6.3", "", "mi350 mi350x mi355 mi355x"},
      {"gfx1010", "3.0", "", "rx5700xt"},
      {"gfx1011", "3.0", "", "v520"},
      {"gfx1012", "3.0", "", ""},
      {"gfx1013", "4.5", "", ""},
      {"gfx1030", "4.0", "", "v620 w6800 rx6800 rx6800xt rx6900xt"},
      {"gfx1031", "4.0", "", "rx6700xt"},
      {"gfx1032", "4.1", "", "rx6600"},
      {"gfx1033", "4.1", "", ""},
      {"gfx1034", "4.5", "", ""},
      {"gfx1035", "4.5", "", ""},
      {"gfx1036", "5.2", "", ""},
      {"gfx1100", "5.2", "", "w7800 w7900 rx7900xt rx7900xtx"},
      {"gfx1101", "5.2", "", "v710 w7700 rx7700xt rx7800xt"},
      {"gfx1102", "5.2", "", "rx7600"},
      {"gfx1103", "5.2", "", ""},
      {"gfx1150", "5.7", "", "strixpoint"},
      {"gfx1151", "5.7", "", "strixhalo"},
      {"gfx1152", "6.2", "", ""},
      {"gfx1153", "6.3", "", ""},
      {"gfx1200", "6.1", "", "rx9060 rx9060xt"},
      {"gfx1201", "6.1", "", "r9700 rx9070 rx9070xt"}};
  return table;
}

constexpr const char* kHowToName = "name a product or a target, such as h100, sm_90, 9.0, mi300x or gfx942";

const Processor* find_processor(const std::string& name) {
  const auto found = std::ranges::find(processors(), name, &Processor::name);
  return found == processors().end() ? nullptr : &*found;
}

Target target_of(const Processor& processor) {
  return {processor.name.starts_with("sm_") ? Vendor::Nvidia : Vendor::Amd, processor.name};
}

std::optional<Target> parse_product(std::string name) {
  std::erase_if(name, [](char c) { return c == '-' || c == '_'; });
  for (const Processor& processor : processors()) {
    if (std::ranges::count(split(processor.products, ' '), name) > 0) return target_of(processor);
  }
  return std::nullopt;
}

// The product in a name such as "NVIDIA A100-SXM4-80GB": its longest run of words that is one.
std::optional<std::string> product_within(std::string_view name) {
  const std::vector<std::string> words = split(replace_all(lower(name), "-", " "), ' ');
  for (std::ptrdiff_t length = 3; length > 0; --length) {
    for (auto first = words.begin(); words.end() - first >= length; ++first) {
      if (std::string run = join({first, first + length}, ""); !run.empty() && parse_product(run)) return run;
    }
  }
  return std::nullopt;
}

std::optional<Target> parse_amd(const std::string& text) {
  const std::vector<std::string> parts = split(text, ':');
  if (!text.starts_with("gfx") || find_processor(parts[0]) == nullptr) return std::nullopt;
  Target target{Vendor::Amd, parts[0]};
  size_t known = 1;
  for (const std::string feature : {"sramecc", "xnack"}) {
    const auto given = std::ranges::find_if(
        parts, [&](const auto& part) { return part == feature + "+" || part == feature + "-"; });
    if (given == parts.end()) continue;
    target.variant += ":" + *given;
    ++known;
  }
  return known == parts.size() ? std::optional(target) : std::nullopt;
}

std::optional<Target> parse_nvidia(std::string_view text) {
  Target target;
  target.ptx = consume_prefix(text, "compute_");
  if (!target.ptx && !consume_prefix(text, "sm_") && !consume_prefix(text, "sm-")) consume_prefix(text, "sm");
  if (text.ends_with('a') || text.ends_with('f')) {
    target.variant = text.back();
    text.remove_suffix(1);
  }
  const size_t dot = text.find('.');
  if (dot != std::string_view::npos && dot + 2 != text.size()) return std::nullopt;
  target.processor = "sm_" + replace_all(text, ".", "");
  if (find_processor(target.processor) == nullptr) return std::nullopt;
  const int first = target.variant.empty() ? 0 : target.variant == "a" ? 90 : 100;
  return target.sm() >= first ? std::optional(target) : std::nullopt;
}

}  // namespace

const char* toolkit_of(Vendor vendor) { return vendor == Vendor::Nvidia ? "cuda" : "rocm"; }

int Target::sm() const { return parse_number<int>(std::string_view(processor).substr(3)).value_or(0); }

Target Target::parse(std::string_view text) {
  std::string name = lower(text);
  const bool ptx = name.ends_with("+ptx");
  if (ptx) name.resize(name.size() - 4);
  for (std::optional<Target> target : {parse_product(name), parse_amd(name), parse_nvidia(name)}) {
    if (!target || (ptx && target->vendor == Vendor::Amd)) continue;
    target->ptx |= ptx;
    return *target;
  }
  std::vector<std::string> names;
  for (const Processor& processor : processors()) {
    for (std::string& product : split(processor.products, ' ')) names.push_back(std::move(product));
    names.push_back(processor.name);
  }
  throw Error(Fault::Input, "unknown GPU " + quote(text))
      .remedy(suggest(product_within(name).value_or(name), names, kHowToName));
}

std::vector<Target> parse_targets(std::string_view text) {
  std::string words(text);
  std::ranges::replace_if(
      words, [](char c) { return c == ',' || c == ';' || c == '\t' || c == '\n'; }, ' ');
  std::vector<Target> targets;
  for (const std::string& word : split(words, ' ')) {
    if (word.empty()) continue;
    if (const std::string maker = lower(word); maker == "nvidia" || maker == "tesla" || maker == "amd") {
      const std::optional<std::string> product = product_within(words.substr(words.find(word)));
      throw Error(Fault::Input, "unknown GPU " + quote(word))
          .remedy(product ? "give the product alone: " + quote(*product) : kHowToName);
    }
    const Target target = Target::parse(word);
    const auto same = std::ranges::find(targets, target.name(), &Target::name);
    if (same == targets.end()) {
      targets.push_back(target);
    } else {
      same->ptx |= target.ptx;
    }
  }
  return targets;
}

std::optional<std::string> toolkit_objection(const Target& target, std::string_view version) {
  const Processor* processor = find_processor(target.processor);
  std::optional<Version> have = parse_version(version);
  if (processor == nullptr || !have) return std::nullopt;
  if (have->size() == 1) have->push_back(99);  // any of that series will do
  std::string since = processor->since;
  const std::string variant_since = target.variant == "a" ? "12.0" : target.variant == "f" ? "12.9" : "0";
  if (parse_version(variant_since) > parse_version(since)) since = variant_since;
  const std::string toolkit = target.vendor == Vendor::Nvidia ? "CUDA " : "ROCm ";
  if (have < parse_version(since)) return "it needs " + toolkit + since + " or later";
  if (!processor->until.empty() && have >= parse_version(processor->until))
    return toolkit + processor->until + " dropped it";
  return std::nullopt;
}

std::vector<Target> known_targets(Vendor vendor) {
  std::vector<Target> targets;
  for (const Processor& processor : processors()) {
    if (Target target = target_of(processor); target.vendor == vendor) targets.push_back(std::move(target));
  }
  return targets;
}

}  // namespace slipway::gpu

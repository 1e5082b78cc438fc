#include "audit/python_versions.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <climits>
#include <tuple>

#include "base/text.hpp"

namespace slipway::audit {
namespace {

struct PythonVersion {
  static std::optional<PythonVersion> parse(std::string_view text) {
    static const RE2 pattern(
        R"(v?(?:(\d+)!)?(\d+(?:\.\d+)*)(?:[-_.]?(alpha|beta|preview|pre|rc|a|b|c)[-_.]?(\d*))?(-\d+|[-_.]?(?:post|rev|r)[-_.]?\d*)?([-_.]?dev[-_.]?\d*)?(?:\+([\w.-]+))?)");
    std::string epoch, release, phase, phase_number, post, dev, local;
    if (!RE2::FullMatch(lower(trim(text)), pattern, &epoch, &release, &phase, &phase_number, &post, &dev,
                        &local))
      return std::nullopt;
    const auto last_number = [](const std::string& part) {
      return parse_number<int64_t>(part.substr(part.find_last_not_of("0123456789") + 1)).value_or(0);
    };
    PythonVersion version{.release = {last_number(epoch)}, .local = python_name(local)};
    for (const std::string& part : split(release, '.')) version.release.push_back(last_number(part));
    if (!phase.empty())
      version.pre = {phase[0] == 'a' ? 0 : phase[0] == 'b' ? 1 : 2, last_number(phase_number)};
    if (!post.empty()) version.post = last_number(post);
    if (!dev.empty()) version.dev = last_number(dev);
    if (phase.empty() && post.empty() && !dev.empty()) version.pre.first = -1;
    return version;
  }

  std::vector<int64_t> start(size_t parts) const {
    std::vector<int64_t> numbers = release;
    numbers.resize(parts);
    return numbers;
  }
  auto order() const { return std::tuple(start(16), pre, post, dev); }
  bool is_pre_release() const { return pre.first != kFinal || dev != INT64_MAX; }

  static constexpr int kFinal = 3;
  std::vector<int64_t> release;  // the epoch first
  std::pair<int, int64_t> pre{kFinal, 0};
  int64_t post = -1;
  int64_t dev = INT64_MAX;
  std::string local;
};

std::optional<bool> satisfies_one(std::string_view text, std::string_view clause) {
  const std::string sign(clause.substr(0, clause.find_first_not_of("<>=!~")));
  std::string_view bound = trim(clause.substr(sign.size()));
  if (sign == "===") return lower(text) == lower(bound);
  const bool is_prefix = bound.ends_with(".*");
  const auto have = PythonVersion::parse(text);
  const auto want = PythonVersion::parse(bound.substr(0, bound.size() - (is_prefix ? 2 : 0)));
  if (!have || !want) return std::nullopt;
  const size_t parts = want->release.size();
  const bool same_release = have->start(16) == want->start(16);
  const bool equal =
      is_prefix ? have->start(parts) == want->release
                : have->order() == want->order() && (want->local.empty() || want->local == have->local);
  if (sign == "==" || sign == "!=") return equal == (sign == "==");
  if (sign == ">=") return have->order() >= want->order();
  if (sign == "<=") return have->order() <= want->order();
  if (sign == "~=") return have->order() >= want->order() && have->start(parts - 1) == want->start(parts - 1);
  if (sign == "<")
    return have->order() < want->order() &&
           !(same_release && have->is_pre_release() && !want->is_pre_release());
  if (sign == ">")
    return have->order() > want->order() && !(same_release && have->post >= 0 && want->post < 0);
  return std::nullopt;
}

// By recursive descent: "or" of "and" of comparisons and brackets.
class MarkerReader {
 public:
  MarkerReader(std::string_view text, const std::map<std::string, std::string>& values)
      : rest_(text), values_(values) {}

  std::optional<bool> read() {
    const bool holds = either(0);
    return sound_ && trim(rest_).empty() ? std::optional(holds) : std::nullopt;
  }

 private:
  bool take(std::string_view word) { return consume_prefix(rest_ = trim(rest_), word); }

  bool either(int depth) {
    bool any = false;
    do {
      bool all = true;
      do all &= comparison(depth);
      while (sound_ && take("and"));
      any |= all;
    } while (sound_ && take("or"));
    return any;
  }

  std::string operand() {
    for (const char* mark : {"\"", "'"}) {
      if (!take(mark)) continue;
      std::string text = cut(rest_, mark[0]).before;
      rest_.remove_prefix(std::min(rest_.size(), text.size() + 1));
      return text;
    }
    const std::string name(rest_.substr(0, rest_.find_first_not_of("abcdefghijklmnopqrstuvwxyz_")));
    rest_.remove_prefix(name.size());
    sound_ &= values_.contains(name);
    return sound_ ? values_.at(name) : "";
  }

  bool comparison(int depth) {
    if (depth < 32 && take("(")) {
      const bool inner = either(depth + 1);
      sound_ &= take(")");
      return inner;
    }
    const std::string left = operand();
    const bool negated = take("not");
    if (take("in")) return (operand().find(left) != std::string::npos) != negated;
    const std::string sign(rest_.substr(0, rest_.find_first_not_of("<>=!~")));
    rest_.remove_prefix(sign.size());
    const std::string right = operand();
    if (const auto as_versions = satisfies_one(left, sign + right)) return *as_versions;
    sound_ &= sign == "==" || sign == "!=";
    return (python_name(left) == python_name(right)) == (sign == "==");
  }

  std::string_view rest_;
  const std::map<std::string, std::string>& values_;
  bool sound_ = true;
};

}  // namespace

Requirement Requirement::parse(std::string_view text) {
  static const RE2 pattern(
      R"(\s*([\w.-]*)\s*(?:\[([^\]]*)\])?\s*(?:@\s*\S+\s*|\(?([^;()]*)\)?\s*)(?:;(.*))?)");
  Requirement result;
  std::string extras;
  RE2::FullMatch(std::string(text), pattern, &result.name, &extras, &result.specifier, &result.marker);
  for (const std::string& extra : split(extras, ',')) result.extras.push_back(python_name(trim(extra)));
  result.name = python_name(result.name);
  result.specifier = replace_all(result.specifier, " ", "");
  return result;
}

std::optional<bool> satisfies(std::string_view version, std::string_view specifier) {
  for (const std::string& clause : split(specifier, ',')) {
    if (const auto verdict = clause.empty() ? true : satisfies_one(version, trim(clause)); verdict != true)
      return verdict;
  }
  return true;
}

std::optional<bool> marker_holds(std::string_view marker, const std::map<std::string, std::string>& values) {
  return trim(marker).empty() ? true : MarkerReader(marker, values).read();
}

}  // namespace slipway::audit

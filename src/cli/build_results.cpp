// Describes the images that a build has made, as closing lines, as a table and as JSON.

#include "cli/build_results.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace slipway::cli {
namespace {

Json metadata_object(const exporter::Result& result) {
  Json metadata{{"schema", 1}};

  if (result.image) {
    const image::Descriptor& root = result.root();
    metadata["containerimage.digest"] = root.digest.str();
    metadata["containerimage.config.digest"] = result.image->config_blob.digest.str();
    metadata["containerimage.descriptor"] = {
        {"mediaType", root.media_type}, {"digest", root.digest.str()}, {"size", root.size}};

    const bool has_resumed_step = result.image->config.labels.contains(store::kResumedLabel);
    if (has_resumed_step) metadata[store::kResumedLabel] = true;
  }

  std::vector<std::string> names;
  names.reserve(result.names.size());
  for (const image::Reference& name : result.names) names.push_back(name.str());
  if (!names.empty()) metadata["image.name"] = join(names, ",");

  return metadata;
}

// The image's names, followed by the paths that the outputs have written.
std::vector<std::string> destinations_of(const driver::TargetResult& result) {
  std::vector<std::string> destinations;
  for (const image::Reference& name : result.exported.names) destinations.push_back(name.familiar());
  for (const fs::path& path : result.written) {
    destinations.push_back(path == exporter::kStdoutDest ? "standard output" : printable(path.string()));
  }
  return destinations;
}

std::string count_of(size_t count, const std::string& noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string audit_verdict(const driver::AuditOutcome& audit) {
  std::string verdict = audit.errors > 0 ? "failed" : "passed";
  if (!audit.gpus.empty()) verdict += " for " + join(audit.gpus, ",");
  if (audit.errors > 0) return verdict + ", with " + count_of(audit.errors, "error");
  if (audit.warnings > 0) return verdict + ", with " + count_of(audit.warnings, "warning");
  return verdict;
}

std::string status_of(const driver::TargetResult& result) {
  if (result.failure) return result.failure->fault() == Fault::Interrupted ? "stopped" : "failed";
  return result.is_pushed ? "pushed" : "built";
}

std::vector<std::string> table_row(const driver::TargetResult& result) {
  const std::optional<image::Image>& image = result.exported.image;
  return {printable(result.name),
          status_of(result),
          join(destinations_of(result), ","),
          image ? result.exported.root().digest.str() : "",
          image ? format_size(image->layer_bytes()) : "",
          result.audit ? audit_verdict(*result.audit) : ""};
}

}  // namespace

std::string result_text(const driver::TargetResult& result) {
  const std::string destinations = join(destinations_of(result), ", ");
  const std::optional<image::Image>& image = result.exported.image;
  if (!image) return destinations.empty() ? "" : "Wrote " + destinations + "\n";

  std::string text = result.is_pushed ? "Built and pushed " : "Built ";
  text += destinations.empty() ? "an image with no name; -t NAME gives it one" : destinations;
  text += "\n  digest  " + result.exported.root().digest.str() + "\n";
  text += fmt::format("  size    {} in {}\n", format_size(image->layer_bytes()),
                      count_of(image->layers.size(), "layer"));
  if (result.audit) text += "  audit   " + audit_verdict(*result.audit) + "\n";
  if (result.has_passed_tests) text += "  tests   passed\n";
  return text;
}

std::string results_table(const std::vector<driver::TargetResult>& results) {
  std::vector<std::vector<std::string>> rows{{"TARGET", "STATUS", "NAME", "DIGEST", "SIZE", "AUDIT"}};
  for (const driver::TargetResult& result : results) rows.push_back(table_row(result));

  std::vector<size_t> widths(rows.front().size());
  for (const std::vector<std::string>& row : rows) {
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }

  std::string table;
  for (const std::vector<std::string>& row : rows) {
    std::string line;
    for (size_t column = 0; column < row.size(); ++column) {
      line += fmt::format("{:{}}  ", row[column].empty() ? "-" : row[column], widths[column]);
    }
    table += std::string(trim(line)) + "\n";
  }
  return table;
}

std::string metadata_of(const driver::TargetResult& result) {
  return metadata_object(result.exported).dump(/*indent=*/2) + "\n";
}

std::string metadata_by_target(const std::vector<driver::TargetResult>& results) {
  Json metadata = Json::object();
  for (const driver::TargetResult& result : results) {
    if (!result.failure) metadata[result.name] = metadata_object(result.exported);
  }
  return metadata.dump(/*indent=*/2) + "\n";
}

}  // namespace slipway::cli

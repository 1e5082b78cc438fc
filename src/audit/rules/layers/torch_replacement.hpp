#pragma once

// The rule TorchReplaced: reports a layer that replaces the torch of an earlier layer.
//
// A `pip install` can replace torch as a side effect, to satisfy another package's requirement.
// Extensions that were compiled against the earlier torch may then fail to load.

#include <map>
#include <string>

#include "audit/rules/rules.hpp"

namespace slipway::audit {

class TorchReplacementCheck {
 public:
  explicit TorchReplacementCheck(AuditContext& context) : context_(context) {}

  // Call start_layer() for each layer from the lowest up, and then check_file() for the layer's files.
  void start_layer(const std::string& layer_label);
  void check_file(const RootPath& path, const FileFacts& facts);

 private:
  void check_for_other_version(const RootPath& metadata_path, const Package& package);
  void check_for_other_build(const RootPath& path, const std::string& version_py);

  AuditContext& context_;
  std::string layer_label_;
  bool layer_has_finding_ = false;

  // The state after the files that were checked so far.
  std::map<std::string, std::string> version_by_interpreter_;
  std::map<RootPath, std::string> version_py_by_path_;  // the text of each torch/version.py
};

}  // namespace slipway::audit

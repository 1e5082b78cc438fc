#pragma once

#include <string>
#include <vector>

#include "cluster/estimate.hpp"

namespace slipway::cli {

struct PlanReport {
  const plan::Graph& graph;
  std::vector<std::string> bases;  // what each stage starts from, for people
  std::vector<std::vector<build::StepForecast>> steps;
  cluster::Estimate estimate;

  std::string text() const;
  std::string json() const;
  std::string dot() const;  // for Graphviz
};

}  // namespace slipway::cli

// Collects a RUN's proxy variables, job count and --build-env, and sets the secret ones apart.

#include "engine/run/step_variables.hpp"

#include <utility>

#include "base/environment.hpp"
#include "base/kit_names.hpp"
#include "base/text.hpp"
#include "engine/run/variable_secrets.hpp"

namespace slipway::engine {

std::vector<std::string> variables_outside_key(const plan::Run& run, const Options& options) {
  std::vector<std::string> variables = run.proxy_env;
  if (run.job_memory > 0) {
    // The number of compile jobs that fit the memory and CPU budget, unless --build-env MAX_JOBS
    // overrides that number.
    const std::string jobs_that_fit = std::to_string(options.budget.jobs(run.job_memory));
    variables.push_back(std::string(kit_names::kJobsVariable) + "=" +
                        get_variable(options.env, "MAX_JOBS").value_or(jobs_that_fit));
  }
  variables.insert(variables.end(), options.env.begin(), options.env.end());
  return variables;
}

std::vector<std::string> add_all_but_secrets(ProcessSpec& process,
                                             const std::vector<std::string>& variables) {
  std::vector<std::string> secret_variables;
  for (const std::string& entry : variables) {
    if (secrets_in_variable(entry).empty()) {
      const Cut variable = cut(entry, '=');
      set_variable(process.env, variable.before, variable.after.value_or(""));
    } else {
      secret_variables.push_back(entry);
    }
  }
  return secret_variables;
}

std::vector<std::string> secrets_to_redact(const site::Settings& settings, const Options& options,
                                           const std::vector<std::string>& secret_variables) {
  std::vector<std::string> secrets = settings.secrets();
  for (const auto& [id, value] : options.secrets) secrets.push_back(value);
  for (const std::string& variable : secret_variables) {
    for (std::string& secret : secrets_in_variable(variable)) secrets.push_back(std::move(secret));
  }
  return secrets;
}

}  // namespace slipway::engine

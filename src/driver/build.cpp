// Sets up a building command, and runs a pipeline (see pipeline.hpp) for each of the command's requests.

#include "driver/build.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <future>

#include "base/text.hpp"
#include "driver/host_options.hpp"
#include "driver/pipeline.hpp"
#include "driver/repair.hpp"

namespace slipway::driver {
namespace {

void add_new_caches(std::vector<cache::Location>& caches, const std::vector<cache::Location>& more_caches) {
  for (const cache::Location& location : more_caches) {
    if (std::ranges::count(caches, location.flag_value(), &cache::Location::flag_value) == 0)
      caches.push_back(location);
  }
}

// The request that the services, which all requests share, are made for.
BuildRequest common_request(const std::vector<NamedRequest>& requests) {
  BuildRequest common = requests.front().request;
  for (size_t i = 1; i < requests.size(); ++i) {
    const BuildRequest& request = requests[i].request;
    add_new_caches(common.caches.from, request.caches.from);
    add_new_caches(common.caches.to, request.caches.to);
    common.plan.no_cache |= request.plan.no_cache || !request.plan.no_cache_stages.empty();

    for (const Warning& warning : request.flag_warnings) {
      if (std::ranges::count(common.flag_warnings, warning.message, &Warning::message) == 0)
        common.flag_warnings.push_back(warning);
    }
  }
  return common;
}

// One attempt to build several requests, each on a thread of its own.
class JointBuild {
 public:
  JointBuild(const std::vector<NamedRequest>& requests, const BuildRequest& common, Services& services)
      : requests_(requests), services_(services), host_(services.make_host_state()) {
    for (NamedRequest& named : requests_) {
      // All targets read all caches. Each target writes to its own, and to the cache of the cluster's
      // workers.
      std::vector<cache::Location> destinations = named.request.caches.to;
      if (common.executor != Executor::Local) destinations.push_back(workers_cache(common));
      named.request.caches = common.caches;
      if (is_context_of_another(named.name)) require_image_output(named.request.outputs);
      // A missing secret is refused before any step runs.
      options_.emplace(named.name, options_for(named));
      options_.at(named.name).cache_destinations = cache::Destinations(destinations);
    }
  }

  std::vector<TargetResult> run() {
    for (const NamedRequest& named : requests_) start(named);

    std::vector<TargetResult> results;
    for (const NamedRequest& named : requests_) results.push_back(started_.at(named.name).get());
    throw_if_interrupted();
    return results;
  }

 private:
  // By the location of a named context, such as "target:base".
  using NeededTargets = std::map<std::string, std::shared_future<TargetResult>>;

  static std::string context_for(const std::string& name) {
    return std::string(engine::kTargetContextPrefix) + name;
  }

  static bool has_context(const BuildRequest& request, const std::string& location) {
    return std::ranges::any_of(request.named_contexts,
                               [&](const auto& context) { return context.second == location; });
  }

  bool is_context_of_another(const std::string& name) const {
    return std::ranges::any_of(
        requests_, [&](const NamedRequest& other) { return has_context(other.request, context_for(name)); });
  }

  static void require_image_output(exporter::Options& options) {
    if (std::ranges::any_of(options.outputs, &exporter::Output::is_image)) return;
    options.outputs.push_back({.type = exporter::OutputType::Image});
  }

  engine::Options options_for(const NamedRequest& named) const {
    engine::Options options = services_.options;
    if (&named != &requests_.front()) set_credentials(options, named.request.host);
    options.build_arguments = digest_of_build_arguments(named.request.plan);
    if (requests_.size() > 1) options.stage_prefix = named.name + "/";
    return options;
  }

  // Starts the requests whose images this request needs, and then this request.
  std::shared_future<TargetResult> start(const NamedRequest& named) {
    if (started_.contains(named.name)) return started_.at(named.name);
    NeededTargets needed;
    for (const NamedRequest& other : requests_) {
      if (has_context(named.request, context_for(other.name))) needed[context_for(other.name)] = start(other);
    }
    return started_[named.name] =
               std::async(std::launch::async, [this, &named, needed] { return build_one(named, needed); });
  }

  TargetResult build_one(const NamedRequest& named, const NeededTargets& needed) {
    try {
      BuildSetting setting{services_, host_, options_.at(named.name), named.name};
      for (const auto& [location, future] : needed) {
        const TargetResult& result = future.get();
        if (result.failure) return {.name = named.name, .failure = result.failure};
        if (!result.exported.image) {
          throw Error(Fault::Input, fmt::format("{} needs the image of {}, which --preflight does not build",
                                                named.name, result.name))
              .remedy("select only the targets that need no other target");
        }
        setting.built_images[location] = *result.exported.image;
      }
      const std::unique_ptr<Frontend> frontend = make_frontend(named.request, engine::DryRun::No);
      return run_pipeline(named.request, *frontend, setting, turns_).front();
    } catch (const std::exception& exception) {
      if (named.request.fail_fast) host_.stop_source.request_stop();
      return {.name = named.name, .failure = to_error(exception)};
    }
  }

  std::vector<NamedRequest> requests_;
  Services& services_;
  engine::HostState host_;
  PipelineTurns turns_;
  std::map<std::string, engine::Options> options_;  // by the request's name
  // By the request's name. This member comes last, because its destructor waits for the threads.
  std::map<std::string, std::shared_future<TargetResult>> started_;
};

}  // namespace

void build(const BuildRequest& request, Journal& journal, std::vector<TargetResult>& results) {
  const std::unique_ptr<Frontend> frontend = make_frontend(request, engine::DryRun::No);
  Services services(request, engine::DryRun::No, journal);
  journal.open(services.store, request);

  retry_after_repair(services, [&] {
    engine::HostState host = services.make_host_state();
    PipelineTurns turns;
    results = run_pipeline(request, *frontend, {services, host, services.options}, turns);
    require_success(results);
  });
}

void build_together(const std::vector<NamedRequest>& requests, Journal& journal,
                    std::vector<TargetResult>& results) {
  const BuildRequest common = common_request(requests);
  Services services(common, engine::DryRun::No, journal);
  journal.open(services.store, common);

  retry_after_repair(services, [&] {
    results = JointBuild(requests, common, services).run();
    require_success(results);
  });
}

}  // namespace slipway::driver

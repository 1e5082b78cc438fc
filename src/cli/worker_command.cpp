#include "base/text.hpp"
#include "build/builder.hpp"
#include "build/doctor.hpp"
#include "cli/build_flags.hpp"
#include "cli/cache_observer.hpp"
#include "cli/commands.hpp"
#include "cli/mending.hpp"
#include "cli/progress.hpp"
#include "cluster/order.hpp"
#include "plan/arguments.hpp"
#include "store/scratch.hpp"

namespace slipway::cli {
namespace {

// Results go to the shared cache, so no part of a worker's store needs to be seen from elsewhere.
fs::path workers_store() {
  const std::optional<fs::path> scratch =
      host_variable("SLIPWAY_STORE") ? std::nullopt : store::node_scratch();
  return scratch ? *scratch / ("store-" + host_variable("SLURMD_NODENAME").value_or("worker"))
                 : store::default_store_path();
}

class WorkerCommand final : public Command {
 public:
  Description describe() const override {
    return {"worker", "Build one stage from a shared cache into it, as a scheduler's job",
            "slipway worker --cache type=registry,ref=registry.example/cache ORDER build.pytorch"};
  }

  void declare(Arguments& arguments) override {
    arguments.required("ORDER", order_, "As slipway jobs prints it");
    arguments.required("STAGE", stage_,
                       "The stage; those that it needs are built too, unless they are cached");
    arguments.option("--cache", "type=TYPE,...", cache_, "The shared cache");
    flags_.declare_for_host(arguments);
  }

  int run() override {
    const std::unique_ptr<Progress> progress = make_progress(flags_.progress);
    try {
      build::Tasks tasks(*progress);
      work(tasks);
      progress->close();
      return 0;
    } catch (const std::exception& exception) {
      const Error error = to_error(exception);
      progress->failed(error);
      return static_cast<int>(error.fault());
    }
  }

 private:
  void work(build::Tasks& tasks) const {
    const std::optional<Digest> name = Digest::try_parse("sha256:" + order_);
    if (!name || cache_.empty())
      throw Error(Fault::Input, name ? "--cache is missing" : quote(order_) + " is not the name of an order")
          .remedy("run a command that slipway jobs has printed");
    const cache::Location location = cache::Location::parse("--cache", cache_);
    const site::Settings settings = site::Settings::load();
    build::Options options = flags_.build_options(settings);
    registry::Registries registries(settings);
    store::Store store(workers_store());
    build::require_containers(store);
    cache::SharedCache shared(store, registries, {{location}, {location}}, observer_for(tasks));
    shared.rely_on("");
    cluster::Order order = cluster::fetch_order(shared, *name);
    shared.rely_on(order.run);
    shared.lead();
    // Any other argument would change the keys.
    for (const auto& argument : flags_.plan_options().build_args) {
      if (plan::is_proxy_argument(argument.first)) order.plan.build_args.insert(argument);
    }
    options.no_cache = order.options.no_cache;
    options.no_cache_stages = order.options.no_cache_stages;
    options.network = order.options.network;
    options.extra_hosts = order.options.extra_hosts;
    options.project = order.options.project;

    const auto build = [&] {
      build::Remotes remotes(store, settings, options);
      build::Origins origins(store, settings, registries, remotes, shared, tasks,
                             {.named = order.named_contexts, .given = order.given});
      const plan::Graph graph =
          plan::make_graph(dockerfile::parse(order.dockerfile, order.file_name), order.plan, origins);
      const auto stage = std::ranges::find(graph.stages, lower(stage_), &plan::Stage::name);
      if (stage == graph.stages.end())
        throw Error(Fault::Input, "the order has no stage " + quote(stage_))
            .remedy("run a command that slipway jobs has printed");
      build::Engine engine{store, settings, origins, tasks, options, shared, graph.hostname};
      build::build_stage(engine, graph, stage - graph.stages.begin());
    };
    build_mending({store, shared, settings, tasks}, build, [] {});
  }

  BuildFlags flags_;
  std::string order_;
  std::string stage_;
  std::string cache_;
};

}  // namespace

std::unique_ptr<Command> make_worker_command() { return std::make_unique<WorkerCommand>(); }

}  // namespace slipway::cli

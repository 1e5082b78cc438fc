#include "cli/mending.hpp"

#include "base/interrupt.hpp"
#include "store/collector.hpp"

namespace slipway::cli {
namespace {

void tidy_up(const Surroundings& around) {
  try {
    around.shared.finish();
    around.store.index().sync();
    store::note_uses(around.store);
    if (const auto budget = around.settings.store_budget;
        budget && !interrupted() && around.store.index().has_grown())
      store::collect(around.store, {budget});
  } catch (const Error& error) {
    if (error.fault() == Fault::Interrupted) throw;
    around.tasks.warn({error.what(), std::nullopt, error.remedy()});
  }
}

}  // namespace

void build_mending(const Surroundings& around, const std::function<void()>& build,
                   const std::function<void()>& forget) {
  constexpr int kMostRepairs = 3;
  for (int repairs = 0;; forget()) {
    try {
      build();
      break;
    } catch (const Error& error) {
      const bool is_damage = around.store.contents().take_damage();
      // Each loss takes entries out of use, so there is an end to these.
      if (is_damage && around.shared.take_loss() && !interrupted()) continue;
      if (error.fault() == Fault::Step) tidy_up(around);
      if (error.fault() != Fault::Host || !is_damage || ++repairs > kMostRepairs) {
        around.shared.finish();
        throw;
      }
      around.tasks.warn({.message = std::string(error.what()) + "; what held it is fetched or built again"});
      store::collect(around.store, {});
    }
  }
  tidy_up(around);
}

}  // namespace slipway::cli

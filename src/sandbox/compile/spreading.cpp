// Adds arguments to a build tool that has just been executed, and waits for the turn of a compile.

#include "sandbox/compile/spreading.hpp"

#include <atomic>
#include <utility>

#include "base/error.hpp"
#include "sandbox/compile/process_facts.hpp"
#include "sandbox/compile/tracee.hpp"

namespace slipway::sandbox {
namespace {

using compiles::Turn;

uint64_t next_ticket() {
  static std::atomic<uint64_t> last_ticket = 0;
  return ++last_ticket;
}

// Only the nearest build tool counts. The supervisor is process 1.
bool is_under_serial_make(pid_t process) {
  for (pid_t ancestor = process; ancestor > 1; ancestor = ProcessFacts(ancestor).creator()) {
    const ProcessFacts facts(ancestor);
    if (compiles::is_build_tool(facts.program()))
      return compiles::is_serial_make(facts.command(), facts.files());
  }
  return false;
}

}  // namespace

void widen_if_build_tool(pid_t process, const compiles::Command& command, const compiles::Widening& widening,
                         compiles::Service& service) {
  if (widening.jobs == 0 || !compiles::is_build_tool(command.program)) return;
  const std::optional<compiles::AddedArguments> added =
      compiles::widening_arguments(command, ProcessFacts(process).files(), widening);
  if (!added) return;

  Puppet puppet(process);
  try {
    puppet.insert_arguments(added->position, added->words);
    service.report({.outcome = compiles::Report::Outcome::Widened});
  } catch (const Error&) {
    // The stack has no room, so the tool runs as it was written.
  }
  puppet.release();
}

PlaceInQueue::PlaceInQueue(pid_t process, const compiles::Compile& compile, compiles::Service& service)
    : process_(process),
      service_(service),
      request_{.ticket = next_ticket(),
               .key = compile.key(),
               .is_useful_to_others = compile.objection().empty() && !compile.is_verifying(),
               .is_under_serial_make = is_under_serial_make(process)} {}

bool PlaceInQueue::await_result_or_turn(const std::function<bool()>& serve_from_cache) {
  while (true) {
    const Turn turn = service_.await_turn(request_);
    throw_if_killed(process_);
    if (turn == Turn::Wait) continue;

    // Even with Turn::Compile, another node may have finished the compile since the last lookup.
    if (request_.is_useful_to_others && serve_from_cache()) {
      complete();
      return true;
    }
    if (turn == Turn::Compile) return false;
    request_.has_looked_again = true;
  }
}

void PlaceInQueue::leave(compiles::TurnEnding ending) {
  if (!std::exchange(has_left_, true)) service_.end_turn(request_.ticket, ending);
}

}  // namespace slipway::sandbox

// Keeps this job's bulletin and the latest bulletin of each other job, and answers questions about claims.

#include "team/claims.hpp"

#include <algorithm>

#include "base/digest.hpp"

namespace slipway::team {
namespace {

// How much finished work a bulletin lists. A job that misses an item finds the result when it claims the
// work.
constexpr size_t kMostListedFinishes = 256;
constexpr size_t kRunIdBytes = 8;

}  // namespace

Claims::Claims(unsigned own_number, std::string node)
    : own_number_(own_number), own_{.run = random_hex(kRunIdBytes), .node = std::move(node)} {}

void Claims::leave() {
  own_.wanted.clear();
  own_.held.clear();
}

bool Claims::observe(unsigned job, Bulletin bulletin) {
  OtherJob& other = others_[job];
  const bool is_newcomer = bulletin.run != other.bulletin.run;
  if (is_newcomer || bulletin.beat != other.bulletin.beat) other.last_heard = own_.beat;
  if (is_newcomer && !other.bulletin.shares.empty()) replaced_runs_.push_back(other.bulletin);

  const bool has_finished_more = bulletin.finished != other.bulletin.finished;
  if (has_finished_more) finished_.insert(bulletin.finished.begin(), bulletin.finished.end());
  other.bulletin = std::move(bulletin);
  return has_finished_more;
}

bool Claims::is_alive(const OtherJob& other, Patience patience) const {
  return own_.beat - other.last_heard < static_cast<unsigned>(patience);
}

bool Claims::is_taken(WorkId work, Patience patience) const {
  const auto has_work = [work](const Bulletin& bulletin) {
    return bulletin.held.contains(work) || bulletin.wanted.contains(work);
  };
  return has_work(own_) || std::ranges::any_of(others_, [&](const auto& entry) {
           return is_alive(entry.second, patience) && has_work(entry.second.bulletin);
         });
}

bool Claims::has_failed(WorkId work) const {
  return std::ranges::any_of(
      others_, [work](const auto& entry) { return entry.second.bulletin.failed.contains(work); });
}

Claims::Decision Claims::decide(WorkId work, Patience patience) {
  bool has_rival = false;
  for (const auto& [number, other] : others_) {
    if (!is_alive(other, patience)) continue;
    const bool wants_work = other.bulletin.wanted.contains(work);
    if (other.bulletin.held.contains(work) || (wants_work && number < own_number_)) {
      own_.wanted.erase(work);
      return Decision::Refused;
    }
    has_rival |= wants_work;
  }
  if (has_rival) return Decision::Undecided;

  own_.wanted.erase(work);
  own_.held.insert(work);
  return Decision::Granted;
}

void Claims::release(WorkId work, Ending ending) {
  own_.wanted.erase(work);
  own_.held.erase(work);
  if (ending == Ending::Failed) own_.failed.insert(work);
  if (ending != Ending::Finished) return;

  finished_.insert(work);
  own_.finished.push_back(work);
  if (own_.finished.size() > kMostListedFinishes) own_.finished.pop_front();
}

std::vector<std::pair<std::string, Share>> Claims::shares_of(WorkId step) const {
  std::vector<std::pair<std::string, Share>> shares;
  const auto add_share = [&](const Bulletin& bulletin) {
    const auto share = bulletin.shares.find(step);
    if (share != bulletin.shares.end()) shares.emplace_back(bulletin.node, share->second);
  };
  add_share(own_);
  for (const auto& [number, other] : others_) add_share(other.bulletin);
  for (const Bulletin& bulletin : replaced_runs_) add_share(bulletin);
  return shares;
}

}  // namespace slipway::team

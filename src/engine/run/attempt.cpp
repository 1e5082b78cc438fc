#include "engine/run/attempt.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "store/unpack.hpp"

namespace slipway::engine {
namespace {

constexpr std::string_view kAttemptFormat = "slipway attempt 1";
constexpr const char* kRecord = "record";
constexpr const char* kEnd = "seconds";

// The RUN of a stage that stands where another stood in an earlier version of the file.
size_t present_number(const StepPlace& place, const plan::Stage& stage) {
  const auto distance = [&](size_t number) {
    return std::max(number, place.number) - std::min(number, place.number);
  };
  std::optional<size_t> alike;
  for (size_t i = 0; i < stage.steps.size(); ++i) {
    if (stage.steps[i].id == place.id && (!alike || distance(i) < distance(*alike))) alike = i;
  }
  if (alike) return *alike;
  // It was edited. Steps may have been added above or below it; above is the more usual.
  const size_t from_the_end = stage.steps.size() - (place.steps - place.number);
  const std::vector<std::string> words = split(place.id, ' ');
  const auto likeness = [&](size_t number) -> ptrdiff_t {
    if (number >= stage.steps.size() || !std::holds_alternative<plan::Run>(stage.steps[number].action))
      return -1;
    const std::vector<std::string> others = split(stage.steps[number].id, ' ');
    return std::ranges::count_if(
        words, [&](const std::string& word) { return std::ranges::count(others, word) > 0; });
  };
  size_t best = place.number;
  for (size_t i = std::min(from_the_end, place.number);
       i < stage.steps.size() && distance(i) <= distance(from_the_end); ++i) {
    if (likeness(i) > likeness(best) || (i == from_the_end && likeness(i) == likeness(best))) best = i;
  }
  return best;
}

bool is_same_but_for_time(image::FileInfo one, const image::FileInfo& other) {
  one.mtime = other.mtime;
  one.link_group = other.link_group;
  return one == other;
}

image::NodePtr carried(const image::NodePtr& left, const image::NodePtr& before, const image::NodePtr& after,
                       int64_t time) {
  if (before == after) return left;
  if (!after) return nullptr;
  const bool is_same = before && is_same_but_for_time(before->info, after->info);
  if (is_same && (!after->is_directory() || !left || !left->is_directory())) return left;
  auto result = std::make_shared<image::Node>(image::Node{is_same ? left->info : after->info, {}});
  if (!is_same && before) result->info.mtime = time;
  if (!after->is_directory()) return result;
  if (left) result->children = left->children;
  for (const image::NodePtr& side : {before, after}) {
    for (const auto& entry : side ? side->children : decltype(side->children)()) {
      const std::string& name = entry.first;
      if (side == after && before && before->child(name)) continue;
      result->children[name] =
          carried(result->child(name), before ? before->child(name) : nullptr, after->child(name), time);
    }
  }
  std::erase_if(result->children, [](const auto& entry) { return !entry.second; });
  return result;
}

}  // namespace

Attempt::Attempt(store::Store& store)
    : store_(&store), directory_(store.local() / store::kStepsDirectory / random_hex(6)) {
  // It is locked before anyone can see it.
  const TempDir aside = store.scratch();
  const fs::path made = aside.path() / "attempt";
  create_private_directory(made);
  create_private_directory(directory_.parent_path());
  lock_ = Fd::open(made, O_RDONLY | O_DIRECTORY);
  lock_.lock(LOCK_EX);
  store.lease().lend_to(made);
  fs::rename(made, directory_);
}

std::optional<Attempt> Attempt::open(store::Store& store, const std::string& name) {
  const fs::path directory = store.local() / store::kStepsDirectory / name;
  Fd lock(::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), directory);
  if (name.empty() || !lock || !lock.try_lock(LOCK_SH)) return std::nullopt;
  Attempt attempt(store, directory, std::move(lock));
  try {
    const std::string record = read_file(directory / kRecord, kGiB);
    store::Decoder in(record);
    if (in.text() != kAttemptFormat) return std::nullopt;
    attempt.place_ = {std::string(in.text()), std::string(in.text()), in.number(), in.number(),
                      std::string(in.text())};
    attempt.resumes_ = in.number() != 0;
    attempt.began_ = static_cast<int64_t>(in.number());
    attempt.boot_ = in.text();
    attempt.mount_points_ = in.text();
    attempt.spec_ = RunSpec::decode(in);
    // Slipway 0.1.0 wrote no id, and knew a step by its title.
    attempt.place_.id = in.is_done() ? attempt.place_.title : std::string(in.text());
    return attempt;
  } catch (const Error&) {
    std::move(attempt).discard();  // its command never started
    return std::nullopt;
  }
}

std::vector<Attempt> Attempt::earlier(store::Store& store, const std::string& project,
                                      const plan::Stage& stage, size_t number) {
  std::vector<Attempt> found;
  for (const std::string& name : names_in(store.local() / store::kStepsDirectory)) {
    std::optional<Attempt> attempt = open(store, name);
    if (attempt && attempt->place_.project == project && attempt->place_.stage == stage.name &&
        present_number(attempt->place_, stage) == number)
      found.push_back(std::move(*attempt));
  }
  std::ranges::sort(found, std::greater(), &Attempt::began_);
  if (found.size() > 1 && found[0].is_dwarfed_by(found[1])) std::swap(found[0], found[1]);
  return found;
}

std::optional<double> Attempt::seconds() const {
  const auto milliseconds =
      is_file(directory_ / kEnd) ? parse_number<int64_t>(read_file(directory_ / kEnd)) : std::nullopt;
  return milliseconds ? std::optional(static_cast<double>(*milliseconds) / 1000) : std::nullopt;
}

bool Attempt::is_dwarfed_by(const Attempt& other) const {
  const std::optional<double> own = seconds();
  return !resumes_ && own && std::max(1.0, *own * 4) < other.seconds().value_or(240);
}

void Attempt::begin(StepPlace place, RunSpec spec, MountPoints& mount_points, bool resumes) {
  place_ = std::move(place);
  spec_ = std::move(spec);
  resumes_ = resumes;
  began_ = now();
  store::Encoder saved;
  mount_points.save(*store_, saved);
  store::Encoder out;
  out.text(kAttemptFormat)
      .text(place_.project)
      .text(place_.stage)
      .number(place_.number)
      .number(place_.steps)
      .text(place_.title);
  out.number(resumes ? 1 : 0).number(began_).text(store::current_boot()).text(saved.bytes());
  spec_.encode(out);
  out.text(place_.id);
  write_file(directory_ / kRecord, out.bytes(), 0600);
}

void Attempt::keep() const {
  try {
    if (::syncfs(lock_.get()) == 0)
      write_file_atomically(directory_ / kEnd, std::to_string((now() - began_) / 1'000'000));
  } catch (const Error&) {
    // The disk is full. They are there all the same, until the machine restarts.
  }
}

image::NodePtr Attempt::files() const {
  if (boot_ != store::current_boot() && !seconds())
    throw Error(Fault::Host,
                "the step's files were not flushed before the machine restarted, so they cannot be trusted")
        .remedy("build without --resume");
  if (!store::is_unpacked(*store_, *spec_.snapshot->image()))
    throw Error(Fault::Host, "the base of the step's files is no longer in the store")
        .remedy("build without --resume");
  store::Decoder in(mount_points_);
  return MountPoints::load(*store_, spec_.snapshot->tree(*store_), in)
      .absorb(directory_ / Workspace::kUpper, Digest::of(name()));
}

TempDir Attempt::discard() && {
  TempDir bin = store_->scratch();
  std::error_code taken_by_another;
  if (lock_.try_lock(LOCK_EX)) fs::rename(directory_, bin.path() / "attempt", taken_by_another);
  return bin;
}

image::NodePtr carry_over(const image::NodePtr& left, const image::NodePtr& before,
                          const image::NodePtr& now) {
  return carried(left, before, now, slipway::now());
}

}  // namespace slipway::engine

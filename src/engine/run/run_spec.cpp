#include "engine/run/run_spec.hpp"

#include <algorithm>

namespace slipway::engine {
namespace {

using store::Decoder;
using store::Encoder;

// Each record lists its fields once, for both directions.
struct FieldWriter {
  void operator()(const std::string& text) const { out.text(text); }
  void operator()(const RootPath& path) const { out.text(path.str()); }
  void operator()(const Digest& digest) const { out.digest(digest); }
  void operator()(const store::DiffRef& diff) const { out.text(diff.encode()); }
  void operator()(const store::StepResult& step) const { out.text(step.encode()); }
  template <class Number>
  requires std::is_scalar_v<Number>
  void operator()(Number number) const { out.number(static_cast<uint64_t>(number)); }
  template <class Number>
  void operator()(const std::optional<Number>& number) const {
    out.number(number ? uint64_t{*number} + 1 : 0);
  }
  template <class Item>
  void count(const std::vector<Item>& items) const {
    out.number(items.size());
  }
  void choose(const decltype(plan::Mount::what)& what) const { out.number(what.index()); }
  Encoder& out;
};

struct FieldReader {
  void operator()(std::string& text) const { text = in.text(); }
  void operator()(RootPath& path) const { path = RootPath(in.text()); }
  void operator()(Digest& digest) const { digest = in.digest(); }
  void operator()(store::DiffRef& diff) const { diff = store::DiffRef::decode(in.text()); }
  void operator()(store::StepResult& step) const { step = store::StepResult::decode(in.text()); }
  template <class Number>
  requires std::is_scalar_v<Number>
  void operator()(Number& number) const { number = static_cast<Number>(in.number()); }
  template <class Number>
  void operator()(std::optional<Number>& number) const {
    if (const uint64_t value = in.number()) number = static_cast<Number>(value - 1);
  }
  template <class Item>
  void count(std::vector<Item>& items) const {
    items.resize(std::min<uint64_t>(in.number(), 1 << 20));
  }
  void choose(decltype(plan::Mount::what)& what) const {
    const std::vector<decltype(plan::Mount::what)> kinds{plan::BindMount(),  plan::CacheMount(),
                                                         plan::TmpfsMount(), plan::SecretMount(),
                                                         plan::SshMount(),   plan::ScriptMount()};
    what = kinds.at(in.number());
  }
  Decoder& in;
};

template <class Fields, class What>
void mount_fields(const Fields& field, What& what) {
  const auto all = [&](auto&... each) { (field(each), ...); };
  field.choose(what);
  if (auto* bind = std::get_if<plan::BindMount>(&what)) all(bind->writable);
  if (auto* cache = std::get_if<plan::CacheMount>(&what))
    all(cache->id, cache->sharing, cache->uid, cache->gid, cache->mode, cache->writable);
  if (auto* tmpfs = std::get_if<plan::TmpfsMount>(&what)) all(tmpfs->size, tmpfs->writable);
  if (auto* secret = std::get_if<plan::SecretMount>(&what))
    all(secret->id, secret->variable, secret->as_file, secret->uid, secret->gid, secret->mode);
  if (auto* ssh = std::get_if<plan::SshMount>(&what)) all(ssh->id, ssh->uid, ssh->gid, ssh->mode);
  if (auto* script = std::get_if<plan::ScriptMount>(&what)) all(script->content);
}

template <class Fields, class Record, class Layers, class Steps>
void job_fields(const Fields& field, Record& spec, Layers& layers, Steps& steps) {
  const auto all = [&](auto&... each) { (field(each), ...); };
  const auto list = [&](auto& items) {
    field.count(items);
    for (auto& item : items) field(item);
  };
  list(layers);
  list(steps);
  list(spec.process.args);
  list(spec.process.env);
  all(spec.process.directory, spec.process.user, spec.process.hostname, spec.process.network);
  field.count(spec.process.extra_hosts);
  for (auto& host : spec.process.extra_hosts) all(host.name, host.address);
  field.count(spec.mounts);
  for (auto& mount : spec.mounts) {
    all(mount.written.target, mount.files, mount.identity);
    mount_fields(field, mount.written.what);
  }
}

}  // namespace

void RunSpec::encode(Encoder& out) const {
  const std::vector<Digest> layers =
      snapshot->image() ? snapshot->image()->config.diff_ids : std::vector<Digest>();
  std::vector<store::StepResult> steps;
  for (const store::SnapshotPtr& one : store::chain_of(snapshot)) {
    if (one->parent()) steps.push_back({.diff = one->step().diff, .resumed = one->step().resumed});
  }
  job_fields(FieldWriter{out}, *this, layers, steps);
}

RunSpec RunSpec::decode(Decoder& in) {
  RunSpec spec;
  auto image = std::make_shared<image::Image>();
  std::vector<store::StepResult> steps;
  job_fields(FieldReader{in}, spec, image->config.diff_ids, steps);
  image->layers.resize(image->config.diff_ids.size());
  spec.snapshot = store::Snapshot::of_image(image);
  for (store::StepResult& step : steps)
    spec.snapshot = store::Snapshot::on_top(spec.snapshot, std::move(step));
  return spec;
}

}  // namespace slipway::engine

#include "audit/file_facts.hpp"

#include <re2/re2.h>

#include "audit/rpm_database.hpp"
#include "audit/secrets.hpp"
#include "base/units.hpp"
#include "gpu/bundle.hpp"
#include "gpu/fatbin.hpp"

namespace slipway::audit {
namespace {

bool path_matches(std::string_view path, const RE2& pattern) {
  return RE2::PartialMatch({path.data(), path.size()}, pattern);
}

void read_ptx(const std::string& text, uint64_t size, gpu::CodeList& code) {
  static const RE2 target(R"((?m)^\s*\.target\s+(sm_\d{2,3})([af]?))", RE2::Latin1);
  gpu::Code found{.form = gpu::Code::Form::Ptx};
  if (RE2::PartialMatch(text, target, &found.target.processor, &found.target.variant)) code.add(found, size);
}

// False if the file is of no format that holds code.
bool read_binary(const Content& content, FileFacts& facts) {
  const std::string start = content.start(64);
  const auto bytes = [&] { return gpu::FileBytes(content.whole(), content.size); };
  if (gpu::read_device_elf(start, content.size, facts.code)) return true;
  if (start.starts_with("\177ELF")) {
    static_cast<HostElf&>(facts) = read_host_elf(content.whole(), content.size);
  } else if (start.starts_with(gpu::kFatbinMagic.substr(0, 4))) {
    gpu::read_fatbins(bytes(), facts.code);
  } else if (start.starts_with("!<arch>\n") && !start.starts_with("!<arch>\ndebian")) {
    gpu::search_fatbins(bytes(), facts.code, false);
  } else if (gpu::starts_bundle(start)) {
    gpu::read_bundles(bytes(), facts.code);
  } else if (start.starts_with("KPAK")) {
    facts.archive = gpu::read_kpack_archive(bytes());
    facts.damaged = !facts.archive;
  } else {
    return false;
  }
  return true;
}

enum class Way { Text, Packages, Ptx, Source, NvidiaCode, AmdCode, Other };

Way way_for(std::string_view path) {
  static const RE2 describing(
      R"(\.(?:dist|egg)-info(?:/(?:METADATA|RECORD|PKG-INFO|requires\.txt))?$|/torch/version\.py$|/etc/ld\.so\.conf(?:\.d/[^/]+)?$|/os-release$|/pyvenv\.cfg$|^/var/lib/dpkg/(?:status|info/[^/]+\.list)$|/slipway/(?:manifest\.json|files)$)");
  static const RE2 source(R"(\.(?:py[ci]?|h|hpp|cuh|inl|cmake|js|html)$)");
  if (path_matches(path, describing)) return Way::Text;
  if (path.ends_with("/rpmdb.sqlite")) return Way::Packages;
  if (path.ends_with(".ptx")) return Way::Ptx;
  if (path.ends_with(".cubin") || path.ends_with(".fatbin")) return Way::NvidiaCode;
  if (path.ends_with(".hsaco")) return Way::AmdCode;
  return path_matches(path, source) ? Way::Source : Way::Other;
}

}  // namespace

bool is_descriptive(std::string_view path) {
  return way_for(path) == Way::Text || way_for(path) == Way::Packages;
}

std::string way_of_reading(std::string_view path) {
  return std::to_string(static_cast<int>(way_for(path))) + (may_hold_secret(path) ? "s" : "") +
         (is_credentials_file(path) ? std::string(path) : "") +
         (path.ends_with("METADATA") || path.ends_with("PKG-INFO") ? "m" : "");
}

std::unique_ptr<FileFacts> examine_file(std::string_view path, const Content& content) {
  auto facts = std::make_unique<FileFacts>();
  const Way way = way_for(path);
  if (way == Way::NvidiaCode || way == Way::AmdCode) {
    if (!read_binary(content, *facts) || facts->code.empty())
      facts->code.unreadable = way == Way::AmdCode ? gpu::Vendor::Amd : gpu::Vendor::Nvidia;
  } else if (content.size == 0) {
    return nullptr;
  } else if (way == Way::Text) {
    facts->text = content.start(32 * kMiB);
    if (path.ends_with("METADATA") || path.ends_with("PKG-INFO"))
      facts->text.resize(std::min(facts->text.size(), facts->text.find("\n\n")));
    facts->text.shrink_to_fit();
  } else if (way == Way::Packages) {
    facts->text = list_rpm_packages(content.whole());
  } else if (way == Way::Ptx) {
    read_ptx(content.start(16 * kKiB), content.size, facts->code);
  } else if (way == Way::Source || !read_binary(content, *facts)) {
    if (content.size <= 256 * kKiB && may_hold_secret(path))
      facts->secret = secret_in_file(path, content.start(content.size));
    if (facts->secret.empty()) return nullptr;
  }
  return facts;
}

}  // namespace slipway::audit

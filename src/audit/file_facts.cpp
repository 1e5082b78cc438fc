// Examines one file for an image audit. Depending on the file's path and magic number, the result is the text
// of package metadata, the linking tables and GPU code of a binary, or the kind of a leaked credential.

#include "audit/file_facts.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "audit/readers/package_records.hpp"
#include "audit/readers/rpm_database.hpp"
#include "audit/secrets.hpp"
#include "base/units.hpp"
#include "gpu/bundle.hpp"
#include "gpu/fatbin.hpp"

namespace slipway::audit {
namespace {

// Enough for every magic number, and for a 64-bit ELF header.
constexpr uint64_t kFormatProbeSize = 64;
// The .target directive is among the first directives of a PTX file.
constexpr uint64_t kPtxPrefixSize = 16 * kKiB;
// Bounds the memory for the text of one metadata file.
constexpr uint64_t kMaxMetadataSize = 32 * kMiB;
// Larger files are not searched for credentials. A higher limit finds more, but reads more of the image.
constexpr uint64_t kMaxCredentialFileSize = 256 * kKiB;

// What a file's path says about its content.
enum class FileKind {
  MetadataText,
  RpmDatabase,
  CondaRecord,
  DebianCopyright,
  Ptx,
  SourceCode,  // is never probed for a binary format
  NvidiaCode,
  AmdCode,
  Other,
};

FileKind kind_of_file(std::string_view path) {
  static const RE2 metadata_text(R"(\.(?:dist|egg)-info(?:/(?:METADATA|RECORD|PKG-INFO|requires\.txt))?$)"
                                 R"(|/torch/version\.py$)"
                                 R"(|/etc/ld\.so\.conf(?:\.d/[^/]+)?$)"
                                 R"(|^/etc/(?:passwd|group|ld\.so\.cache)$)"
                                 R"(|/os-release$)"
                                 R"(|/pyvenv\.cfg$)"
                                 R"(|^/var/lib/dpkg/(?:status|info/[^/]+\.list)$)"
                                 R"(|/slipway/(?:manifest\.json|files)$)");
  static const RE2 source_code(R"(\.(?:py[ci]?|h|hpp|cuh|inl|cmake|js|html)$)");
  static const RE2 conda_record(R"(/conda-meta/[^/]+$)");
  const re2::StringPiece text(path.data(), path.size());

  if (RE2::PartialMatch(text, metadata_text)) return FileKind::MetadataText;
  if (path.ends_with("/rpmdb.sqlite")) return FileKind::RpmDatabase;
  if (path.ends_with(".json") && RE2::PartialMatch(text, conda_record)) return FileKind::CondaRecord;
  if (path.starts_with("/usr/share/doc/") && path.ends_with("/copyright")) return FileKind::DebianCopyright;
  if (path.ends_with(".ptx")) return FileKind::Ptx;
  if (path.ends_with(".cubin") || path.ends_with(".fatbin")) return FileKind::NvidiaCode;
  if (path.ends_with(".hsaco")) return FileKind::AmdCode;
  if (RE2::PartialMatch(text, source_code)) return FileKind::SourceCode;
  return FileKind::Other;
}

bool is_python_metadata(std::string_view path) {
  return path.ends_with("METADATA") || path.ends_with("PKG-INFO");
}

std::string read_metadata_text(std::string_view path, const FileContent& content) {
  std::string text = content.read_prefix(kMaxMetadataSize);
  if (is_python_metadata(path)) {
    // A blank line ends the headers. The package's description follows, which no rule needs.
    const size_t end_of_headers = std::min(text.find("\n\n"), text.find("\n\r\n"));
    if (end_of_headers != std::string::npos) text.resize(end_of_headers);
  }
  text.shrink_to_fit();
  return text;
}

// A PTX file names its target in a line such as ".target sm_90a".
void read_ptx_file(const FileContent& content, gpu::CodeList& code) {
  static const RE2 target_directive(R"((?m)^\s*\.target\s+(sm_\d{2,3})([af]?))", RE2::Latin1);
  static const RE2 version_directive(R"((?m)^\s*\.version\s+(\d+\.\d+))", RE2::Latin1);
  const std::string text = content.read_prefix(kPtxPrefixSize);
  std::string version;
  RE2::PartialMatch(text, version_directive, &version);
  gpu::Code ptx{.form = gpu::Code::Form::Ptx};
  if (RE2::PartialMatch(text, target_directive, &ptx.target.processor, &ptx.target.variant)) {
    code.add(ptx, content.size, 1, leading_version(version));
  }
}

// Detects the format by its magic number. Returns false if the file is in no known format of CPU or GPU code.
bool read_binary_file(const FileContent& content, FileFacts& facts) {
  const std::string prefix = content.read_prefix(kFormatProbeSize);
  if (gpu::read_device_elf(prefix, content.size, facts.code)) return true;

  // A Debian package is an ar archive too.
  const bool is_static_library = prefix.starts_with("!<arch>\n") && !prefix.starts_with("!<arch>\ndebian");
  // Only the first four bytes are compared, so that a fat binary of an unknown version is still noticed.
  const bool is_fatbin = prefix.starts_with(gpu::kFatbinMagic.substr(0, 4));
  const auto whole_file = [&] { return gpu::FileBytes(content.open(), content.size); };

  if (prefix.starts_with("\177ELF")) {
    static_cast<BinaryFacts&>(facts) = read_host_elf(content.open(), content.size);
  } else if (is_fatbin) {
    gpu::read_fatbins(whole_file(), facts.code);
  } else if (is_static_library) {
    gpu::search_fatbins(whole_file(), facts.code, false);
  } else if (gpu::is_offload_bundle(prefix)) {
    gpu::read_bundles(whole_file(), facts.code);
  } else if (prefix.starts_with("KPAK")) {
    facts.kpack_archive = gpu::read_kpack_archive(whole_file());
    facts.damaged = !facts.kpack_archive;
  } else {
    return false;
  }
  return true;
}

// The file's extension promises GPU code. So a file without any, even an empty file, counts as unreadable.
void read_gpu_code_file(const FileContent& content, gpu::Vendor vendor, FileFacts& facts) {
  const bool has_code = read_binary_file(content, facts) && !facts.code.empty();
  if (!has_code) facts.code.unreadable = vendor;
}

std::string find_credential_kind(std::string_view path, const FileContent& content) {
  if (content.size > kMaxCredentialFileSize || !should_search_for_credentials(path)) return "";
  return credential_kind_in_file(path, content.read_prefix(content.size));
}

}  // namespace

bool is_metadata_file(std::string_view path) {
  const FileKind kind = kind_of_file(path);
  return kind == FileKind::MetadataText || kind == FileKind::RpmDatabase;
}

// Paths with equal keys are examined in the same way, so files with equal content can share one result. The
// key must therefore cover every use of `path` in examine_file().
std::string examination_key(std::string_view path) {
  const FileKind kind = kind_of_file(path);
  const bool is_searched = should_search_for_credentials(path);
  if (kind == FileKind::SourceCode && !is_searched) return "";

  std::string key = std::to_string(static_cast<int>(kind));
  if (is_searched) key += "s";
  if (is_credentials_file(path)) key += path;
  if (is_python_metadata(path)) key += "m";
  return key;
}

std::unique_ptr<FileFacts> examine_file(std::string_view path, const FileContent& content) {
  auto facts = std::make_unique<FileFacts>();
  const FileKind kind = kind_of_file(path);

  if (kind == FileKind::NvidiaCode) {
    read_gpu_code_file(content, gpu::Vendor::Nvidia, *facts);
  } else if (kind == FileKind::AmdCode) {
    read_gpu_code_file(content, gpu::Vendor::Amd, *facts);
  } else if (content.size == 0) {
    return nullptr;
  } else if (kind == FileKind::MetadataText) {
    facts->text = read_metadata_text(path, content);
  } else if (kind == FileKind::RpmDatabase) {
    facts->text = list_rpm_packages(content.open(), content.size);
  } else if (kind == FileKind::CondaRecord) {
    facts->text = list_conda_package(content.read_prefix(kMaxMetadataSize));
  } else if (kind == FileKind::DebianCopyright) {
    facts->text = license_in_debian_copyright(content.read_prefix(kMaxMetadataSize));
  } else if (kind == FileKind::Ptx) {
    read_ptx_file(content, facts->code);
  } else {
    const bool is_binary = kind != FileKind::SourceCode && read_binary_file(content, *facts);
    if (is_binary) return facts;
    if (!content.can_be_read_again && may_be_script(path, content.read_prefix(kFormatProbeSize))) {
      facts->script = std::make_unique<Script>(read_script(path, content.read_prefix(kMaxScriptSize)));
    }
    facts->credential_kind = find_credential_kind(path, content);
    if (facts->credential_kind.empty() && !facts->script) return nullptr;
  }
  return facts;
}

}  // namespace slipway::audit

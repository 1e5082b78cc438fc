#pragma once

// The families of rules that an audit applies to an image or a directory, and the context that they
// share. Each family has a subdirectory here.
//
// Users' waivers (entries in a file that accept known findings) match on a finding's rule name and on the
// text of its message, so neither may change.

#include <optional>
#include <string>

#include "audit/build_info.hpp"
#include "audit/inherited_files.hpp"
#include "audit/packages.hpp"
#include "audit/reach/reach.hpp"
#include "audit/report.hpp"

namespace slipway::audit {

// What the rules read, and the report that they write to.
struct AuditContext {
  explicit AuditContext(const Inventory& audited)
      : inventory(audited),
        packages(audited),
        build_info(BuildInfo::read(audited)),
        deleted_libraries(packages.find_deleted_libraries()),
        user(audited),
        start(follow_start(audited, user)),
        loader(audited, start.final_state.variable("LD_LIBRARY_PATH")) {}

  // Attributes the finding to the package that owns the finding's path, if any does.
  // A finding about the whole image has the path "/".
  void add_finding(Finding finding) {
    if (const Package* owner = packages.owner(RootPath(finding.path))) finding.package = owner->name;
    report.findings.push_back(std::move(finding));
  }

  // Attributes the finding to the named package, whatever the finding's path.
  void add_package_finding(const std::string& package_name, Finding finding) {
    finding.package = package_name;
    report.findings.push_back(std::move(finding));
  }

  const Inventory& inventory;
  const Packages packages;
  const BuildInfo build_info;
  const std::map<RootPath, const Package*> deleted_libraries;
  const ImageUser user;
  const Start start;
  Loader loader;

  Reach reach;
  // The binaries that the loads of `reach` bring into a process. check_linking() fills in this map.
  std::map<const Binary*, Cause> loaded_binaries;
  std::optional<InheritedFiles> inherited_files;  // set only if the base image is known
  Report report;
};

// Checks that every package has code for each GPU in `report.gpus`.
// Also fills in the report's list of GPU code (`units`), its supported GPUs and its sizes of GPU code.
void check_gpu_coverage(AuditContext& context);

// Checks that programs and Python modules would find their libraries and symbols.
// Also reports duplicate GPU runtimes, and libraries that belong to the host's driver.
void check_linking(AuditContext& context);

// Checks that the image's command starts, and that its virtual environments work where they are.
void check_start(AuditContext& context);

// Reports the files and modules that are needed or listed, but absent.
void check_absent_files(AuditContext& context);

// Checks that the image's user can read what is loaded, and all Python packages.
void check_access(AuditContext& context);

// Checks that well-known packages have what they open, run or write when they are used.
void check_later_needs(AuditContext& context);

// Checks that the parts of well-known packages have versions that agree.
void check_agreements(AuditContext& context);

// Fills in what the image asks of the host's driver and processor, and judges `report.driver`.
void check_host_needs(AuditContext& context);

// Checks that the Python packages agree with each other and with the GPUs.
void check_python_packages(AuditContext& context);

// Checks an image's layers and config for wasted space and credentials, and fills in `report.layer_waste`.
// Also reports a layer that installs another version or build of PyTorch over that of an earlier layer.
// A directory has no layers, and is checked only for credentials.
void check_layers(AuditContext& context);

}  // namespace slipway::audit

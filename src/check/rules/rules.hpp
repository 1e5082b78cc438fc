#pragma once

// The rules of the Dockerfile linter. Each function runs one group of rules on the whole file, adds the
// problems to `report`, and has its own source file in this directory.
//
// A rule cannot see into the base image, the build context or any script file, and so is a heuristic.
// To add a rule, report it from one of these files, describe it in docs/check.md,
// and add a case to tests/unit/check/rules_test.cpp. A test fails if the description or case is missing.

#include "check/analyzed_file.hpp"
#include "check/report.hpp"

namespace slipway::check {

// Instructions that do not mean what they seem to mean.
void check_structure(const AnalyzedFile& file, Report& report);
// The values of ENV and ARG.
void check_variables(const AnalyzedFile& file, Report& report);
// ARGs that are never read, or that defeat the cache.
void check_argument_use(const AnalyzedFile& file, Report& report);
// ARGs that are read where they have no value, or that have several defaults.
void check_argument_scope(const AnalyzedFile& file, Report& report);
// Images and URLs that can change while the Dockerfile stays the same.
void check_sources(const AnalyzedFile& file, Report& report);
// Clones and checkouts of a branch.
void check_git_commands(const AnalyzedFile& file, Report& report);
// Settings and addresses that let an attacker replace a download.
void check_trust(const AnalyzedFile& file, Report& report);
// Downloads by curl, wget and ADD that nothing verifies.
void check_downloads(const AnalyzedFile& file, Report& report);
// Shell commands that fail silently.
void check_commands(const AnalyzedFile& file, Report& report);
// Numbers of parallel jobs that suit only one machine.
void check_job_counts(const AnalyzedFile& file, Report& report);
// Shell variables that no program sees.
void check_assignments(const AnalyzedFile& file, Report& report);
// Heredocs that go on after a command has failed.
void check_heredoc_scripts(const AnalyzedFile& file, Report& report);
// Code that is compiled for the GPU or the processor of the build machine.
void check_native_targets(const AnalyzedFile& file, Report& report);
// Files that make the image larger without any benefit.
void check_waste(const AnalyzedFile& file, Report& report);
// Installations of PyTorch that conflict, or that defeat the cache.
void check_torch(const AnalyzedFile& file, Report& report);

}  // namespace slipway::check

#pragma once

// The two ways to spread a build over the nodes of a cluster:
//   - list_jobs() publishes the build, and leaves the running of the jobs to the user.
//   - run_on_slurm() publishes the build, submits the jobs to Slurm, and waits for their results.

#include "cluster/job_list.hpp"
#include "cluster/run_on_slurm.hpp"

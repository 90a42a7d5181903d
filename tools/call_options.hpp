// The options with which explain and topo describe a call.
#pragma once

#include "command.hpp"
#include "job_environment.hpp"

namespace gpu_tuned::tools {

// All but --coll, --bytes, --ranks and --nodes, whose defaults differ between the commands.
void add_call_options(std::vector<Option>& options);

// These throw UsageError.
int count_of(const Arguments& arguments, std::string_view name, int otherwise, int min, int max);
Query query_of(const Arguments& arguments, int ranks, int nodes);

JobSettings settings_of(const Arguments& arguments, bool has_gpus);

}  // namespace gpu_tuned::tools

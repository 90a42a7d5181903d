// The MCA parameters that somebody has set, and where, so that a message can name the place.
#pragma once

#include <map>
#include <string>

namespace gpu_tuned::tools {

struct Setting {
    std::string value;
    std::string origin;  // "the environment" or "PATH:LINE"
    bool is_from_file = false;
    bool is_exported = false;  // from a file to the ranks' environment, by mpirun
};

using Settings = std::map<std::string, Setting, std::less<>>;

// From the environment and Open MPI's parameter files, in Open MPI's order of precedence. Throws
// std::runtime_error if Open MPI cannot tell.
Settings read_settings();

// "NAME=VALUE (ORIGIN)", or just the name if it is not set.
std::string describe(const Settings& settings, const std::string& name);

}  // namespace gpu_tuned::tools

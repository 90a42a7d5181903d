// Where Open MPI looks for the component, and where it is.
#include <dlfcn.h>

#include <cctype>

#include "cli/shell_word.hpp"
#include "commands/doctor/findings.hpp"
#include "commands/doctor/installation.hpp"
#include "mpi_job/system.hpp"

namespace gpu_tuned::doctor {
namespace {

constexpr const char* topic = "component";
constexpr const char* path_name = "mca_base_component_path";

std::string file_in(const std::string& directory) { return directory + "/mca_coll_gpu_tuned.so"; }

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

bool has_component(const std::string& directory) { return exists(file_in(directory)); }

std::string user_directory() { return job::env("HOME") + "/.openmpi/components"; }

std::vector<std::string> directories_of(std::string_view path) {
    std::vector<std::string> directories;
    while (!path.empty()) {
        const std::string_view entry = take_until(path, ':');
        if (entry == "SYSTEM_DEFAULT" || entry == "SYS_DEFAULT") {
            directories.emplace_back(installation.open_mpi_component_directory);
        } else if (entry == "USER_DEFAULT" || entry == "USR_DEFAULT") {
            directories.push_back(user_directory());
        } else if (!entry.empty()) {
            directories.emplace_back(entry);
        }
    }
    return directories;
}

std::string beside_this_program(const std::filesystem::path& relative) {
    return (std::filesystem::path(job::this_program()).parent_path() / relative).lexically_normal();
}

// The directory of a component that is installed, or "". The prefix may have been moved or staged
// since configure ran, and this program may be that of a build tree.
std::string installed_directory() {
    const std::filesystem::path configured = installation.component_directory;
    const std::vector<std::string> usual{
        beside_this_program(configured.lexically_relative(installation.program_directory)),
        configured, user_directory(), installation.open_mpi_component_directory,
        beside_this_program("../components")};
    const auto found = std::ranges::find_if(usual, has_component);
    return found == usual.end() ? "" : *found;
}

// Open MPI 5's mpirun would give the path to PMIx too.
std::string export_path(const std::string& directory) {
    return fmt::format(
        "export OMPI_MCA_{}={}:SYSTEM_DEFAULT{}", path_name, tools::shell_word(directory),
        *installation.open_mpi_version == '4' ? "" : " PMIX_MCA_mca_base_component_path=:");
}

Finding hidden_by_pmix(const std::string& path) {
    const std::string directory = installed_directory();
    const bool is_on_default_path = directory.empty() || directory == user_directory() ||
                                    directory == installation.open_mpi_component_directory;
    return {Level::error, topic,
            fmt::format("mpirun gives the ranks PMIx's directory {} as their {}, which hides it",
                        path, path_name),
            fmt::format("delete the line on {} from PMIx's pmix-mca-params.conf, or\n{}", path_name,
                        is_on_default_path ? "export PMIX_MCA_mca_base_param_files=none"
                                           : export_path(directory))};
}

Finding not_loadable(const std::string& file) {
    if (access(file.c_str(), R_OK) != 0) {
        return {Level::error, topic, file + " cannot be read",
                "chmod a+r " + tools::shell_word(file)};
    }
    const bool loads = dlopen(file.c_str(), RTLD_LAZY) != nullptr;
    return {
        Level::error, topic,
        loads ? file + " is refused by Open MPI" : fmt::format("cannot be loaded: {}", dlerror()),
        "build and install gpu_tuned again, for this Open MPI"};
}

}  // namespace

Finding why_not_found(const CheckInput& input) {
    const std::string path = input.job.parameter(path_name);
    const std::vector<std::string> searched = directories_of(path);
    if (searched.size() == 1 && path.ends_with("/pmix")) {
        return hidden_by_pmix(path);
    }
    if (const auto found = std::ranges::find_if(searched, has_component); found != searched.end()) {
        if (const auto gap = std::find_if_not(searched.begin(), found, exists); gap != found) {
            return {
                Level::error, topic,
                fmt::format("is in {}, but Open MPI ends its search at {}, which does not exist",
                            *found, *gap),
                fmt::format("remove {} from {}", *gap, describe(input.settings, path_name))};
        }
        return not_loadable(file_in(*found));
    }
    const std::string text = "is not on Open MPI's search path, " + joined(searched, ":");
    if (const std::string directory = installed_directory(); !directory.empty()) {
        return {Level::error, topic, fmt::format("is in {}, which {}", directory, text),
                export_path(directory)};
    }
    return {Level::error, topic, text,
            "install it, after configuring with --with-component-dir=system or =user"};
}

// An old copy in a home directory easily outlives an installation for the whole machine.
Findings check_copies(const CheckInput& input) {
    const std::string loaded = input.job.last(ProbeKey::component);
    Findings findings;
    for (const std::string& directory : directories_of(input.job.parameter(path_name))) {
        std::error_code ignored;
        if (has_component(directory) &&
            !std::filesystem::equivalent(file_in(directory), loaded, ignored)) {
            findings.push_back({Level::warning, topic,
                                file_in(directory) + " is not the one in use",
                                "remove the copy that you do not want"});
        }
    }
    return findings;
}

}  // namespace gpu_tuned::doctor

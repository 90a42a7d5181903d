#include "topology/machine/hwloc_start.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <list>
#include <system_error>
#include <utility>

namespace gpu_tuned {
namespace {

// Adds a variable to the environment for a while. Other threads may be reading that, and setenv()
// could free it under them, so this puts a copy in its place and never frees the copy.
class TemporaryVariable {
public:
    explicit TemporaryVariable(std::string assignment) : before_(environ) {
        struct Environment {
            std::string assignment;
            std::vector<char*> entries;
        };
        static auto* const copies = new std::list<Environment>;
        Environment& copy = copies->emplace_back(Environment{std::move(assignment), {}});
        copy.entries.push_back(copy.assignment.data());  // getenv() takes the first of a name
        for (char** entry = before_; entry != nullptr && *entry != nullptr; ++entry) {
            copy.entries.push_back(*entry);
        }
        copy.entries.push_back(nullptr);
        environ = during_ = copy.entries.data();
    }
    TemporaryVariable(const TemporaryVariable&) = delete;
    TemporaryVariable& operator=(const TemporaryVariable&) = delete;
    ~TemporaryVariable() {
        if (environ == during_) {  // or else a setenv() since may have freed `before_`
            environ = before_;
        }
    }

private:
    char** before_;
    char** during_ = nullptr;
};

}  // namespace

// hwloc opens every plug-in, and with it a vendor's runtime, before it can be told which back ends
// to use. Only a variable prevents that.
Hwloc start_hwloc(const std::vector<std::string>& left_out) {
    const char* users_list = std::getenv("HWLOC_PLUGINS_BLACKLIST");
    std::string list = users_list == nullptr ? "" : users_list;
    for (const std::string& name : left_out) {
        list += ",hwloc_" + name;
    }
    const TemporaryVariable variable("HWLOC_PLUGINS_BLACKLIST=" + list);
    hwloc_topology_t topology = nullptr;
    if (hwloc_topology_init(&topology) != 0) {
        throw std::system_error(errno, std::generic_category(), "hwloc_topology_init");
    }
    // Those that are built in, or that Open MPI has opened. It fails for the others.
    for (const std::string& name : left_out) {
        hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST,
                                      name.c_str());
    }
    return {topology, hwloc_topology_destroy};
}

}  // namespace gpu_tuned

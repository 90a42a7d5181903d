// gpu_tuned's MPI_T variables, named by what follows "coll_gpu_tuned_<collective>_".
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "common/collective.hpp"

namespace gpu_tuned::job {

void open_tool_interface(int thread_level);
void close_tool_interface();

unsigned long long read_counter(Collective collective, std::string_view name);
// One that belongs to no collective, named by what follows "coll_gpu_tuned_".
unsigned long long read_counter(std::string_view name);
bool has_counter(std::string_view name);

// This rank's sends and receives on GPU memory that gpu_tuned served.
struct DeviceMessages {
    unsigned long long sends = 0;
    unsigned long long receives = 0;
};
DeviceMessages device_messages_during(const std::function<void()>& action);
// If so, gpu_tuned leaves those messages to it, and counts none.
bool uses_gpu_aware_pml();

int read_parameter(Collective collective, std::string_view name);
void write_parameter(Collective collective, std::string_view name, int value);

// The names that an enumerated parameter accepts, with their numbers.
std::map<std::string, int> choices_of(Collective collective, std::string_view name);

// These are named by what follows "coll_gpu_tuned_".
std::size_t read_size_parameter(std::string_view name);

// Before MPI_Init. A rule beats a forced algorithm, protocol or channel count, and no counter shows
// the last two.
void switch_rule_files_off();
// True after that only if openmpi-mca-params-override.conf names one.
bool has_named_rule_file();

// Holds a boolean parameter at `value`, or a size at 0, for the communicators that are created in
// its lifetime.
class Switch {
public:
    Switch(std::string_view name, bool value);
    Switch(const Switch&) = delete;
    Switch& operator=(const Switch&) = delete;
    ~Switch();

private:
    std::string variable_;
    std::size_t earlier_ = 0;
    std::size_t value_;
};

}  // namespace gpu_tuned::job

#include "mpi_job/tool_interface.hpp"

#include <mpi.h>

#include <array>
#include <cstdlib>
#include <optional>

#include "mpi_job/failure.hpp"

namespace gpu_tuned::job {
namespace {

MPI_T_pvar_session session;

auto& counter_handles() {
    static std::map<std::string, MPI_T_pvar_handle> by_name;
    return by_name;
}

std::string full_name(Collective collective, std::string_view name) {
    return fmt::format("coll_gpu_tuned_{}_{}", name_of(collective), name);
}

void check(int status, const std::string& variable) {
    expect(status == MPI_SUCCESS, "MPI_T error {} on {}", status, variable);
}

int parameter_index(const std::string& variable) {
    int index = 0;
    check(MPI_T_cvar_get_index(variable.c_str(), &index), variable);
    return index;
}

// `access` is MPI_T_cvar_read or MPI_T_cvar_write.
template <class Access>
void access_parameter(const std::string& variable, Access access, void* value) {
    MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
    int count = 0;
    check(MPI_T_cvar_handle_alloc(parameter_index(variable), nullptr, &handle, &count), variable);
    check(access(handle, value), variable);
    MPI_T_cvar_handle_free(&handle);
}

std::optional<int> index_of_counter(const std::string& variable) {
    for (const int kind : {MPI_T_PVAR_CLASS_COUNTER, MPI_T_PVAR_CLASS_GENERIC}) {
        if (int index = 0; MPI_T_pvar_get_index(variable.c_str(), kind, &index) == MPI_SUCCESS) {
            return index;
        }
    }
    return std::nullopt;
}

}  // namespace

void open_tool_interface(int thread_level) {
    int provided = 0;
    MPI_T_init_thread(thread_level, &provided);
    MPI_T_pvar_session_create(&session);
}

void close_tool_interface() {
    counter_handles().clear();
    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
}

unsigned long long read_counter(Collective collective, std::string_view name) {
    return read_counter(fmt::format("{}_{}", name_of(collective), name));
}

unsigned long long read_counter(std::string_view name) {
    const std::string variable = fmt::format("coll_gpu_tuned_{}", name);
    const auto [entry, is_new] = counter_handles().try_emplace(variable);
    if (is_new) {
        const std::optional<int> index = index_of_counter(variable);
        expect(index.has_value(), "there is no {}: is gpu_tuned loaded?", variable);
        int count = 0;
        check(MPI_T_pvar_handle_alloc(session, index.value_or(0), nullptr, &entry->second, &count),
              variable);
    }
    unsigned long long value = 0;
    check(MPI_T_pvar_read(session, entry->second, &value), variable);
    return value;
}

bool has_counter(std::string_view name) {
    return index_of_counter(fmt::format("coll_gpu_tuned_{}", name)).has_value();
}

DeviceMessages device_messages_during(const std::function<void()>& action) {
    const DeviceMessages before{read_counter("device_sends"), read_counter("device_receives")};
    action();
    return {read_counter("device_sends") - before.sends,
            read_counter("device_receives") - before.receives};
}

bool uses_gpu_aware_pml() { return read_counter("gpu_aware_pml_in_use") != 0; }

int read_parameter(Collective collective, std::string_view name) {
    int value = 0;
    access_parameter(full_name(collective, name), MPI_T_cvar_read, &value);
    return value;
}

void write_parameter(Collective collective, std::string_view name, int value) {
    access_parameter(full_name(collective, name), MPI_T_cvar_write, &value);
}

std::map<std::string, int> choices_of(Collective collective, std::string_view name) {
    const std::string variable = full_name(collective, name);
    MPI_T_enum enumeration = MPI_T_ENUM_NULL;
    check(MPI_T_cvar_get_info(parameter_index(variable), nullptr, nullptr, nullptr, nullptr,
                              &enumeration, nullptr, nullptr, nullptr, nullptr),
          variable);
    int items = 0;
    check(MPI_T_enum_get_info(enumeration, &items, nullptr, nullptr), variable);

    std::map<std::string, int> choices;
    for (int item = 0; item < items; ++item) {
        std::array<char, 128> label{};
        int length = label.size();
        int number = 0;
        check(MPI_T_enum_get_item(enumeration, item, &number, label.data(), &length), variable);
        choices[label.data()] = number;
    }
    return choices;
}

std::size_t read_size_parameter(std::string_view name) {
    std::size_t value = 0;
    access_parameter(fmt::format("coll_gpu_tuned_{}", name), MPI_T_cvar_read, &value);
    return value;
}

void switch_rule_files_off() {
    setenv("OMPI_MCA_coll_gpu_tuned_dynamic_rules_filename", "", 1);
    setenv("OMPI_MCA_coll_gpu_tuned_use_dynamic_rules", "1", 1);  // at 0, nothing can be forced
    setenv("NCCL_TUNER_PLUGIN", "none", 1);
}

bool has_named_rule_file() {
    const std::string variable = "coll_gpu_tuned_dynamic_rules_filename";
    int length = 0;
    MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
    check(MPI_T_cvar_handle_alloc(parameter_index(variable), nullptr, &handle, &length), variable);
    std::string path(length, '\0');
    MPI_T_cvar_read(handle, path.data());
    MPI_T_cvar_handle_free(&handle);
    return path.front() != '\0';
}

// Open MPI takes a boolean for an int or for a bool, by release. A little-endian size serves both.
Switch::Switch(std::string_view name, bool value)
    : variable_(fmt::format("coll_gpu_tuned_{}", name)), value_(value ? 1 : 0) {
    access_parameter(variable_, MPI_T_cvar_read, &earlier_);
    if (earlier_ != value_) {
        access_parameter(variable_, MPI_T_cvar_write, &value_);
    }
}

Switch::~Switch() {
    if (earlier_ != value_) {
        access_parameter(variable_, MPI_T_cvar_write, &earlier_);
    }
}

}  // namespace gpu_tuned::job

#include "cli/mca_settings.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <stdexcept>
#include <utility>

#include "common/text.hpp"
#include "mpi_job/system.hpp"
#include "rules/model/diagnostic.hpp"

namespace gpu_tuned::tools {
namespace {

// Of libopen-pal, which comes with libmpi.
template <class Function>
Function* opal_function(const char* name) {
    void* const address = dlsym(RTLD_DEFAULT, name);
    if (address == nullptr) {
        throw std::runtime_error(
            fmt::format("cannot read the parameter files: this Open MPI has no {}", name));
    }
    return reinterpret_cast<Function*>(address);
}

// The layer of Open MPI that finds and parses the parameter files. MPI_T would name them too, but
// it loads every component first, and does not show a name that nobody has registered.
class Opal {
public:
    Opal() {
        int count = 0;
        char** words = nullptr;
        if (opal_function<int(int*, char***)>("opal_init_util")(&count, &words) != 0) {
            throw std::runtime_error("cannot read the parameter files: Open MPI does not start");
        }
    }
    Opal(const Opal&) = delete;
    Opal& operator=(const Opal&) = delete;
    ~Opal() { finalize_(); }

    // "" if it is not set.
    [[nodiscard]] std::string string_parameter(const char* name) const {
        int index = 0;
        const char* const* value = nullptr;
        const bool is_set = find_(name, &index) == 0 &&
                            get_value_(index, static_cast<void*>(&value), nullptr, nullptr) == 0 &&
                            value != nullptr && *value != nullptr;
        return is_set ? *value : "";
    }

    // The last line on a name counts.
    [[nodiscard]] Settings settings_in_file(const std::string& path) const {
        // The callback takes no argument of ours.
        static Settings settings;
        static std::string file;
        static const auto* const line =  // not exported by every build
            static_cast<const int*>(dlsym(RTLD_DEFAULT, "opal_util_keyval_parse_lineno"));
        file = path;
        parse_(path.c_str(), [](const char* name, const char* value) {
            settings[name] = {value != nullptr ? value : "",
                              place_of(file, line != nullptr ? *line : 0), true};
        });
        return std::exchange(settings, {});
    }

private:
    using Finalize = int();
    using Find = int(const char*, int*);
    using GetValue = int(int, const void*, void*, const char**);
    using Parse = int(const char*, void (*)(const char*, const char*));

    Finalize* finalize_ = opal_function<Finalize>("opal_finalize_util");
    Find* find_ = opal_function<Find>("mca_base_var_find_by_name");
    GetValue* get_value_ = opal_function<GetValue>("mca_base_var_get_value");
    Parse* parse_ = opal_function<Parse>("opal_util_keyval_parse");
};

// Open MPI does this to every string, at its start and after each colon.
std::string with_home_expanded(const std::string& value) {
    const std::string home = job::env("HOME");
    std::string text = ":" + value;
    for (std::size_t at = 0; (at = text.find(":~/", at)) != std::string::npos;
         at += 1 + home.size()) {
        text.replace(at + 1, 1, home);
    }
    return text.substr(1);
}

Settings settings_in_environment() {
    constexpr std::string_view prefix = "OMPI_MCA_";
    Settings settings;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        if (std::string_view rest = *entry; rest.starts_with(prefix)) {
            const std::string name(take_until(rest, '=').substr(prefix.size()));
            settings[name] = {std::string(rest), "the environment"};
        }
    }
    return settings;
}

// From Open MPI 5 on, mpirun exports the user's file, whichever files the ranks are told to read.
Settings exported_by_mpirun(const Opal& opal) {
    if (std::string_view(GPU_TUNED_OMPI_VERSION).starts_with("4.")) {
        return {};
    }
    Settings settings = opal.settings_in_file(job::env("HOME") + "/.openmpi/mca-params.conf");
    for (auto& [name, setting] : settings) {
        setting.is_exported = true;
    }
    return settings;
}

Settings ask_open_mpi() {
    Settings environment = settings_in_environment();
    const Opal opal;
    environment.merge(exported_by_mpirun(opal));
    const std::string files = opal.string_parameter("mca_base_param_files");
    if (files == "none") {
        return environment;
    }
    Settings settings =
        opal.settings_in_file(opal.string_parameter("mca_base_override_param_file"));
    settings.merge(environment);
    // The first are those of mpirun's --tune.
    const std::string all = opal.string_parameter("mca_base_envar_file_prefix") + "," + files;
    for (std::string_view rest = all; !rest.empty();) {
        settings.merge(opal.settings_in_file(std::string(take_until(rest, ','))));
    }
    return settings;
}

}  // namespace

Settings read_settings() {
    static const Settings as_written = ask_open_mpi();  // it cannot be started twice
    Settings settings = as_written;
    for (auto& [name, setting] : settings) {
        setting.value = with_home_expanded(setting.value);
    }
    return settings;
}

std::string describe(const Settings& settings, const std::string& name) {
    const auto found = settings.find(name);
    return found == settings.end()
               ? name
               : fmt::format("{}={} ({})", name, found->second.value, found->second.origin);
}

}  // namespace gpu_tuned::tools

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "cli/command.hpp"
#include "commands/report/outputs.hpp"
#include "job_report/reader.hpp"

namespace gpu_tuned::tools {
namespace {

struct ReportOptions {
    std::string file;
    std::string page;
    bool json = false;

    Options declare() {
        const auto spares_report = [this] {
            std::error_code absent;
            return !std::filesystem::equivalent(file, page, absent);
        };
        return {
            Option("FILE PATH", file, "What a job wrote to coll_gpu_tuned_report_file").required(),
            Option("--html FILE", page, "Also write a self-contained page with plots")
                .only_if([this] { return !page.empty(); }, "must name a file")
                .only_if(spares_report, "would overwrite the report")};
    }
};

void write_page(const std::string& path, const std::string& html) {
    std::ofstream file(path);
    if (!(file << html).flush()) {
        const int error = errno;
        throw std::system_error(error, std::generic_category(), "cannot write " + path);
    }
}

ExitCode explain_report(const ReportOptions& options) {
    const report::Profile profile(job_report::load_report(options.file));
    const report::Diagnosis diagnosis = diagnose(profile, options.file);
    if (!options.page.empty()) {
        write_page(options.page, as_html(profile, diagnosis));
    }
    std::cout << (options.json ? as_json(profile, diagnosis) : as_text(profile, diagnosis));
    return exit_success;
}

}  // namespace

Command report_command() {
    return command_of("report", "Say from a job's report why it was slow, and what to try",
                      "Exit status: 0 whatever it finds, 1 if the report cannot be read or the "
                      "page cannot be written, 2 for a wrong command line.",
                      explain_report);
}

}  // namespace gpu_tuned::tools

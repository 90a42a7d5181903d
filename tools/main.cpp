// The only file that includes CLI11, which is slow to compile.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <array>
#include <cstdio>
#include <iostream>

#include "cli/command.hpp"
#include "manual/manual.hpp"
#include "rules/formats/rule_builder.hpp"

namespace gpu_tuned::tools {
namespace {

void declare(CLI::App& app, const Command& command) {
    CLI::App& subcommand = *app.add_subcommand(command.name, command.summary);
    subcommand.footer(command.footer);
    for (const Option& option : command.options) {
        const std::string names =
            option.short_name.empty() ? option.name : option.short_name + "," + option.name;
        const std::string help = option.description();
        if (option.value_name.empty()) {
            subcommand.add_flag(names, help)->disable_flag_override();
        } else {
            subcommand.add_option(names, help)
                ->type_name(option.value_name)
                ->required(option.is_required);
        }
    }
}

// Not in CLI11's callbacks, where a wrong value would keep --help from being answered.
void store_options(const CLI::App& subcommand, const Command& command) try {
    for (const Option& option : command.options) {
        for (const std::string& value : subcommand.get_option(option.name)->results()) {
            option.store(option, value);
        }
    }
    for (const Option& option : command.options) {
        if (subcommand.count(option.name) > 0) {
            option.check_conditions();
        }
    }
} catch (const BadValue& bad) {
    throw UsageError(bad.cause);
}

// What the build, the shell and the commands ask of this program. False if `words` is none of that.
bool serve_another_program(std::span<const Command> commands, std::span<const std::string> words) {
    const std::string flag = words.empty() ? "" : words.front();
    if (flag == "--man-page") {
        std::cout << manual_of(commands);
    } else if (flag == "--complete") {
        for (const std::string& word : completions(commands, words.subspan(1))) {
            std::cout << word << '\n';
        }
    } else {
        return !words.empty() && std::ranges::any_of(commands, [&](const Command& command) {
            return command.run_as_child != nullptr && command.run_as_child(words);
        });
    }
    return true;
}

int run(int argc, char** argv) {
    const std::vector<Command> commands{doctor_command(),  check_command(), explain_command(),
                                        convert_command(), topo_command(),  selftest_command(),
                                        bench_command(),   tune_command(),  check_machine_command(),
                                        report_command()};
    if (serve_another_program(commands, std::vector<std::string>(argv + 1, argv + argc))) {
        return exit_success;
    }

    CLI::App app("Tools for coll/gpu_tuned, the Open MPI component for GPU and host collectives.",
                 "gpu-tuned");
    app.set_version_flag("--version", "gpu-tuned " PACKAGE_VERSION);
    app.require_subcommand(0, 1);
    for (const Command& command : commands) {
        declare(app, command);
    }
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? exit_success : exit_usage;
    }
    for (const Command& command : commands) {
        if (app.got_subcommand(command.name)) {
            store_options(*app.get_subcommand(command.name), command);
            return command.run();
        }
    }
    std::cerr << app.help();
    return exit_usage;
}

}  // namespace
}  // namespace gpu_tuned::tools

int main(int argc, char** argv) {
    using namespace gpu_tuned::tools;
    // Open MPI 5's mpirun may join a rank's unfinished line to its next output, even on stdout.
    static std::array<char, BUFSIZ> line;
    std::setvbuf(stderr, line.data(), _IOLBF, line.size());
    try {
        const int code = run(argc, argv);
        if (!std::cout.flush()) {
            throw std::runtime_error("cannot write to standard output");
        }
        return code;
    } catch (const std::exception& error) {
        std::cerr << fmt::format("gpu-tuned: {}\n", error.what());
        return dynamic_cast<const UsageError*>(&error) != nullptr ? exit_usage : exit_failure;
    }
}

// The only file that includes CLI11, which is slow to compile.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

#include "cli/command.hpp"
#include "core/files.hpp"
#include "core/interruption.hpp"
#include "core/text.hpp"
#include "opwright/error.hpp"

namespace opwright::cli {
namespace {

CLI::Option* add_option(CLI::App& app, const Option& option, bool* flag) {
  return app.add_flag(option.name, *flag, option.help);
}

template <typename T>
CLI::Option* add_option(CLI::App& app, const Option& option, T* value) {
  CLI::Option* added = app.add_option(option.name, *value, option.help);
  // One value for each use, or `--attr a=1 FILE` would take the file as an attribute.
  if (option.name.starts_with('-')) added->allow_extra_args(false);
  if (!option.choices.empty()) added->check(CLI::IsMember(option.choices));
  return added->type_name(option.placeholder);
}

int run(int argc, char** argv) {
  CLI::App app("Check, test and benchmark operators that are described in YAML.", "opwright");
  app.set_version_flag("--version", OPWRIGHT_VERSION);
  app.add_flag_callback(
         "--prefix", [] { throw CLI::CallForVersion(own_library_folder().parent_path(), 0); },
         "Print the folder that opwright is installed in, and exit")
      ->trigger_on_parse();
  app.require_subcommand(1);
  std::ranges::sort(commands(), {}, &NamedCommand::name);
  std::vector<std::string> names;
  for (const auto& [name, summary, command] : commands()) {
    names.push_back(name);
    CLI::App& subcommand = *app.add_subcommand(name, summary);
    for (const Option& option : command->options()) {
      std::visit([&](auto* value) { return add_option(subcommand, option, value); }, option.value)
          ->required(option.required);
    }
  }

  if (argc < 2) {
    std::cerr << app.help();
    return kUsage;
  }
  const std::string name = argv[1];
  if (!name.starts_with('-') && std::ranges::count(names, name) == 0) {
    throw Error(ErrorKind::unreadable,
                "there is no command '" + name + "'" + suggestion(name, names));
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kSuccess : kUsage;
  }
  const std::string chosen = app.get_subcommands().front()->get_name();
  const ExitStatus status =
      std::ranges::find(commands(), chosen, &NamedCommand::name)->command->run();
  if (std::fflush(stdout) != 0) throw Error(ErrorKind::unreadable, "cannot write the output");
  return status;
}

}  // namespace

std::vector<NamedCommand>& commands() {
  static std::vector<NamedCommand> registered;
  return registered;
}

}  // namespace opwright::cli

int main(int argc, char** argv) {
  using namespace opwright;
  try {
    clean_up_when_interrupted();
    return cli::run(argc, argv);
  } catch (const std::exception& exception) {
    std::fflush(stdout);
    std::cerr << "opwright: " << printable(exception.what(), "\n\t") << '\n';
    const auto* error = dynamic_cast<const Error*>(&exception);
    return error != nullptr && error->kind() == ErrorKind::unreadable ? cli::kUsage
                                                                      : cli::kFindings;
  }
}

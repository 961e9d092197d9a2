// A command is one file: a struct of its options that derives from Command, and a Registration.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace opwright::cli {

enum ExitStatus {
  kSuccess = 0,
  kFindings = 1,  ///< Findings, failed cases or a refused call.
  kUsage = 2,     ///< Wrong usage or an unreadable file.
};

struct Option {
  /// As "-o,--output", or "FILE" for a positional argument.
  std::string name;
  /// Where the value goes. A bool is a flag, and a vector takes the option any number of times.
  std::variant<bool*, std::int64_t*, std::string*, std::vector<std::string>*> value;
  std::string help;
  /// What the help calls the value, as "NAME=VALUE".
  std::string placeholder;
  bool required = false;
  /// If there are any, the value must be one of them.
  std::vector<std::string> choices;
};

class Command {
 public:
  virtual ~Command() = default;
  virtual std::vector<Option> options() = 0;
  /// An Error that escapes is printed: `unreadable` ends with kUsage, the others with kFindings.
  virtual ExitStatus run() = 0;
};

struct NamedCommand {
  std::string name;
  std::string summary;
  std::unique_ptr<Command> command;
};

std::vector<NamedCommand>& commands();

/// `const Registration<List> kList("list", "List the operators");` adds a command.
template <typename T>
struct Registration {
  Registration(const char* name, const char* summary) noexcept {
    commands().push_back({name, summary, std::make_unique<T>()});
  }
};

}  // namespace opwright::cli

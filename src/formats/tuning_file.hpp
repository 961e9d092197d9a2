// What `opwright tune` writes, as docs/tuning.md describes it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "opwright/context.hpp"

namespace opwright {

/// The candidate that proved fastest for one call.
struct TunedChoice {
  /// As `call_key` spells it.
  std::string call;
  Tunables tunables;
  /// What the tunables led to. If they now lead to another policy, the timing no longer holds.
  std::string policy;
  /// These two are only for the file's reader.
  double us = 0;
  double default_us = 0;
};

struct TuningFile {
  /// As `device_name` spells it.
  std::string device;
  std::vector<TunedChoice> choices;
};

/// An `unreadable` error starts with `origin`, and names the place.
TuningFile parse_tuning_file(std::string_view text, const std::string& origin);

std::string print_tuning_file(const TuningFile& file);

}  // namespace opwright

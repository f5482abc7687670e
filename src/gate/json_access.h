// Lenient access to other tools' JSON.
#pragma once

#include <cmath>
#include <nlohmann/json.hpp>

#include "gate/recording.h"

namespace kgauge {

// The member, or null.
inline const Json& member(const Json& json, const std::string& key) {
  static const Json none;
  return json.is_object() && json.contains(key) ? json[key] : none;
}

inline std::string json_text(const Json& json) {
  return json.is_string() ? json.get<std::string>() : json.is_null() || json.is_structured() ? "" : json.dump();
}

// nvbench writes its numbers as strings.
inline std::optional<double> json_number(const Json& json) {
  return json.is_number() ? json.get<double>() : parse_real(json_text(json));
}

inline void add_fact(Facts& facts, const std::string& name, const Json& value) {
  if (!value.is_null()) facts.push_back({name, json_text(value)});
}

inline Side timed_side(std::optional<double> time, double us_each) {
  constexpr double kShortestUs = 1e-6;  // a loop that was optimised away takes no time
  if (!time || *time < 0 || !std::isfinite(*time * us_each))
    return {Side::State::Broken, "its time is missing, or is not a time"};
  return {.state = Side::State::Sound, .times_us = {std::max(*time * us_each, kShortestUs)}};
}

}  // namespace kgauge

// The options that report and diff share.
#pragma once

#include <charconv>
#include <stdexcept>

#include "findings.hpp"
#include "quantities.hpp"
#include "subcommand.hpp"

namespace tickline::command {

struct narrowing {
  std::vector<std::string> keys;
  std::vector<std::string> conditions;
  std::string step;
  std::string name_key;
  std::vector<std::string> renames;
  std::string match;
  std::string from;
  std::string to;
  std::string warm_up = "0";
  uint64_t top = UINT64_MAX;

  void add_options(std::vector<option>& options) {
    options.insert(
        options.end(),
        {{"--by", "KEY",
          "Split rows by an argument's value, or by thread, process, source, function, processor or launched_by. It "
          "takes a list, and may be repeated",
          &keys},
         {"--where", "KEY=VALUE", "Only spans that have or inherit this value; may be repeated", &conditions},
         {"--step", "SPAN", "Take this span as the step, such as one token or frame", &step},
         {"--name-by", "KEY", "Name a span's row after the value of this argument, where the span has it", &name_key},
         {"--rename", "PATTERN=NAME",
          "Merge the names that match this regular expression into one row; may be repeated", &renames},
         {"--match", "PATTERN",
          "Only rows whose name contains this text or regular expression, or with this category; ignores case", &match},
         {"--from", "TIME", "Only from this time since the first event, such as 1.5s or 20ms", &from},
         {"--to", "TIME", "Only up to this time", &to},
         {"--warmup", "[SPAN:]N", "Start after the first N steps, or after the first N spans with that name", &warm_up},
         {"--top", "N", "Show at most N rows in each table, or all with 0", &top}});
  }

  [[nodiscard]] question asked() const {
    question made;
    made.keys = split_keys();
    for (const std::string& each : conditions) {
      const size_t sign = each.find('=');
      if (sign == 0 || sign >= each.size() - 1)
        throw std::runtime_error("--where takes a key and a value, such as request=7; not " + each);
      made.conditions.push_back({each.substr(0, sign), each.substr(sign + 1)});
    }
    made.step_name = step;
    made.renames = renames;
    made.from_ns = time_in("--from", from);
    made.to_ns = time_in("--to", to);
    made.match = name_filter(match);
    read_warm_up(made);
    if (made.to_ns && *made.to_ns <= made.from_ns.value_or(0)) throw std::runtime_error("--to must be after --from");
    if (name_key == "thread" || name_key == "process")
      throw std::runtime_error("--name-by takes an argument's name; --by " + name_key + " splits the rows");
    if (!name_key.empty()) made.name_key = {name_key};
    return made;
  }

  /// Text and pages are for reading, so unless --top is given they have a limit of their own.
  [[nodiscard]] size_t row_limit(const std::string& format) const {
    if (top != UINT64_MAX) return top != 0 ? top : SIZE_MAX;
    if (format.empty() || format == ".md") return 40;
    return format == ".html" ? 2000 : SIZE_MAX;
  }

 private:
  /// A name may have colons of its own.
  void read_warm_up(question& made) const {
    const size_t number = warm_up.rfind(':') + 1;
    const auto [rest, error] = std::from_chars(&warm_up[number], &warm_up[warm_up.size()], made.warm_up_steps);
    if (error != std::errc() || *rest != '\0')
      throw std::runtime_error("--warmup takes a number of steps, or a span and a number, such as step:2; not " +
                               warm_up);
    if (number != 0) made.warm_up_name = warm_up.substr(0, number - 1);
  }

  /// After "args.", a comma is part of the argument's name.
  [[nodiscard]] std::vector<std::string> split_keys() const {
    std::vector<std::string> all;
    for (const std::string& list : keys) {
      for (size_t begin = 0, end = 0; begin <= list.size(); begin = end + 1) {
        end = list.compare(begin, 5, "args.") == 0 ? list.size() : smaller(list.find(',', begin), list.size());
        if (end == begin) throw std::runtime_error("--by has an empty key");
        all.push_back(list.substr(begin, end - begin));
      }
    }
    return all;
  }
};

}  // namespace tickline::command

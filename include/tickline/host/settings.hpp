// The table of options: each one's name, parser and default. Values from code, from C and from the environment all
// pass through it.
#pragma once

#include <tickline/core/atomic.hpp>
#include <tickline/host/messages.hpp>
#include <tickline/host/words.hpp>
#include <tickline/report/summary_filter.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

constexpr const char* summary_choices = "stderr, or a path that ends in .txt, .csv or .json";
constexpr const char* filter_choices = "a comma-separated list of max_depth=N, min_height=N, siblings and loops_only";

inline bool is_summary_target(text target) noexcept {
  return target.size == 0 || target == "stderr" || ends_with(target, ".txt") || ends_with(target, ".csv") ||
         ends_with(target, ".json");
}

/// Returns false, and leaves `filter` alone, if the list has anything else in it.
inline bool parse_summary_filter(text list, summary_filter& filter) noexcept {
  summary_filter parsed;
  while (list.size != 0) {
    const text item = take_item(list);
    const text key = item.first(item.find('='));
    const int64_t value = parse_whole_number(item.after(key.size + 1));
    if (value >= 0 && (key == "max_depth" || key == "min_height")) {
      (key == "max_depth" ? parsed.max_depth : parsed.min_height) =
          static_cast<uint32_t>(smaller<int64_t>(value, INT32_MAX));
    } else if (item == "siblings" || item == "loops_only") {
      (item == "siblings" ? parsed.siblings : parsed.loops_only) = true;
    } else if (item.size != 0) {
      return false;
    }
  }
  filter = parsed;
  return true;
}

struct parsed_option {
  const char* choices;  // Null if the value is good; otherwise what the option accepts.
  int64_t number;
  text words;
  bool is_path;
};

using option_parser = parsed_option (*)(text value);

inline parsed_option as_text(text value) noexcept { return {nullptr, 0, value, false}; }
inline parsed_option as_path(text value) noexcept { return {nullptr, 0, value, true}; }

inline parsed_option as_summary_target(text value) noexcept {
  return {is_summary_target(value) ? nullptr : summary_choices, 0, value, value != "stderr"};
}

inline parsed_option as_summary_filter(text value) noexcept {
  summary_filter unused;
  return {parse_summary_filter(value, unused) ? nullptr : filter_choices, 0, value, false};
}

inline parsed_option as_switch(text value) noexcept {
  const int meaning = parse_switch(trimmed(value));
  return {meaning >= 0 ? nullptr : "1/0, on/off, true/false or yes/no", meaning, {}, false};
}

inline parsed_option as_when_full(text value) noexcept {
  const auto word = lowered(trimmed(value));
  if (word == "wait") return as_text("wait");
  return {word == "overwrite" ? nullptr : "overwrite or wait", 0, "overwrite", false};
}

inline parsed_option as_buffer_size(text value) noexcept {
  constexpr bool is_wide = sizeof(void*) == 8;
  constexpr const char* choices = is_wide ? "a whole number from 1 to 65536" : "a whole number from 1 to 1024";
  const int64_t megabytes = parse_whole_number(trimmed(value));
  return {megabytes >= 1 && megabytes <= (is_wide ? 65536 : 1024) ? nullptr : choices, megabytes, {}, false};
}

inline parsed_option as_dump_signal(text value) noexcept {
  const text word = trimmed(value);
  if (word == "0") return {nullptr, 0, {}, false};
  const int64_t number = larger<int64_t>(parse_whole_number(word), signal_named(lowered(word)));
  return {is_dump_signal(number) ? choices_if_signal_is_kept(number) : dump_signal_choices, number, {}, false};
}

struct option_rule {
  const char* variable;
  option_parser parse;
  text fallback;

  /// The name of its field in `options`.
  [[nodiscard]] fixed_text<15> field_name() const noexcept { return lowered(text(variable).after(9)); }
};

/// Calls `visit(field, rule)` for each option.
template <class Visit>
TICKLINE_DETAIL_LOCAL void for_each_option(const Visit& visit) noexcept {
  visit(&options::output, option_rule{"TICKLINE_OUTPUT", &as_path, default_output()});
  visit(&options::ring_file, option_rule{"TICKLINE_RING_FILE", &as_path, default_ring_file()});
  visit(&options::categories, option_rule{"TICKLINE_CATEGORIES", &as_text, ""});
  visit(&options::summary, option_rule{"TICKLINE_SUMMARY", &as_summary_target, ""});
  visit(&options::summary_filter, option_rule{"TICKLINE_SUMMARY_FILTER", &as_summary_filter, ""});
  visit(&options::enabled, option_rule{"TICKLINE_ENABLED", &as_switch, "on"});
  visit(&options::stream, option_rule{"TICKLINE_STREAM", &as_switch, "off"});
  // While this one is unassigned, host/last_trace.hpp catches the signals that nobody else does.
  visit(&options::crash_dump, option_rule{"TICKLINE_CRASH_DUMP", &as_switch, "off"});
  visit(&options::quiet, option_rule{"TICKLINE_QUIET", &as_switch, "off"});
  visit(&options::when_full, option_rule{"TICKLINE_WHEN_FULL", &as_when_full, "overwrite"});
  visit(&options::buffer_mb, option_rule{"TICKLINE_BUFFER_MB", &as_buffer_size, "64"});
  visit(&options::dump_signal, option_rule{"TICKLINE_DUMP_SIGNAL", &as_dump_signal, "0"});
}

inline parsed_option parse_option(const option_rule& rule, const path_text& value) noexcept {
  return value.cut() ? parsed_option{"at most 4095 bytes", 0, {}, false} : rule.parse(value);
}

inline parsed_option parse_option(const option_rule& rule, const text_setting& given) noexcept {
  return parse_option(rule, given.value);
}

template <class Number>
parsed_option parse_option(const option_rule& rule, const setting<Number>& given) noexcept {
  return rule.parse(fixed_text<31>().append(given.value));  // A negative number comes out too large, and is refused.
}

inline void store_option(text_setting& field, const parsed_option& parsed, bool assigned) noexcept {
  if (parsed.is_path) {
    anchor_path(parsed.words, field.value);
  } else {
    field.value.assign(parsed.words);
  }
  field.assigned = assigned;
}

template <class Number>
void store_option(setting<Number>& field, const parsed_option& parsed, bool assigned) noexcept {
  store_relaxed(field.value, static_cast<Number>(parsed.number));
  store_release(field.assigned, assigned);  // Another thread may fork at any moment.
}

/// Says why `given` can't be applied; true if it can.
TICKLINE_DETAIL_LOCAL inline result check_options(const options& given) noexcept {
  result outcome;
  for_each_option([&](auto field, const option_rule& rule) {
    const char* const choices = (given.*field).assigned ? parse_option(rule, given.*field).choices : nullptr;
    if (choices != nullptr && outcome) outcome = failure("options.", rule.field_name(), " accepts ", choices);
  });
  return outcome;
}

/// Copies the fields that are assigned. check_options() has passed them.
TICKLINE_DETAIL_LOCAL inline void copy_options(const options& given, options& settings) noexcept {
  for_each_option([&](auto field, const option_rule& rule) {
    if ((given.*field).assigned) store_option(settings.*field, parse_option(rule, given.*field), true);
  });
}

/// Assigns the field that has this name from text, as its variable would.
TICKLINE_DETAIL_LOCAL inline result assign_option(options& given, text name, text value) noexcept {
  result outcome = refusal("there is no option \"", name, "\"");
  for_each_option([&](auto field, const option_rule& rule) {
    if (rule.field_name() != name) return;
    const parsed_option parsed = rule.parse(value);
    if (parsed.choices == nullptr) store_option(given.*field, parsed, true);
    outcome = parsed.choices == nullptr ? result() : failure("options.", name, " accepts ", parsed.choices);
  });
  return outcome;
}

inline void refuse_variable(const char* name, text value, const char* choices) noexcept {
  warn(source_of_option(name), " is \"", value.first(80), "\", but accepts ", choices, "; using the default");
}

/// How many letters of `typed` are not those of `known`, once what both begin and end with is set aside. A part that
/// only one of them has counts as two, however long.
inline size_t typing_distance(text typed, text known) noexcept {
  const auto same = [](char given, char capital) { return (given | 0x20) == (capital | 0x20); };
  size_t start = 0;
  size_t end = 0;
  const size_t shorter = smaller(typed.size, known.size);
  while (start < shorter && same(typed.data[start], known.data[start])) ++start;
  while (start + end < shorter && same(typed.data[typed.size - 1 - end], known.data[known.size - 1 - end])) ++end;
  const size_t distance = larger(typed.size, known.size) - start - end;
  const bool is_shortened = start + end == shorter && shorter >= length_of("TICKLINE_") + 3;
  return is_shortened ? smaller<size_t>(distance, 2) : distance;
}

/// Only a name that is close to one of ours gets a line, since scripts may have a TICKLINE_ROOT of their own.
TICKLINE_DETAIL_LOCAL inline void warn_of_misspelt_variables() noexcept {
  for (char** entry = environment_entries(); entry != nullptr && *entry != nullptr; ++entry) {
    const text name = text(*entry).first(text(*entry).find('='));
    text nearest;
    size_t least_distance = 3;
    const auto compare = [&](text known) {
      const size_t distance = typing_distance(name, known);
      if (distance < least_distance || name == known) nearest = known;
      least_distance = smaller(least_distance, distance);
    };
    for_each_option([&](auto /*field*/, const option_rule& rule) { compare(rule.variable); });
    text adapters_variables =
        "TICKLINE_FUNCTIONS,TICKLINE_VULKAN_LEVEL,TICKLINE_VULKAN_BOUNDARIES,TICKLINE_VULKAN_REPORT,"
        "TICKLINE_VULKAN_READBACK,"
        "TICKLINE_VULKAN_NAMES";
    while (adapters_variables.size != 0) compare(take_item(adapters_variables));
    if (nearest.size != 0 && nearest != name) warn(name.first(80), " is not an option; did you mean ", nearest, "?");
  }
}

/// Fills the fields that nothing has assigned. A bad value gets a message, and the default. `value` is scratch space.
TICKLINE_DETAIL_LOCAL inline void read_variables(options& settings, path_text& value) noexcept {
  for_each_option([&](auto field, const option_rule& rule) {
    if ((settings.*field).assigned) return;
    if (read_variable(rule.variable, value)) {
      const parsed_option parsed = parse_option(rule, value);
      if (parsed.choices == nullptr) return store_option(settings.*field, parsed, true);
      if (trimmed(value).size != 0) refuse_variable(rule.variable, value, parsed.choices);
    }
    store_option(settings.*field, rule.parse(rule.fallback), false);
  });
}

/// For use before the options are read. A bad value gets its message then.
inline bool variable_is_on(const char* name, option_parser parse, path_text& value) noexcept {
  if (!read_variable(name, value)) return false;
  const parsed_option parsed = parse(value);
  return parsed.choices == nullptr && (parsed.number != 0 || parsed.words.size != 0);
}

TICKLINE_DETAIL_END_COLD_CODE

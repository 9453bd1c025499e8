// Checks options, and reads them from the environment.
#pragma once

#include <tickline/core/atomic.hpp>
#include <tickline/host/messages.hpp>
#include <tickline/host/words.hpp>
#include <tickline/report/summary_filter.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

constexpr int64_t buffer_mb_limit = sizeof(void*) == 8 ? 65536 : 1024;
constexpr const char* buffer_mb_choices =
    sizeof(void*) == 8 ? "a whole number from 1 to 65536" : "a whole number from 1 to 1024";
constexpr const char* summary_choices = "stderr, or a path that ends in .txt, .csv or .json";
constexpr const char* filter_choices = "a comma-separated list of max_depth=N, min_height=N, siblings and loops_only";
constexpr const char* when_full_choices = "overwrite or wait";
constexpr const char* text_choices = "at most 4095 bytes";

TICKLINE_DETAIL_COLD inline bool is_when_full_choice(text word) noexcept {
  return word == "overwrite" || word == "wait";
}

inline bool is_buffer_size(int64_t megabytes) noexcept { return megabytes >= 1 && megabytes <= buffer_mb_limit; }

TICKLINE_DETAIL_COLD inline bool is_summary_target(text target) noexcept {
  return target.size == 0 || target == "stderr" || ends_with(target, ".txt") || ends_with(target, ".csv") ||
         ends_with(target, ".json");
}

/// Returns false, and leaves `filter` alone, if the list has anything else in it.
TICKLINE_DETAIL_COLD inline bool parse_summary_filter(text list, summary_filter& filter) noexcept {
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

/// Null if the signal can be a dump signal.
inline const char* choices_unless_dump_signal(int64_t number) noexcept {
  return is_dump_signal(number) ? choices_if_signal_is_kept(number) : dump_signal_choices;
}

/// Says why `given` can't be applied; true if it can.
TICKLINE_DETAIL_COLD inline result check_options(const options& given) noexcept {
  const char* field = nullptr;
  const char* choices = text_choices;
  if (given.output.value.cut()) {
    field = "output";
  } else if (given.ring_file.value.cut()) {
    field = "ring_file";
  } else if (given.categories.value.cut()) {
    field = "categories";
  } else if (given.summary.value.cut() || !is_summary_target(given.summary.value)) {
    field = "summary";
    choices = summary_choices;
  } else if (summary_filter unused; !parse_summary_filter(given.summary_filter.value, unused)) {
    field = "summary_filter";
    choices = filter_choices;
  } else if (given.when_full.assigned && !is_when_full_choice(given.when_full.value)) {
    field = "when_full";
    choices = when_full_choices;
  } else if (given.buffer_mb.assigned && !is_buffer_size(given.buffer_mb.value)) {
    field = "buffer_mb";
    choices = buffer_mb_choices;
  } else if (given.dump_signal.value != 0 && choices_unless_dump_signal(given.dump_signal.value) != nullptr) {
    field = "dump_signal";
    choices = choices_unless_dump_signal(given.dump_signal.value);
  }
  return field == nullptr ? result() : failure("options.", field, " accepts ", choices);
}

TICKLINE_DETAIL_COLD inline void refuse_variable(const char* name, text value, const char* choices) noexcept {
  warn(source_of_option(name), " is \"", value.first(80), "\", but accepts ", choices, "; using the default");
}

/// Assigns the fields of an `options` that nothing has assigned yet. A bad value gets a message, and the default.
class environment_reader {
 public:
  /// `scratch` spares the stack: a program's first scope may be in a signal handler.
  explicit environment_reader(path_text& scratch) noexcept : value_(scratch) {}

  TICKLINE_DETAIL_COLD void complete(options& settings) noexcept {
    if (takes(settings.output)) anchor_path(read_text("TICKLINE_OUTPUT", default_output()), settings.output.value);
    if (takes(settings.ring_file))
      anchor_path(read_text("TICKLINE_RING_FILE", default_ring_file()), settings.ring_file.value);
    if (takes(settings.categories)) settings.categories.value.assign(read_text("TICKLINE_CATEGORIES", ""));
    if (takes(settings.summary)) {
      const text target = read_text("TICKLINE_SUMMARY", "");
      if (is_summary_target(target)) {
        set_summary(settings, target);
      } else {
        refuse(summary_choices);
      }
    }
    if (takes(settings.summary_filter)) {
      settings.summary_filter.value.assign(read_text("TICKLINE_SUMMARY_FILTER", ""));
      if (summary_filter unused; !parse_summary_filter(settings.summary_filter.value, unused)) refuse(filter_choices);
    }
    read_switch("TICKLINE_ENABLED", settings.enabled, true);
    read_switch("TICKLINE_STREAM", settings.stream, false);
    read_switch("TICKLINE_CRASH_DUMP", settings.crash_dump, false);
    read_switch("TICKLINE_QUIET", settings.quiet, false);
    if (takes(settings.when_full)) {
      settings.when_full.value.assign(lowered(read_word("TICKLINE_WHEN_FULL", "overwrite")));
      if (!is_when_full_choice(settings.when_full.value)) refuse(when_full_choices);
    }
    if (takes(settings.buffer_mb)) {
      const int64_t megabytes = parse_whole_number(read_word("TICKLINE_BUFFER_MB", "64"));
      settings.buffer_mb.value = is_buffer_size(megabytes) ? megabytes : 64;
      if (!is_buffer_size(megabytes)) refuse(buffer_mb_choices);
    }
    if (takes(settings.dump_signal)) {
      const text word = read_word("TICKLINE_DUMP_SIGNAL", "0");
      const int64_t number = larger<int64_t>(parse_whole_number(word), signal_named(lowered(word)));
      const char* const choices = choices_unless_dump_signal(number);
      settings.dump_signal.value = choices == nullptr ? static_cast<int>(number) : 0;
      if (choices != nullptr && word != "0") refuse(choices);
    }
    finish_field();
  }

  /// For use before the options are read. A bad value gets its message then.
  TICKLINE_DETAIL_COLD bool asks_for_stream() noexcept {
    return read_variable("TICKLINE_STREAM", value_) && parse_switch(trimmed(value_)) == 1;
  }

  TICKLINE_DETAIL_COLD static void set_summary(options& settings, text target) noexcept {
    if (target == "stderr") {
      settings.summary.value.assign(target);
    } else {
      anchor_path(target, settings.summary.value);
    }
  }

 private:
  /// A field counts as assigned only once it has been read, because another thread may fork at any moment.
  template <class Setting>
  bool takes(Setting& field) noexcept {
    finish_field();
    being_read_ = &field.assigned;
    return !field.assigned;
  }
  void finish_field() noexcept {
    if (being_read_ != nullptr) store_release(*being_read_, true);
  }

  TICKLINE_DETAIL_COLD text read_text(const char* name, text fallback) noexcept {
    name_ = name;
    if (!read_variable(name, value_)) return fallback;
    if (value_.cut()) refuse(text_choices);
    return value_.cut() ? fallback : value_;
  }

  /// An empty variable counts as one that is not set.
  TICKLINE_DETAIL_COLD text read_word(const char* name, text fallback) noexcept {
    const text word = trimmed(read_text(name, fallback));
    return word.size != 0 ? word : fallback;
  }

  TICKLINE_DETAIL_COLD void read_switch(const char* name, setting<bool>& field, bool fallback) noexcept {
    if (!takes(field)) return;
    const int meaning = parse_switch(read_word(name, fallback ? "1" : "0"));
    field.value = meaning < 0 ? fallback : meaning == 1;
    if (meaning < 0) refuse("1/0, on/off, true/false or yes/no");
  }

  TICKLINE_DETAIL_COLD void refuse(const char* choices) const noexcept { refuse_variable(name_, value_, choices); }

  path_text& value_;
  const char* name_ = "";
  bool* being_read_ = nullptr;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail

// The public options, and the result of a call that can fail.
#pragma once

#include <tickline/core/fixed_text.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE {
namespace detail {

constexpr size_t path_limit = 4095;
using path_text = fixed_text<path_limit>;
using message_text = fixed_text<1023>;

/// A field that knows whether it has been assigned. std::optional would triple the light header's compile time.
template <class Value>
struct setting {
  setting() = default;
  setting(Value given) noexcept : value(given), assigned(true) {}  // NOLINT(google-explicit-constructor)

  Value value{};
  bool assigned = false;
};

/// Holds a copy of the text.
struct text_setting {
  text_setting() = default;
  template <class String, class = decltype(text(*static_cast<const String*>(nullptr)))>
  text_setting(const String& given) noexcept : assigned(true) {  // NOLINT(google-explicit-constructor)
    value.assign(text(given));
  }

  path_text value;
  bool assigned = false;
};

}  // namespace detail

/// A field that is assigned replaces its environment variable: `buffer_mb` is TICKLINE_BUFFER_MB, and so on.
///
///     tickline::options options;
///     options.output = "inference.json";
///     tickline::configure(options);
struct options {
  detail::text_setting output;          ///< The file written at exit; `%p` is the process id; empty writes none.
  detail::setting<bool> enabled;        ///< Whether to record.
  detail::setting<int64_t> buffer_mb;   ///< The cap on event memory for the whole process.
  detail::text_setting categories;      ///< A comma-separated list; `-name` leaves one out.
  detail::setting<bool> stream;         ///< Write while the program runs.
  detail::setting<bool> crash_dump;     ///< On: write ahead of the program's own handlers too. Off: install none.
  detail::setting<int> dump_signal;     ///< A signal that writes the trace and lets the program carry on; 0 for none.
  detail::text_setting summary;         ///< `stderr`, or a path that ends in `.txt`, `.csv` or `.json`.
  detail::text_setting summary_filter;  ///< Any of `max_depth=N`, `min_height=N`, `siblings` and `loops_only`.
  detail::setting<bool> quiet;          ///< Leave out the line on stderr that says where the trace is.
  detail::text_setting when_full;       ///< `overwrite` the oldest events, or `wait` until the stream has read them.
  detail::text_setting ring_file;       ///< Record into this file, or one in this folder, which outlasts a kill.
};

/// Converts to true on success.
///
///     const tickline::result written = tickline::dump("slow.json");
///     if (!written) std::puts(written.message());
class result {
 public:
  result() = default;
  explicit result(const detail::message_text& failure) noexcept : message_(failure) {}

  operator bool() const noexcept { return message_.size() == 0; }  // NOLINT(google-explicit-constructor)
  /// What went wrong; empty on success.
  [[nodiscard]] const char* message() const noexcept { return message_.data(); }

 private:
  detail::message_text message_;
};

namespace detail {

/// Each part is text or a whole number.
template <class... Parts>
TICKLINE_DETAIL_INLINE result failure(const Parts&... parts) noexcept {
  return result(message_text().append(parts...));
}

}  // namespace detail
}  // namespace tickline::TICKLINE_DETAIL_RELEASE

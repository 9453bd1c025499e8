// What Tickline's own traces hold beyond what viewers show. docs/internals/formats.md lists these details.
#pragma once

#include <tickline/output/trace_details.hpp>

#include "saved_arguments.hpp"

namespace tickline::command {

/// A trace_detail, as it was read.
struct saved_detail {
  std::vector<uint64_t> numbers;  // From the tag on.
  std::vector<text> texts;

  [[nodiscard]] bool empty() const noexcept { return numbers.empty(); }
  [[nodiscard]] detail_tag tag() const noexcept { return static_cast<detail_tag>(empty() ? 0 : numbers[0]); }
  /// A number after the tag. A file leaves out zeros at the end.
  [[nodiscard]] uint64_t operator[](size_t index) const noexcept {
    return index + 1 < numbers.size() ? numbers[index + 1] : 0;
  }
  /// Of a detail that is about a track or one of its events.
  [[nodiscard]] uint32_t track_id() const noexcept { return low_half((*this)[0]); }
  /// The file's id of the site, in an event's own details.
  [[nodiscard]] uint64_t site_in_file() const noexcept { return (*this)[0]; }
  [[nodiscard]] text text_at(size_t index) const noexcept { return index < texts.size() ? texts[index] : text(); }
  void clear() noexcept {
    numbers.clear();
    texts.clear();
  }
};

/// The positions of the numbers of `hidden_end` and `new_page`.
struct end_number {
  enum : size_t { track, ns, goes_on };
};

/// Takes a detail that is about the process, a site, a track, a loop or a gap. Returns false if it is corrupt.
bool take_detail(saved_process& process, const saved_detail& found);
/// From a detail of that tag, placed by its times. Empty if it is corrupt.
std::optional<saved_event> hidden_event(const saved_process& process, const saved_detail& found);

/// A writer shows an event's value, invocation and the like as arguments, and its run-time name as its name. This turns
/// them back into what was recorded.
class event_restorer {
 public:
  /// `target` has the kind, the site and the arguments that the file shows. `own_name` is the name shown, or null if
  /// that is the site's. `details` are the event's own, or empty. Its new arguments last until the next call. Returns
  /// false if the details are corrupt, which are then left aside.
  bool restore(const saved_process& process, saved_event& target, const saved_detail& details,
               const text* own_name) noexcept {
    if (details.empty() && own_name == nullptr && !may_have_added_argument(target)) return true;
    return repack(process, target, details, own_name);
  }

  /// Takes out the `id` and `unfinished` that a writer has added.
  void restore(async_end& target) noexcept;

 private:
  /// The writers put those first.
  static bool may_have_added_argument(const saved_event& shown) noexcept {
    if (shown.kind == record_kind::counter) return true;
    const text first = shown.arguments;  // A type, a length and the key.
    if (first.size < 2 || (first.data[1] != 8 && first.data[1] != 10)) return false;
    const text key = first.after(2).first(static_cast<size_t>(first.data[1]));
    return key == "instance" || key == "unfinished";
  }

  bool repack(const saved_process& process, saved_event& target, const saved_detail& details,
              const text* own_name) noexcept;

  saved_arguments arguments_;
};

}  // namespace tickline::command

// What is particular to the tools whose traces we read. The readers know only formats.
#pragma once

#include "saved_process.hpp"

namespace tickline::command {

/// What another tool's span stands for.
enum class span_role : uint8_t {
  work,
  operator_call,  // Work of a framework's operator, on the host.
  launch_call,    // Work of the driver call that hands something to a device.
  device_work,
  summary,     // It repeats the time of other spans, so it becomes an async span, which takes no share of a report.
  device_wait  // So does the host's wait for a device, which is drawn on the device's track.
};

/// By its category.
span_role role_of(text category) noexcept;
/// Of all spans of a site, by its first.
span_role role_of(const saved_site& site, text first_arguments) noexcept;

/// The number that a launch call has in common with the work that it launched; 0 if the span has none.
uint64_t correlation_of(const packed_arguments& arguments) noexcept;

/// Whether the process stands for a device. `has_host` says that the file has a process with operators or launches.
bool is_device_process(const saved_process& process, bool has_host) noexcept;
/// Whether all of a track's spans are summaries.
bool is_summary_track(const saved_track& track) noexcept;
/// Whether it is no process, but only where the profiler puts its own marks.
bool is_profiler_process(const saved_process& process) noexcept;

/// If a member of a JSON trace gives the calendar time at which `ts` is 0, this is its unit in ns, and otherwise 0.
/// `parent` is empty for the members of the outermost object.
int64_t calendar_zero_unit_ns(text parent, text key) noexcept;
/// Whether such a member may lie in this member of the outermost object.
bool may_hold_calendar_zero(text key) noexcept;

/// Whether without_changing_parts() may change it. This is much quicker.
inline bool may_have_changing_parts(text name) noexcept {
  return view_of(name).find('#') != std::string_view::npos || view_of(name).find("0x") != std::string_view::npos;
}
/// Leaves out what differs between steps or runs, such as the number in `ProfilerStep#12` or an address.
std::string without_changing_parts(std::string name);

}  // namespace tickline::command

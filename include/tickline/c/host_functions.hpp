// The plain functions of tickline.h that only a host has. Only runtime.cpp includes it.
#pragma once

#include <tickline/c/functions.hpp>
#include <tickline/device/timeline.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// The two ends are paired by their site, so this is the one that the macros have for the name.
TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline void mark_async(record_kind kind, const char* name,
                                                                      uint64_t id) noexcept {
  const uint32_t unnamed = site_id_of(word_of_c(c_site<record_kind::async_begin>, "", record_kind::async_begin));
  if (unnamed == 0 || !is_name(name)) return;
  process_state& process = *load_acquire(joined_process);
  char cut[text_limit];
  const site_texts texts{{&cut[0], copy_cut(&cut[0], text_limit, name)}, cpu_category::name, {}, {}, {}};
  const uint32_t site_id = site_with(process, texts, entry_of(*process.sites, unnamed).clock);
  if (site_id == 0) return count_dropped(process, drop_cause::table_full);
  mark_packed(meta_of(site_id, kind), clock_traits<c_clock>::source().now, number_of(id), {});
}

TICKLINE_DETAIL_COLD inline int status_of(const result& outcome) noexcept {
  if (!outcome) write_message(outcome.message());
  return outcome ? 0 : -1;
}

TICKLINE_DETAIL_INLINE device_timeline* timeline_of(tickline_device_track* track) noexcept {
  return reinterpret_cast<device_timeline*>(track);
}

TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_NOINLINE inline void add_in_full(
    device_timeline& timeline, const tickline_device_call* call, const char* name, uint64_t begin_ticks,
    uint64_t end_ticks, const tickline_argument* arguments, size_t count) noexcept {
  const device_call cause =
      call != nullptr ? device_call{call->host_ns, call->detail_flow, call->detail_invocation} : device_call{};
  argument_list list;
  if (is_name(name) && add_checked(list, arguments, count))
    timeline.add(&cause, name, begin_ticks, end_ticks, list.packed());
}

TICKLINE_DETAIL_FOR_EXPORT void tickline_async_begin(const char* name, uint64_t id) noexcept {
  mark_async(record_kind::async_begin, name, id);
}

TICKLINE_DETAIL_FOR_EXPORT void tickline_async_end(const char* name, uint64_t id) noexcept {
  mark_async(record_kind::async_end, name, id);
}

TICKLINE_DETAIL_FOR_EXPORT void tickline_add_span(const char* name, uint64_t begin_ns, uint64_t end_ns,
                                                  const tickline_argument* arguments, size_t count) noexcept {
  argument_list list;
  if (load_relaxed(added_span_site.word) == site::off || !is_name(name)) return;
  list.add_name(name);
  if (add_checked(list, arguments, count)) add_packed_span(begin_ns, end_ns, list.packed());
}

TICKLINE_DETAIL_FOR_EXPORT int tickline_configure(const char* option, const char* value) noexcept {
  const caller_protection protection;
  if (option == nullptr || value == nullptr) return status_of(refusal("tickline_configure was given a null pointer"));
  const paged<options> given;  // They hold paths, and the stack may be small.
  if (!given) return status_of(refusal("no memory to set an option"));
  if (status_of(assign_option(*given, option, value)) != 0) return -1;
  return apply_options(*given) ? 0 : -1;
}

TICKLINE_DETAIL_FOR_EXPORT int tickline_dump(const char* path) noexcept {
  return status_of(path != nullptr ? dump_to(path) : refusal("tickline_dump was given a null path"));
}

TICKLINE_DETAIL_FOR_EXPORT void tickline_clear() noexcept { clear_trace(); }

TICKLINE_DETAIL_FOR_EXPORT uint64_t tickline_now_ns() noexcept { return monotonic_ns(); }

TICKLINE_DETAIL_FOR_EXPORT tickline_device_track* tickline_device_track_create(const char* name,
                                                                               double ticks_per_second,
                                                                               const char* category) noexcept {
  const caller_protection protection;
  if (!is_name(name)) return nullptr;
  paged<device_timeline> timeline(name, ticks_per_second, category != nullptr ? category : "gpu");
  if (!timeline) write_message("no memory for a device track; its spans are not recorded");
  return reinterpret_cast<tickline_device_track*>(timeline.release());
}

TICKLINE_DETAIL_FOR_EXPORT void tickline_device_track_destroy(tickline_device_track* track) noexcept {
  if (track == nullptr) return;
  const caller_protection protection;
  timeline_of(track)->~device_timeline();
  unmap_pages(track, sizeof(device_timeline));
}

TICKLINE_DETAIL_FOR_EXPORT void tickline_device_track_call(tickline_device_track* track,
                                                           tickline_device_call* call) noexcept {
  if (call == nullptr) return;
  const device_call made = track != nullptr ? timeline_of(track)->call() : device_call{};
  *call = {made.host_ns, made.detail_flow, made.detail_invocation};
}

TICKLINE_DETAIL_FOR_EXPORT void tickline_device_track_align(tickline_device_track* track, uint64_t ticks,
                                                            uint64_t earliest_ns, uint64_t latest_ns) noexcept {
  if (track != nullptr) timeline_of(track)->align(ticks, earliest_ns, latest_ns);
}

TICKLINE_DETAIL_FOR_EXPORT void tickline_device_track_add(tickline_device_track* track,
                                                          const tickline_device_call* call, const char* name,
                                                          uint64_t begin_ticks, uint64_t end_ticks,
                                                          const tickline_argument* arguments, size_t count) noexcept {
  if (track == nullptr || !timeline_of(track)->is_recording()) return;
  if (call != nullptr || count != 0 || name == nullptr)
    return add_in_full(*timeline_of(track), call, name, begin_ticks, end_ticks, arguments, count);
  timeline_of(track)->add(nullptr, name, begin_ticks, end_ticks, {});
}

TICKLINE_DETAIL_FOR_EXPORT void tickline_device_track_flush(tickline_device_track* track) noexcept {
  if (track != nullptr) timeline_of(track)->flush();
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail

// Makes this file compile the runtime for the files that hold only the macros. Every function stays inline, so any
// number of files in one program may do that, and the linker keeps one copy.
#pragma once

#include <tickline/host/runtime.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

template <auto... Functions>
struct function_list {
  using any_function = void (*)();
  TICKLINE_DETAIL_LOCAL static inline const any_function addresses[] = {reinterpret_cast<any_function>(Functions)...};
};

TICKLINE_DETAIL_USED static constexpr const auto* runtime_functions =
    function_list<&attach_lane, &resolve_site, &signature_of, &wait_for_chunk, &record_wait_slowly, &provide_loop_table,
                  &share_clock, &share_function, &async_site, &note_overlap, &has_overlapped, &new_invocation,
                  &change_pool, &end_handle_slowly, &add_packed_span, &begin_packed, &end_in_new_chunk,
                  &end_plain_in_new_chunk, &end_slowly, &split_slowly, &reserve_readings, &next_slowly, &mark_packed,
                  &begin_pass_slowly, &end_pass_slowly, &take_invocation, &find_thread_invocation, &record_heap_change,
                  &apply_options, &dump_to, &summarize_to, &switch_recording, &name_thread, &clear_trace, &finish_trace,
                  &kernel_rejects_counter, &started_process, &start_ring_file, &release_ended_threads,
                  &prepare_pages>::addresses;

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail

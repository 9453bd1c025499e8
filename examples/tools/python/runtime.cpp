// Tickline's runtime, and the functions of runtime.hpp, which use its internals.
#include <tickline/runtime.cpp>  // NOLINT(bugprone-suspicious-include)

#include "runtime.hpp"

namespace tickline::python {

using namespace detail;

std::uint64_t begin_async_scope(const char* name, const tickline_argument* arguments, std::size_t count) noexcept {
  const uint32_t word = word_of_c(c_site<record_kind::span>, "", record_kind::span);
  lane* const owner = lane_for(word);
  if (owner == nullptr) return 0;
  argument_list list;
  list.add_name(name);
  return add_checked(list, arguments, count)
             ? begin_async(*owner, site_id_of(word), clock_traits<c_clock>::source().now, list.packed())
             : 0;
}

void end_async_scope(std::uint64_t handle) noexcept {
  if (handle != 0) end_handle_slowly(static_cast<scope_handle>(handle), c_clock::now());
}

void finish_process() noexcept {
  process_state* const process = load_acquire(joined_process);
  if (process == nullptr || process->image->process_id != process_id()) return;
  note_exit_in_ring_file(*process);
  finish_trace();
}

}  // namespace tickline::python

// Moves the image into a file, where it outlasts any death of the process.
#pragma once

#include <tickline/host/image_copy.hpp>
#include <tickline/host/live_reader.hpp>
#include <tickline/host/paths.hpp>
#include <tickline/host/waiting.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

constexpr size_t ring_file_early_end = ring_file_names_end + 16 * host_lane_bytes;
constexpr size_t ring_file_growth_bytes = size_t{sizeof(void*) == 8 ? 256U : 32U} << 20U;

/// With the process's lock. Returns 0 or an error number.
inline int create_ring_file(process_state& process) noexcept {
  ring_file_state& state = process.ring_file;
  const text pattern = process.settings.ring_file.value;
  path_text& path = state.file.path;
  path_text& other = process.scratch;
  state.follower_path.assign();
  expand_path(pattern, false, "", other);
  if (is_folder(other)) {
    state.follower_path.assign(other, "/", follower_file_name);
    const text folder = text(state.follower_path).first(other.size() + 1);
    other.assign();
    // A process keeps its id through an exec, and ids are used again.
    int error = EBUSY;
    for (uint32_t serial = 1; error == EBUSY && serial <= 1000; ++serial) {
      path.assign(folder, process_id(), "-", serial, ".ring");
      error = state.file.create(other);
    }
    return error;
  }
  if (app_name().size != 0) {
    // Nobody tidies an app's folder, so a process takes the first free name and not one with its id.
    int error = EBUSY;
    for (uint32_t rank = 1; error == EBUSY && rank <= 1000; ++rank) {
      expand_path(pattern, false, rank == 1 ? fixed_text<15>() : fixed_text<15>().append("-", rank), path);
      error = state.file.create(other.assign(path, ".previous"));
    }
    return error;
  }
  expand_configured_path(process, pattern, "", path);
  const int error = state.file.create(other.assign(path, ".previous"));
  if (error != EBUSY) return error;
  other.assign(path);
  expand_path(pattern, false, fixed_text<15>().append("-", process_id()), path);
  warn("another process is using ", shortened(other), ", so this one records into ", shortened(path));
  return state.file.create(other.assign(path, ".previous"));
}

/// The parts before the lanes, for an image with these sites.
inline bool prepare_names(ring_file_header& file, const site_table& sites) noexcept {
  return prepare_file_pages(&file, ring_file_header::image_offset + sizeof(image_header)) &&
         prepare_sites(*at_offset<site_table>(&image_in(file), sizeof(image_header)), sites, true);
}

inline void note_follower(ring_file_header& file, const path_text& follower_path) noexcept {
  file.is_followed = is_locked(follower_path) ? 1 : 0;
  file.pid_namespace = file.is_followed != 0 ? own_pid_namespace() : 0;
}

/// With the process's lock, before any lane exists. What still looks at the old names finds them unchanged.
TICKLINE_DETAIL_LOCAL inline int map_first_ring_file(process_state& process) noexcept {
  const auto chunk_count = static_cast<uint32_t>(process.settings.buffer_mb.value) * chunks_in_megabyte;
  const size_t size = ring_file_early_end + size_t{chunk_count} * chunk_bytes;
  const mapped_file& file = process.ring_file.file;
  if (const int error = file.extend(size)) return error;
  size_t limit = size + ring_file_growth_bytes;
  auto* header = static_cast<ring_file_header*>(file.map(nullptr, limit));
  if (header == nullptr)
    header = static_cast<ring_file_header*>(file.map(nullptr, limit -= ring_file_growth_bytes / 8 * 7));
  if (header == nullptr) return errno;
  if (!prepare_names(*header, *process.sites)) {
    unmap_pages(header, limit);
    return ENOSPC;
  }
  header->version = ring_file_header::present_version;
  header->pointer_bytes = sizeof(void*);
  header->size = size;
  header->size_limit = limit;
  header->next_early_offset = ring_file_names_end;
  header->early_end = ring_file_early_end;
  note_follower(*header, process.ring_file.follower_path);
  image_header& image = image_in(*header);
  copy_names(*process.image, image, ring_file_text_bytes);
  image.chunks.extents[0] = {ring_file_early_end - ring_file_header::image_offset, chunk_count, 0};
  image.chunks.chunk_count = chunk_count;
  store_release(process.ring_file.header, header);
  use_image_in_file(process);

  renew_pairs(process, native_clock_index);
  const clock_pairs& pairs = image.clocks[native_clock_index];
  const paged<cost_meter> meter;
  if (!meter) return 0;
  const scope_cost cost = pairs.first.ns != 0
                              ? meter->measure(nullptr, tick_scale::through(pairs.first, pairs.latest), true)
                              : meter->measure(&monotonic_ns, {}, true);
  static_assert(sizeof cost == sizeof header->scope_cost_ps);
  copy_bytes(header->scope_cost_ps, &cost, sizeof cost);
  return 0;
}

/// With the process's lock. The addresses stay, since open scopes and other modules hold them.
TICKLINE_DETAIL_LOCAL inline int map_childs_ring_file(process_state& process) noexcept {
  const ring_file_state& state = process.ring_file;
  const auto limit = static_cast<size_t>(state.header->size_limit);
  const auto size = static_cast<size_t>(state.header->size);
  if (const int error = state.file.extend(size)) return error;
  auto* const filled = static_cast<ring_file_header*>(state.file.map(nullptr, size));
  if (filled == nullptr) return errno;
  const size_t ring_end = ring_file_early_end + size_t{process.image->chunks.extents[0].chunk_count} * chunk_bytes;
  int error = ENOSPC;
  if (prepare_names(*filled, *process.sites) &&
      prepare_file_pages(at_offset<char>(filled, ring_file_names_end),
                         state.header->next_early_offset - ring_file_names_end) &&
      prepare_file_pages(at_offset<char>(filled, static_cast<intptr_t>(ring_end)), size - ring_end)) {
    note_follower(*state.header, state.follower_path);
    renew_pairs(process, native_clock_index);
    copy_image(*state.header, *filled, process.image->newest_lane, state.forking_lane, nullptr);
    error = state.file.map(state.header, limit) != nullptr ? 0 : errno;
  }
  unmap_pages(filled, size);
  return error;
}

/// Leaves in the file what a trace that is written at exit would have.
TICKLINE_DETAIL_LOCAL inline void note_exit_in_ring_file(process_state& process) noexcept {
  ring_file_header* const header = load_acquire(process.ring_file.header);
  if (header == nullptr) return;
  call_flush_hooks(process);
  for (lane_entry* entry = newest_lane(process); entry != nullptr; entry = older_lane(process, *entry))
    refresh_thread_name(process, *entry, word_lock::no_limit);
  const word_lock lock(process.lock);
  renew_pairs(process, native_clock_index);
  store_relaxed(header->has_exited, 1);
}

/// With the process's lock. Whether the options may still choose a ring file.
inline bool may_choose_ring_file(const process_state& process) noexcept {
  return newest_lane(process) == nullptr && process.image->chunks.chunk_count == 0 && !process.stream_started;
}

/// With the process's lock. Under `tickline run`, the trace then says that this process is missing. An empty folder
/// takes no descriptor, and no room on most disks.
inline void tell_follower(process_state& process, int error) noexcept {
  ring_file_state& state = process.ring_file;
  if (state.has_told_follower || !read_variable("TICKLINE_RING_FILE", process.scratch) ||
      !ends_with(process.scratch, "/")) {
    return;
  }
  const paged<path_text> path;
  if (!path) return;
  expand_path(process.scratch, false, "", *path);
  state.has_told_follower = is_locked(process.scratch.assign(*path, follower_file_name));
  if (state.has_told_follower) make_folder(path->append(process_id(), "-", error, unfollowed_extension));
}

/// With the process's lock. Opens the file that the options ask for, or says why the ring is an ordinary one.
TICKLINE_DETAIL_LOCAL inline void start_ring_file(process_state& process) noexcept {
  ring_file_state& state = process.ring_file;
  path_text& pattern = process.settings.ring_file.value;
  if (!state.is_owed && !may_choose_ring_file(process)) return;
  if (pattern.size() == 0) return tell_follower(process, 0);
  int error = create_ring_file(process);
  if (error == 0) {
    error = state.is_owed ? map_childs_ring_file(process) : map_first_ring_file(process);
    if (error != 0) state.file.remove();
    state.file.close();
  }
  store_relaxed(state.is_owed, false);
  if (error != 0 || state.header->is_followed == 0) tell_follower(process, error);
  if (error == 0) {
    state.file.keep_lock();
    store_release(state.header->magic, ring_file_header::whole_magic);
    if (app_name().size == 0 || process.settings.quiet.value) return;
    warn("recording into ", shortened(state.file.path), ", which `tickline convert` makes a trace of");
    return tell_how_to_fetch(state.file.path);
  }
  store_relaxed(state.header, nullptr);
  pattern.assign();
  warn("cannot use ", shortened(state.file.path), " as a ring file: ", describe_error(error),
       process.settings.output.value.size() != 0 ? "; recording into memory, which a kill loses"
                                                 : "; with no output either, this process's events will not be saved");
}

TICKLINE_DETAIL_END_COLD_CODE

// From an output's pattern to its path, and from a failure to its message.
#pragma once

#include <tickline/host/process.hpp>
#include <tickline/host/settings.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

/// Nothing here compresses, and plain text under such a name would mislead whatever opens it.
inline text without_compression_suffix(text path, bool warns = true) noexcept {
  for (text suffixes = ".gz,.bz2,.xz,.zst,.zip"; suffixes.size != 0;) {
    const text suffix = take_item(suffixes);
    if (!ends_with(path, suffix)) continue;
    if (warns)
      warn("cannot compress ", path.first(600), "; it is written as plain text, without ", suffix, " in its name");
    return path.first(path.size - suffix.size);
  }
  return path;
}

inline bool is_device_path(text path) noexcept {
  return (path.first(5) == "/dev/" && path.first(9) != "/dev/shm/") || path.first(14) == "/proc/self/fd/";
}

/// Fills in %p. With `own_file`, a path without it gets the process id before its extension, and `mark` goes there too.
inline void expand_path(text pattern, bool own_file, text mark, path_text& path) noexcept {
  pattern = without_compression_suffix(pattern);
  size_t stem_size = pattern.size;
  for (size_t index = 1; index < pattern.size; ++index) {
    if (pattern.data[index] == '/' || pattern.data[index] == '\\') stem_size = pattern.size;
    if (pattern.data[index] == '.') stem_size = index;
  }
  const bool device = is_device_path(pattern);
  path.assign();
  for (size_t index = 0; index <= pattern.size; ++index) {
    if (index == stem_size && !device) {
      if (own_file) path.append("-", process_id());
      path.append(mark);
    }
    const text code = pattern.after(index).first(2);
    if (code == "%p") {
      path.append(process_id());
      own_file = false;
    } else {
      path.append(code.first(1));
    }
    if (code == "%p" || code == "%%") ++index;
  }
}

/// With the process's lock. An empty pattern gives an empty path. Only one process writes to a file's plain name.
inline void expand_configured_path(const process_state& process, text pattern, text suffix, path_text& path) noexcept {
  fixed_text<31> mark;
  if (process.stands_apart) mark.append("-", reinterpret_cast<uintptr_t>(&process) / chunk_bytes);
  const bool is_taken =
      process.forked || process.output_claim.excludes(pattern) || process.summary_claim.excludes(pattern);
  expand_path(without_compression_suffix(pattern, false), false, "", path);
  expand_path(pattern, is_taken && !is_pipe_or_device(path), mark.append(suffix), path);
  if (pattern.size == 0) path.assign();
}

/// With the process's lock. `variable` is null, or the one through which the claim passes to descendants.
inline void claim_path(process_state& process, path_claim& claim, text pattern, const char* variable) noexcept {
  if (process.forked || process.stands_apart || claim.pattern_hash == hash_of(pattern)) return;
  claim.release();
  claim.pattern_hash = hash_of(pattern);
  bool is_unique = pattern.size == 0 || pattern == "stderr" || is_device_path(pattern);
  for (text rest = pattern; rest.size != 0; rest = rest.after(rest.find('%') + 2))
    is_unique = is_unique || rest.after(rest.find('%')).first(2) == "%p";
  if (is_unique) return;
  expand_path(without_compression_suffix(pattern, false), false, "", process.scratch);
  claim.take(process.scratch, variable);
}

/// With the process's lock. The failure itself comes only when the run is over. The program may yet make the folder.
inline void warn_of_missing_folder(process_state& process, text pattern) noexcept {
  if (process.warned_of_folder || process.settings.quiet.value || folder_of(pattern).size == 0) return;
  expand_path(folder_of(pattern), false, "", process.scratch);
  process.warned_of_folder = is_missing(process.scratch);
  if (process.warned_of_folder)
    warn("the folder ", shortened(process.scratch), " does not exist; create it before the exit, or its file is lost");
}

/// A signal handler may not ask for an error's text.
inline result describe_failure(text path, int error, bool in_handler = false) noexcept {
  if (error == 0) return {};
  message_text message;
  message.append("cannot write ", shortened(path), ": ");
  return result(in_handler ? message.append("error ", error) : message.append(describe_error(error)));
}

/// Tells apart the files that one process writes at once.
TICKLINE_DETAIL_LOCAL inline uint32_t next_file_serial() noexcept {
  process_state* const process = load_acquire(joined_process);
  return process != nullptr ? add_relaxed(process->file_count, 1) : low_half(monotonic_ns());
}

/// A failure leaves an earlier file at the path whole.
TICKLINE_DETAIL_LOCAL inline result write_whole_file(text path, text contents) noexcept {
  const paged<output_file> file;
  if (!file) return describe_failure(path, ENOMEM);
  file->open(path_text().assign(without_compression_suffix(path)), file_mode::replace, next_file_serial());
  file->write(contents);
  file->commit();
  return describe_failure(path, file->error());
}

TICKLINE_DETAIL_END_COLD_CODE

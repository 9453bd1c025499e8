// The readers of saved traces, and the way from what they have read to a consumer.
#pragma once

#include "byte_source.hpp"
#include "input.hpp"
#include "saved_process.hpp"

namespace tickline::command {

/// Past a limit, both note that as the file's damage, and keep what they had read until then.
void read_chrome_json(byte_source& source, saved_file& file, unsigned threads);
void read_perfetto(byte_source& source, saved_file& file, unsigned threads);
/// Whether these can be the first bytes of a Perfetto trace.
bool is_perfetto_head(text head) noexcept;

/// A capture or an lwp.json.
void read_dsp_file(byte_source& source, const input_options& options, saved_file& file);

/// Once, after the file has been read.
void prepare(saved_file& file);
/// Tickline's JSON nests by its times. Only a sink that keeps events apart needs their steps too.
void place_by_steps(saved_process& process);

/// Gives each process in turn, with its times on the clock of its `facts.start`. `file_number` tells the file's arrows
/// from those of other inputs.
void replay(saved_file& file, uint32_t file_number, trace_consumer& consumer);

}  // namespace tickline::command

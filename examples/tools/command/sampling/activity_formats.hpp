// An activity in JSON and in Perfetto's protobuf. Each holds the blocks, which Tickline reads back, and the same data
// as the kernel's own trace events, which viewers show.
#pragma once

#include "activity.hpp"

namespace tickline::command {

using byte_callback = std::function<void(std::string_view bytes)>;

/// Members of the file's object, each after a comma. A viewer's time 0 is `origin_ns`.
void write_activity_json(const activity_list& all, uint64_t origin_ns, const byte_callback& write);
/// Whole packets.
void write_activity_protobuf(const activity_list& all, const byte_callback& write);

constexpr std::string_view activity_json_key = "ticklineActivity";
constexpr uint32_t activity_sequence_id = 0x7AC71F17;

/// Both add to `target`, which they make if it is null, and return false if what they read is corrupt.
/// An element of the JSON member.
bool read_activity_text(std::string_view element, std::shared_ptr<activity>& target);
/// Any packet of the sequence.
bool read_activity_packet(std::string_view packet, std::shared_ptr<activity>& target);

}  // namespace tickline::command

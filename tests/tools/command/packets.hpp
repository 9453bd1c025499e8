// Perfetto traces as other tools write them. The numbers of the fields are those of Perfetto's protos.
#pragma once

#include <cstdint>
#include <string>

inline std::string varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 128; value >>= 7U) bytes += static_cast<char>(value | 128U);
  return bytes + static_cast<char>(value);
}

inline std::string field(std::uint64_t id, std::uint64_t value) { return varint(8 * id) + varint(value); }
inline std::string field(std::uint64_t id, const std::string& bytes) {
  return varint(8 * id + 2) + varint(bytes.size()) + bytes;
}
inline std::string fixed_field(std::uint64_t id, char low_byte) {
  return varint(8 * id + 1) + low_byte + std::string(7, '\0');
}

inline std::string event_packet(std::uint64_t sequence, std::uint64_t time, const std::string& event,
                                const std::string& more = "") {
  return field(1, field(8, time) + field(10, sequence) + field(11, event) + more);
}

/// Two threads, each with a sequence on a clock of its own that counts microseconds since the last packet.
inline std::string sdk_trace() {
  const auto start_thread = [](std::uint64_t id, const char* name) {
    const std::string clocks = field(1, field(1, 3) + field(2, 1'000'000)) +
                               field(1, field(1, 64) + field(2, 1000) + field(3, 1) + field(4, 1000));
    return field(1, field(10, id) + field(13, 1) + field(59, field(58, 64) + field(11, field(11, id))) +
                        field(6, clocks)) +
           field(1, field(10, id) + field(60, field(1, id) + field(4, field(1, 9) + field(2, id) + field(5, name))));
  };
  const std::string interned = field(1, field(1, 1) + field(2, "net")) + field(2, field(1, 900) + field(2, "send")) +
                               field(3, field(1, 1) + field(2, "peer")) + field(29, field(1, 1) + field(2, "left"));
  const std::string arguments = field(4, field(1, 1) + field(17, 1)) + field(4, field(10, "size") + field(3, 7)) +
                                field(4, field(10, "shape") + field(11, field(10, "rows") + field(12, field(4, 2))));
  return field(1, field(6, field(1, field(1, 6) + field(2, 5'000'000)) + field(1, field(1, 3) + field(2, 1'000'000)))) +
         field(1, field(60, field(1, 9) + field(3, field(1, 9) + field(6, "server")))) +
         field(1, field(60, field(1, 30) + field(5, 9) + field(2, "bytes") + field(8, field(4, 10) + field(5, 1)))) +
         start_thread(11, "sender") + start_thread(12, "receiver") +
         event_packet(12, 30, field(9, 1) + field(23, "receive") + fixed_field(48, 5)) +
         event_packet(12, 5, field(9, 2)) +
         event_packet(11, 10, field(9, 1) + field(3, 1) + field(10, 900) + arguments + fixed_field(47, 5),
                      field(12, interned)) +
         event_packet(11, 1, field(9, 4) + field(11, 30) + field(30, 2)) +
         event_packet(11, 1, field(9, 4) + field(11, 30) + field(30, 3)) +
         event_packet(11, 5'013'000, field(9, 3) + field(23, "on the boot clock"), field(58, 6)) +
         event_packet(11, 8, field(9, 2) + field(4, field(10, "sent") + field(2, 1))) + field(1, field(1, "ftrace"));
}

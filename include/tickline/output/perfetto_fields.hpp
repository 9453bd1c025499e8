// The numbers of the fields that output/perfetto.hpp writes, from Perfetto's protos/perfetto/trace/.
#pragma once

#include <tickline/core/config.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

struct packet_field {
  enum : uint32_t {
    packet = 1,
    clock_snapshot = 6,
    timestamp = 8,
    sequence_id = 10,
    track_event = 11,
    interned_data = 12,
    sequence_flags = 13,
    trace_stats = 35,
    timestamp_clock_id = 58,
    defaults = 59,
    track_descriptor = 60,
    first_on_sequence = 87,
    detail = 2047  // Tickline's own. Perfetto keeps the numbers up to 1999 for itself and its extensions.
  };
};

struct detail_field {
  enum : uint32_t { numbers = 1, string = 2 };  // The numbers are packed, and start with the tag.
};

struct clock_field {
  enum : uint32_t { clock = 1, id = 1, timestamp = 2, is_incremental = 3 };
};

struct stats_field {
  enum : uint32_t { buffer_stats = 1, packet_loss = 19 };
};

struct track_field {
  enum : uint32_t {
    uuid = 1,
    name = 2,
    process = 3,
    thread = 4,
    parent_uuid = 5,
    counter = 8,
    apart_from_system = 9,
    sibling_merge_behavior = 15,
    pid = 1,
    tid = 2,
    thread_name = 5,
    process_name = 6
  };
};

struct event_field {
  enum : uint32_t {
    category_iid = 3,
    annotation = 4,
    legacy = 6,
    type = 9,
    name_iid = 10,
    track_uuid = 11,
    category = 22,
    name = 23,
    source_location = 33,
    double_counter_value = 44
  };
};

struct event_type {
  enum : uint32_t { none, begin, end, instant, counter };
};

struct legacy_field {
  enum : uint32_t { phase = 2, unscoped_id = 6, bind_to_enclosing = 12 };
};

struct source_field {
  enum : uint32_t { file = 2, function = 3, line = 4 };
};

struct annotation_field {
  enum : uint32_t {
    name_iid = 1,
    boolean = 2,
    unsigned_integer = 3,
    signed_integer = 4,
    real = 5,
    string = 6,
    name = 10,
    element = 12
  };
};

struct interned_field {
  enum : uint32_t { categories = 1, names = 2, annotation_names = 3, iid = 1, value = 2 };
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail

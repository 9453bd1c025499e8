// What a trace says about itself, in otherData.
#pragma once

#include <tickline/host/messages.hpp>
#include <tickline/image/trace_image.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

/// With the process's lock. Adds the note, or replaces the one that has its key.
inline void set_note(image_header& image, text key, text value) noexcept {
  char kept_key[sizeof(trace_note::key)];
  set_text(kept_key, key);
  uint32_t index = 0;
  while (index < image.note_count && text_in(image.notes[index].key) != text_in(kept_key)) ++index;
  if (index == note_limit) return warn("no room for the note ", key, ": ", value);
  set_text(image.notes[index].key, key);
  set_text(image.notes[index].value, value);
  image.note_count = larger(image.note_count, index + 1);
}

TICKLINE_DETAIL_END_COLD_CODE

// Finds a library in the APK that Android's linker has mapped it from. An APK is a ZIP file, and may be damaged.
#pragma once

#include <tickline/image/byte_view.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::android {

/// The linker names such a library "base.apk!/lib/arm64-v8a/libx.so". Returns what follows "!/"; empty for any other.
inline text apk_entry_of(text library) noexcept {
  while (library.size != 0 && library.first(2) != "!/") library = library.after(1);
  return library.after(2);
}

/// Little-endian; what lies beyond the end counts as zeros.
inline uint64_t zip_field(byte_view zip, uint64_t offset, uint32_t bytes) noexcept {
  uint64_t value = 0;
  const text field = zip.part(offset, bytes);
  for (size_t index = field.size; index-- != 0;) value = value << 8U | static_cast<uint8_t>(field.data[index]);
  return value;
}

/// Empty unless the entry is there, whole and not compressed. The offsets are those of PKWARE's APPNOTE, section 4.3.
inline byte_view find_stored_entry(byte_view zip, text name) noexcept {
  constexpr uint64_t end_record_bytes = 22;
  if (zip.size < end_record_bytes) return {};
  // Only a comment follows the end record.
  uint64_t comment_bytes = 0;
  uint64_t end = zip.size - end_record_bytes;
  for (; zip.part(end, 4) != "PK\5\6" || zip_field(zip, end + 20, 2) != comment_bytes; --end) {
    if (end == 0 || ++comment_bytes > UINT16_MAX) return {};
  }
  for (uint64_t record = zip_field(zip, end + 16, 4); zip.part(record, 4) == "PK\1\2";) {
    const uint64_t name_bytes = zip_field(zip, record + 28, 2);
    if (zip.part(record + 46, name_bytes) == name) {
      const uint64_t size = zip_field(zip, record + 24, 4);
      const uint64_t header = zip_field(zip, record + 42, 4);
      // The local header has lengths of its own: zipalign pads there.
      const uint64_t start = header + 30 + zip_field(zip, header + 26, 2) + zip_field(zip, header + 28, 2);
      const bool stored = zip_field(zip, record + 10, 2) == 0 && zip.part(header, 4) == "PK\3\4";
      if (!stored || !zip.holds(start, size)) return {};
      return {zip.data + start, static_cast<size_t>(size)};
    }
    record += 46 + name_bytes + zip_field(zip, record + 30, 2) + zip_field(zip, record + 32, 2);
  }
  return {};
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::android

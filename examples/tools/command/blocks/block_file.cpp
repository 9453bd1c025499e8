#include "block_file.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

#include <stdexcept>
#include <system_error>

namespace tickline::command {
namespace {

constexpr uint8_t zstd_compression = 1;
constexpr uint32_t body_byte_limit = 1U << 30U;
constexpr size_t magic_bytes = 8;

/// A header and `body_bytes` after it.
block_header& make_room(std::vector<uint64_t>& memory, size_t body_bytes) {
  memory.resize(larger(memory.size(), (sizeof(block_header) + body_bytes) / sizeof(uint64_t) + 1));
  return *new (memory.data()) block_header{};
}

bool is_intact(const block_header& header) {
  return header.mark == block_header::whole_mark &&
         header.header_checksum == checksum_of({at_offset<char>(&header, 0), offsetof(block_header, header_checksum)});
}

}  // namespace

block_packer::block_packer() : context_(ZSTD_createCCtx()) {
  if (context_ == nullptr) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context_, ZSTD_c_compressionLevel, 1);
  // Times are noise, in which short matches are many, slow to code and no gain.
  ZSTD_CCtx_setParameter(context_, ZSTD_c_minMatch, 7);
}

block_packer::~block_packer() { ZSTD_freeCCtx(context_); }

text block_packer::pack(block_header& plain, bool compresses) {
  constexpr uint32_t least_worthwhile_bytes = 256;
  if (!compresses || plain.plain_bytes < least_worthwhile_bytes) return seal(plain);
  block_header& packed = make_room(packed_, plain.plain_bytes);
  const size_t size = ZSTD_compress2(context_, &packed + 1, plain.plain_bytes, &plain + 1, plain.plain_bytes);
  if (ZSTD_isError(size) != 0) return seal(plain);
  packed = plain;
  packed.compression = zstd_compression;
  packed.stored_bytes = static_cast<uint32_t>(size);
  return seal(packed);
}

text block_packer::pack(block_kind kind, std::string_view body) {
  block_header& header = make_room(plain_, body.size());
  header.kind = kind;
  header.stored_bytes = header.plain_bytes = static_cast<uint32_t>(body.size());
  body.copy(at_offset<char>(&header, sizeof header), body.size());
  return pack(header);
}

text block_packer::pack(const entry_writer& entries, block_kind kind, uint16_t flags, uint64_t process_key) {
  if (!entries.complete) throw std::bad_alloc();
  return pack(entries.block(kind, flags, process_key));
}

block_source::block_source(const std::string& path)
    : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {  // NOLINT(*-vararg)
  if (descriptor_ < 0) throw std::system_error(errno, std::generic_category());
  size_ = static_cast<uint64_t>(larger<off_t>(lseek(descriptor_, 0, SEEK_END), 0));
  uint32_t version = 0;
  if (pread(descriptor_, &version, sizeof version, magic_bytes) != sizeof version || version <= 1) return;
  // A later version changes what a header is, so one that is intact shows that the number is damaged.
  if (block_header first{}; pread(descriptor_, &first, sizeof first, block_file_opening.size) > 0 && is_intact(first))
    return;
  close(descriptor_);
  throw std::runtime_error("it is a .tickline file of version " + std::to_string(version) +
                           ", which needs a newer Tickline");
}

block_source::~block_source() { close(descriptor_); }

size_t block_source::read(uint64_t offset, void* target, size_t size) const {
  const ssize_t count = pread(descriptor_, target, size, static_cast<off_t>(offset));
  if (count < 0) throw std::system_error(errno, std::generic_category());
  return static_cast<size_t>(count);
}

block_header block_source::header_at(uint64_t offset) const {
  block_header header{};
  return read(offset, &header, sizeof header) == sizeof header && is_intact(header) ? header : block_header{};
}

/// Returns the file's size if there is none.
uint64_t block_source::find_header(uint64_t from) const {
  const std::string_view mark(at_offset<char>(&block_header::whole_mark, 0), sizeof block_header::whole_mark);
  std::string window(size_t{16} * 1024, '\0');
  for (; from < size_; from += window.size() - sizeof(block_header)) {
    const std::string_view bytes(window.data(), read(from, window.data(), window.size()));
    for (size_t at = bytes.find(mark); at < bytes.size(); at = bytes.find(mark, at + 1)) {
      block_header header{};
      if (byte_view{bytes.data(), bytes.size()}.read(at, header) && is_intact(header)) return from + at;
    }
  }
  return size_;
}

block_source::scan_result block_source::scan(const std::function<void(const block_header&, uint64_t)>& take) const {
  scan_result result;
  // Bytes may be missing from a body, so a search begins at the last one's start.
  uint64_t last_body = block_file_opening.size;
  for (uint64_t offset = last_body; offset < size_;) {
    const block_header header = header_at(offset);
    if (header.mark != 0 && header.stored_bytes <= size_ - offset - sizeof header) {
      take(header, offset);
      last_body = offset + sizeof header;
      offset = last_body + header.stored_bytes;
      continue;
    }
    // Files that have been joined read as one.
    if (char opening[block_file_opening.size];
        text(opening, read(offset, opening, sizeof opening)) == block_file_opening) {
      last_body = offset += sizeof opening;
      continue;
    }
    const bool ends_inside = header.mark != 0 || size_ - offset < sizeof header;
    last_body = offset = find_header(header.mark != 0 ? offset + 1 : last_body);
    if (ends_inside && offset == size_) {
      result.cut_short = true;
    } else {
      ++result.damaged_places;
    }
  }
  return result;
}

bool block_source::load(uint64_t offset, const block_header& header, std::string& body) const {
  if (larger(header.stored_bytes, header.plain_bytes) > body_byte_limit || header.compression > zstd_compression)
    return false;
  thread_local std::string packed;
  std::string& stored = header.compression != 0 ? packed : body;
  stored.resize(header.stored_bytes);
  if (read(offset + sizeof header, stored.data(), stored.size()) != stored.size() ||
      checksum_of(stored) != header.body_checksum) {
    return false;
  }
  if (header.compression == 0) return true;
  if (ZSTD_getFrameContentSize(stored.data(), stored.size()) != header.plain_bytes) return false;
  thread_local const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(), &ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  body.resize(header.plain_bytes);
  return ZSTD_decompressDCtx(context.get(), body.data(), body.size(), stored.data(), stored.size()) == body.size();
}

}  // namespace tickline::command

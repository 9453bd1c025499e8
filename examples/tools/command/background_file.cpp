#include "background_file.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <system_error>
#include <tickline/host/words.hpp>

#include "work_pool.hpp"

namespace tickline::command {
namespace {

constexpr size_t piece_bytes = size_t{1} << 20U;

/// Deflate streams that end on a whole byte can be joined into one.
std::string deflated(const std::string& plain, bool is_last) {
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ending(&stream, &deflateEnd);
  constexpr size_t flush_bytes = 16;
  std::string packed(deflateBound(&stream, plain.size()) + flush_bytes, '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(plain.data());
  stream.avail_in = static_cast<uInt>(plain.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  deflate(&stream, is_last ? Z_FINISH : Z_SYNC_FLUSH);
  packed.resize(stream.total_out);
  return packed;
}

}  // namespace

background_file::background_file(const std::string& path)
    : path_(path),
      gzipped_(ends_with(path, ".gz")),
      piece_limit_(gzipped_ ? smaller<size_t>(work_pool().thread_limit, 32) + 1 : 3) {
  file_.wait_for_reader_while(&patient_);
  file_.open(path_text().append(path == "-" ? "/dev/stdout" : path), file_mode::replace, 0);
  check();
}

background_file::~background_file() {
  store_relaxed(patient_, false);
  for (const piece_in_flight& piece : pieces_) piece.done.wait();
}

void background_file::write(text bytes) noexcept {
  try {
    while (bytes.size != 0 && !lacks_memory_) {
      const text part = bytes.first(piece_bytes - filling_.size());
      filling_.append(part.data, part.size);
      bytes = bytes.after(part.size);
      if (filling_.size() == piece_bytes) submit(false);
    }
  } catch (const std::bad_alloc&) {
    lacks_memory_ = true;
  }
}

void background_file::submit(bool is_last) {
  std::string spare;
  if (pieces_.size() == piece_limit_) {
    pieces_.front().done.get();
    spare = std::move(pieces_.front().bytes);
    spare.clear();
    pieces_.pop_front();
  }
  std::shared_future<void> earlier = pieces_.empty() ? std::shared_future<void>() : pieces_.back().done;
  const bool is_first = pieces_.empty();
  pieces_.push_back({std::exchange(filling_, std::move(spare)), {}});
  auto work = [this, &bytes = pieces_.back().bytes, is_first, is_last, earlier = std::move(earlier)]() mutable {
    write_piece(bytes, is_first, is_last, std::move(earlier));
  };
  try {
    // Where no thread can be started, the work is done when it is waited for. libstdc++ then takes `work` a second
    // time, so it must not be moved.
    pieces_.back().done =
        std::async(is_last ? std::launch::deferred : std::launch::async | std::launch::deferred, work);
  } catch (...) {
    pieces_.pop_back();
    throw;
  }
}

void background_file::write_piece(const std::string& bytes, bool is_first, bool is_last,
                                  std::shared_future<void> earlier) {
  const std::string packed = gzipped_ ? deflated(bytes, is_last) : std::string();
  const uLong checksum = gzipped_ ? crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) : 0;
  if (earlier.valid()) std::exchange(earlier, {}).get();
  if (!gzipped_) return file_.write(bytes);
  if (is_first) file_.write({"\x1F\x8B\x08\0\0\0\0\0\x04\x03", 10});
  file_.write(packed);
  trailer_ = {static_cast<uint32_t>(crc32_combine(trailer_.checksum, checksum, static_cast<z_off_t>(bytes.size()))),
              trailer_.plain_bytes + static_cast<uint32_t>(bytes.size())};
  if (is_last) file_.write({at_offset<char>(&trailer_, 0), sizeof trailer_});
}

void background_file::commit() {
  if (lacks_memory_) throw std::bad_alloc();
  submit(true);
  pieces_.back().done.get();
  file_.commit();
  check();
}

void background_file::check() const {
  if (file_.error() != 0) throw std::system_error(file_.error(), std::generic_category(), "cannot write " + path_);
}

}  // namespace tickline::command

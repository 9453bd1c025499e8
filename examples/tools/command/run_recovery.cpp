#include "run_recovery.hpp"

#include <filesystem>
#include <fstream>
#include <optional>
#include <set>

#include "run_saver.hpp"

namespace tickline::command {
namespace {

namespace fs = std::filesystem;

/// The file's last state may lack its records. With no other before the closing one, a reader still waits for them.
void save_ring(ring_input& ring, const block_sink& sink) {
  const image_reader& cut = ring.cut_whole();
  batch_saver batch(ring.header().follower_key != 0 ? ring.header().follower_key : new_process_key());
  const paged<record_encoder> encoder;
  if (!encoder || !batch.take(cut, ring.steady_header())) throw std::bad_alloc();
  block_packer packer;
  for (const lane_piece& piece : batch.pieces) sink(packer.pack(encoder->encode(cut.image, batch.key, piece)));
  sink(packer.pack(batch.closing_state, block_kind::state, block_header::closes, batch.key));
}

void save_rings(const std::string& folder, const std::set<uint64_t>& closed_keys, const block_sink& sink) {
  std::error_code gone;
  for (const fs::path& path : std::set<fs::path>(fs::directory_iterator(folder, gone), fs::directory_iterator())) {
    std::optional<ring_input> ring;
    try {
      if (path.extension() == ".ring" && fs::is_regular_file(path, gone)) ring.emplace(path);
    } catch (const std::runtime_error&) {
      continue;  // The file stays cut short, which says that something may be missing.
    }
    if (ring && closed_keys.count(ring->header().follower_key) == 0) save_ring(*ring, sink);
  }
}

}  // namespace

bool has_left_rings(const std::string& folder) {
  struct stat status {};
  return !folder.empty() && lstat((folder + "/" + follower_file_name).c_str(), &status) == 0 &&
         (status.st_uid == geteuid() || geteuid() == 0);
}

void save_left_rings(const std::string& folder, const block_sink& sink) {
  sink(block_file_opening);
  save_rings(folder, {}, sink);
}

void complete_run_file(const std::string& path, const std::string& folder) {
  std::error_code gone;
  if (!fs::is_regular_file(path, gone)) return;
  const block_source source(path);
  std::string named_folder;
  std::set<uint64_t> closed_keys;
  uint64_t size = 0;
  source.scan([&](const block_header& header, uint64_t offset) {
    if (header.kind == block_kind::ring_folder) source.load(offset, header, named_folder);
    if (header.kind == block_kind::state && (header.flags & block_header::closes) != 0)
      closed_keys.insert(header.process);
    size = offset + sizeof header + header.stored_bytes;
  });
  if (named_folder != folder) return;  // Another run has replaced it.
  fs::resize_file(path, size);
  std::ofstream file;
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.open(path, std::ios::app | std::ios::binary);
  save_rings(folder, closed_keys, [&](text block) { file << view_of(block); });
  file.close();
}

}  // namespace tickline::command

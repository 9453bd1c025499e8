// Finds a function's symbol in its module's ELF file. dladdr() would miss every function that is not exported.
#pragma once

#include <link.h>

#include <tickline/functions/elf_file.hpp>
#include <tickline/host/messages.hpp>
#include <tickline/memory/key_table.hpp>

#ifdef __ANDROID__
#include <tickline/functions/apk.hpp>
#endif

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

#ifdef __ANDROID__
using android::apk_entry_of;
using android::find_stored_entry;
#else
constexpr text apk_entry_of(text /*library*/) noexcept { return {}; }
constexpr byte_view find_stored_entry(byte_view /*zip*/, text /*name*/) noexcept { return {}; }
#endif

struct code_module {
  uintptr_t address = 0;  // Of the function that is sought.
  uintptr_t base = 0;
  const char* path = nullptr;      // Null if no module holds the address; empty for the executable.
  uint64_t identity = 0;           // Differs for another library, or another build of it.
  text build_note;                 // In its memory; empty if it has none.
  uint64_t build_note_offset = 0;  // In its file.
};

inline bool is_loaded(const dl_phdr_info& module, uintptr_t address) noexcept {
  for (size_t index = 0; index < module.dlpi_phnum; ++index) {
    const auto& segment = module.dlpi_phdr[index];
    if (segment.p_type == PT_LOAD && address - module.dlpi_addr - segment.p_vaddr < segment.p_memsz) return true;
  }
  return false;
}

inline uint64_t hash_into(uint64_t hash, text bytes) noexcept {
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001B3;
  return hash;
}

/// From what is in memory, since the file may have been replaced.
inline void identify(const dl_phdr_info& loaded, code_module& module) noexcept {
  module.identity = hash_into(1, module.path);
  for (size_t index = 0; index < loaded.dlpi_phnum; ++index) {
    const auto& segment = loaded.dlpi_phdr[index];
    module.identity = hash_into(module.identity, {reinterpret_cast<const char*>(&segment), sizeof segment});
    const uintptr_t start = loaded.dlpi_addr + segment.p_vaddr;
    // The build's id is among the notes that are aligned to four bytes.
    if (segment.p_type != PT_NOTE || segment.p_align != 4 || !is_loaded(loaded, start)) continue;
    module.build_note = {reinterpret_cast<const char*>(start), segment.p_filesz};  // NOLINT(performance-no-int-to-ptr)
    module.build_note_offset = segment.p_offset;
    module.identity = hash_into(module.identity, module.build_note);
  }
}

/// Takes the loader's lock.
inline code_module find_module(uintptr_t address) noexcept {
  code_module found;
  found.address = address;
  dl_iterate_phdr(
      [](dl_phdr_info* module, size_t /*size*/, void* result) {
        auto& sought = *static_cast<code_module*>(result);
        if (!is_loaded(*module, sought.address)) return 0;
        sought.base = module->dlpi_addr;
        sought.path = module->dlpi_name != nullptr ? module->dlpi_name : "";
        identify(*module, sought);
        return 1;
      },
      &found);
  return found;
}

/// How many modules have been unloaded so far; 0 where the loader doesn't say. Takes the loader's lock.
inline uint32_t count_unloads() noexcept {
  uint32_t count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* module, size_t size, void* result) {
        // dlpi_subs, which the headers of older NDKs lack. It follows four words and dlpi_adds.
        uint64_t unloads = 0;
        byte_view{reinterpret_cast<const char*>(module), size}.read(4 * sizeof(void*) + sizeof unloads, unloads);
        *static_cast<uint32_t*>(result) = low_half(unloads);
        return 1;
      },
      &count);
  return count;
}

/// One caller at a time. It never uses the heap, since the function that is sought may be part of an allocator.
class symbol_index : immovable {
 public:
  /// Null if the function has no symbol. The text lasts as long as the process, even if the module does not.
  const char* find(const code_module& module, uint32_t unload_count) noexcept {
    if (module.path == nullptr || !symbols_.usable() || !files_.usable()) return nullptr;
    const uint32_t id = files_.find_or_add(module.identity, 0);
    auto& known = files_.at<module_file>(id);
    // A build's id doesn't cover its symbols, so after an unload even the same one may have others.
    const char* const lack =
        id != 0 && known.checked_after != unload_count + 1 ? read_if_changed(module, known) : nullptr;
    // An app's libraries are stripped unless its build says otherwise, which few know.
    if (lack != nullptr && known.checked_after == 0 && (app_name().size != 0 || apk_entry_of(module.path).size != 0))
      warn(shortened(module.path), lack, "; functions without a name appear as LIBRARY+0xOFFSET");
    known.checked_after = unload_count + 1;
    return symbols_.at<symbol>(symbols_.find(module.address - module.base, module.identity)).name;
  }

 private:
  struct symbol {
    keyed key;
    const char* name;
  };

  struct module_file {
    keyed key;
    uint64_t stamp;
    uint32_t checked_after;  // So many unloads, plus one.
  };

  /// Says what is wrong with the file, or returns null.
  const char* read_if_changed(const code_module& module, module_file& known) noexcept {
    int file = open(module.path[0] != '\0' ? module.path : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
    const text entry = file < 0 ? apk_entry_of(module.path) : text();
    if (entry.size != 0) {
      apk_path_.assign(text(module.path).first(length_of(module.path) - entry.size - length_of("!/")));
      file = open(apk_path_.data(), O_RDONLY | O_CLOEXEC);
    }
    // That link is gone once main() has ended in pthread_exit.
    if (file < 0 && module.path[0] == '\0') file = open("/proc/thread-self/exe", O_RDONLY | O_CLOEXEC);
    struct stat facts {};
    if (file < 0) return " cannot be opened";
    const size_t size = fstat(file, &facts) == 0 ? static_cast<size_t>(facts.st_size) : 0;
    const uint64_t stamp =
        hash_into(facts.st_ino, {reinterpret_cast<const char*>(&facts.st_mtim), sizeof facts.st_mtim});
    void* const bytes = stamp != known.stamp ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0) : MAP_FAILED;
    close(file);
    if (bytes == MAP_FAILED) return stamp != known.stamp ? " cannot be read" : nullptr;
    known.stamp = stamp;
    const byte_view whole{static_cast<const char*>(bytes), size};
    const char* const lack = read(module, entry.size != 0 ? find_stored_entry(whole, entry) : whole);
    munmap(bytes, size);
    return lack;
  }

  const char* read(const code_module& module, byte_view contents) noexcept {
    using section = elf_file<uintptr_t>::section;
    const elf_file<uintptr_t> elf(contents);
    if (elf.machine() == 0 || contents.part(module.build_note_offset, module.build_note.size) != module.build_note)
      return " is damaged, or has changed since it was loaded";
    // The names are copied, because a new build may be written over the file.
    size_t room = 0;
    elf.each_symbol([&](text name, uintptr_t /*address*/, uintptr_t /*size*/, bool is_function) {
      room += is_function ? name.size + 1 : 0;
    });
    char* copy = static_cast<char*>(map_pages(room));
    elf.each_symbol([&](text name, uintptr_t address, uintptr_t /*size*/, bool is_function) {
      const bool fits = is_function && copy != nullptr && name.size < room;
      const uint32_t id = fits ? symbols_.find_or_add(address, module.identity) : 0;
      if (id == 0) return;
      copy_bytes(copy, name.data, name.size);
      symbols_.at<symbol>(id).name = copy;
      copy += name.size + 1;
      room -= name.size + 1;
    });
    bool stripped = true;
    elf.each_section([&](const section& next) { stripped = stripped && next.type != section::symbols; });
    return stripped ? " has been stripped of its symbols" : nullptr;
  }

  path_text apk_path_;
  key_table symbols_{sizeof(symbol), 1U << 23U};
  key_table files_{sizeof(module_file), 1U << 20U};
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail

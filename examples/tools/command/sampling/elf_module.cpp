#include "elf_module.hpp"

#include <cxxabi.h>
#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <sys/stat.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <tuple>

namespace tickline::command {
namespace {

template <class Value, auto End>
struct ender {
  void operator()(Value* value) const noexcept { End(value); }
};
template <class Value, auto End>
using handle = std::unique_ptr<Value, ender<Value, End>>;
using elf_handle = handle<Elf, elf_end>;

elf_handle open_elf(const owned_descriptor& file) {
  elf_version(EV_CURRENT);
  elf_handle elf(elf_begin(file.get(), ELF_C_READ, nullptr));
  return elf_kind(elf.get()) == ELF_K_ELF ? std::move(elf) : nullptr;
}

uint64_t modified_ns_of(const owned_descriptor& file) {
  struct stat status {};
  fstat(file.get(), &status);
  return ns_of(status.st_mtim);
}

std::string hexadecimal(uint64_t value) {
  std::array<char, 16> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value, 16).ptr};
}

std::string build_id_of(Elf* elf) {
  const void* bytes = nullptr;
  const ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
  std::string digits;
  for (ssize_t index = 0; index < size; ++index)
    digits += hexadecimal(0x100U | static_cast<const uint8_t*>(bytes)[index]).substr(1);
  return digits;
}

uint64_t crc_of(const owned_descriptor& file) {
  uint64_t crc = 0;
  uint64_t offset = 0;
  for (std::string block; !(block = file.read(size_t{1} << 18U, offset)).empty(); offset += block.size())
    crc = crc32_z(crc, reinterpret_cast<const Bytef*>(block.data()), block.size());
  return crc;
}

/// Calls `take(section, header)` for each.
template <class Take>
void each_section(Elf* elf, Take take) {
  GElf_Shdr header{};
  for (Elf_Scn* section = elf_nextscn(elf, nullptr); section != nullptr; section = elf_nextscn(elf, section)) {
    if (gelf_getshdr(section, &header) != nullptr) take(section, header);
  }
}

bool has_debug_frames(Elf* elf) {
  size_t names = 0;
  bool found = false;
  elf_getshdrstrndx(elf, &names);
  each_section(elf, [&](Elf_Scn* /*section*/, const GElf_Shdr& header) {
    const char* const name = elf_strptr(elf, names, header.sh_name);
    found = found || (name != nullptr && std::strstr(name, "debug_frame") != nullptr);
  });
  return found;
}

/// Only a template's instance has one. It ends at the last space that is in no brackets.
std::string without_return_type(const std::string& name) {
  if (name.back() != '>') return name;
  const size_t end = std::min(name.size(), name.rfind("operator"));
  size_t begin = 0;
  int depth = 0;
  for (size_t index = 0; index < end; ++index) {
    depth += std::strchr("<({[", name[index]) != nullptr ? 1 : 0;
    depth -= std::strchr(">)}]", name[index]) != nullptr ? 1 : 0;
    if (depth == 0 && name[index] == ' ') begin = index + 1;
  }
  return name.substr(begin);
}

}  // namespace

std::string demangled(std::string_view symbol) {
  std::string name(symbol.substr(0, symbol.find('@', 1)));
  if (name.rfind("_Z", 0) != 0) return name;
  const handle<char, std::free> spelled(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr));
  if (!spelled) return name;
  name = spelled.get();
  // The last parentheses hold the parameters; only qualifiers and a clone's mark can follow them.
  int depth = 0;
  for (size_t index = name.rfind(')') + 1; index-- > 1;) {
    depth += (name[index] == ')' ? 1 : 0) - (name[index] == '(' ? 1 : 0);
    if (depth == 0)
      return name.find("::", name.rfind(')')) == std::string::npos ? without_return_type(name.substr(0, index)) : name;
  }
  return name;
}

class elf_module::contents {
 public:
  contents(const std::string& path, elf_handle opened) : elf(std::move(opened)) {
    if (!elf) return;
    size_t count = 0;
    elf_getphdrnum(elf.get(), &count);
    GElf_Phdr segment{};
    for (int index = 0; index < static_cast<int>(count) && gelf_getphdr(elf.get(), index, &segment) != nullptr;
         ++index) {
      if (segment.p_type == PT_LOAD) segments_.push_back(segment);
      if (segment.p_type == PT_GNU_EH_FRAME) add_function_starts(segment);
    }
    find_debug_file(path);
    add_symbols(elf.get());
    add_symbols(debug_elf_.get());
    std::sort(symbols_.begin(), symbols_.end(), [](const symbol& left, const symbol& right) {
      return std::tie(left.address, left.preference) < std::tie(right.address, right.preference);
    });
  }

  [[nodiscard]] uint64_t address_of(uint64_t file_offset) const {
    for (const GElf_Phdr& segment : segments_) {
      if (file_offset - segment.p_offset < segment.p_filesz) return file_offset - segment.p_offset + segment.p_vaddr;
    }
    return file_offset;
  }

  /// By the unwind tables, which a stripped file keeps. The address itself if they don't have it.
  uint64_t function_start_of(uint64_t address) {
    const auto next = std::upper_bound(function_starts_.begin(), function_starts_.end(), address);
    return next != function_starts_.begin() && frame_at(address) ? next[-1] : address;
  }

  /// Null if there is none. Assembly code may leave a symbol's size out.
  const char* symbol_at(uint64_t address) {
    const auto next = std::partition_point(symbols_.begin(), symbols_.end(),
                                           [address](const symbol& each) { return each.address <= address; });
    if (next == symbols_.begin()) return nullptr;
    const symbol& found = next[-1];
    return address - found.address < found.size || function_start_of(address) == found.address ? found.name : nullptr;
  }

  handle<Dwarf_Frame, std::free> frame_at(uint64_t address) {
    if (!has_opened_tables_) open_tables();
    Dwarf_Frame* frame = nullptr;
    for (Dwarf_CFI* table : {eh_frames_.get(), dwarf_getcfi(dwarf_.get())}) {
      if (table != nullptr && dwarf_cfi_addrframe(table, address, &frame) == 0) break;
    }
    return handle<Dwarf_Frame, std::free>(frame);
  }

  elf_handle elf;

 private:
  struct symbol {
    uint64_t address;
    uint64_t size;
    const char* name;
    int preference;  // Among aliases.
  };

  void open_tables() {
    has_opened_tables_ = true;
    eh_frames_.reset(dwarf_getcfi_elf(elf.get()));
    // Opening DWARF reads all of it, so that is done only for a file that needs it, such as Go's.
    for (Elf* each : {elf.get(), debug_elf_.get()}) {
      if (!dwarf_ && each != nullptr && has_debug_frames(each))
        dwarf_.reset(dwarf_begin_elf(each, DWARF_C_READ, nullptr));
    }
  }

  /// From the search table of .eh_frame_hdr, in the one encoding that linkers write.
  void add_function_starts(const GElf_Phdr& segment) {
    constexpr std::array<uint8_t, 4> usual_head{1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                                DW_EH_PE_datarel | DW_EH_PE_sdata4};
    constexpr size_t head_size = 12;
    constexpr size_t entry_size = 8;
    const Elf_Data* const table =
        elf_getdata_rawchunk(elf.get(), static_cast<int64_t>(segment.p_offset), segment.p_filesz, ELF_T_BYTE);
    if (table == nullptr || table->d_size < head_size ||
        std::memcmp(table->d_buf, usual_head.data(), usual_head.size()) != 0)
      return;
    for (size_t offset = head_size; offset + entry_size <= table->d_size; offset += entry_size) {
      int32_t distance = 0;
      std::memcpy(&distance, static_cast<const char*>(table->d_buf) + offset, sizeof distance);
      function_starts_.push_back(segment.p_vaddr + static_cast<uint64_t>(int64_t{distance}));
    }
  }

  /// Where GDB looks: by build id, and then by the name that the file links to.
  void find_debug_file(const std::string& path) {
    const std::string debug_root = "/usr/lib/debug";
    const std::string build_id = build_id_of(elf.get());
    std::vector<std::string> places;
    if (build_id.size() > 2)
      places.push_back(debug_root + "/.build-id/" + build_id.substr(0, 2) + '/' + build_id.substr(2) + ".debug");
    GElf_Word crc = 0;
    if (const char* const link = dwelf_elf_gnu_debuglink(elf.get(), &crc)) {
      const std::string folder = path.substr(0, path.rfind('/') + 1);
      places.insert(places.end(), {folder + link, folder + ".debug/" + link, debug_root + folder + link});
    }
    for (const std::string& place : places) {
      debug_file_ = owned_descriptor::for_reading(place);
      debug_elf_ = open_elf(debug_file_);
      if (debug_elf_ && place != path &&
          (build_id.empty() ? crc_of(debug_file_) == crc : build_id_of(debug_elf_.get()) == build_id))
        return;
      debug_elf_.reset();
    }
  }

  void add_symbols(Elf* source) {
    each_section(source, [&](Elf_Scn* section, const GElf_Shdr& header) {
      if (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM) return;
      Elf_Data* const table = elf_getdata(section, nullptr);
      GElf_Sym next{};
      for (int index = 0; gelf_getsym(table, index, &next) != nullptr; ++index) {
        const int type = GELF_ST_TYPE(next.st_info);
        if (next.st_shndx == SHN_UNDEF || (type != STT_FUNC && type != STT_GNU_IFUNC)) continue;
        const char* const name = elf_strptr(source, header.sh_link, next.st_name);
        if (name == nullptr || name[0] == '\0') continue;
        const int preference = (next.st_size != 0 ? 64 : 0) + (GELF_ST_BIND(next.st_info) != STB_LOCAL ? 16 : 0) -
                               static_cast<int>(std::strspn(name, "_"));
        symbols_.push_back({next.st_value, next.st_size, name, preference});
      }
    });
  }

  owned_descriptor debug_file_;
  elf_handle debug_elf_;
  handle<Dwarf_CFI, dwarf_cfi_end> eh_frames_;
  handle<Dwarf, dwarf_end> dwarf_;
  bool has_opened_tables_ = false;
  std::vector<GElf_Phdr> segments_;
  std::vector<uint64_t> function_starts_;
  std::vector<symbol> symbols_;
};

elf_module::elf_module(std::string path, owned_descriptor file)
    : path_(std::move(path)),
      name_(path_.substr(path_.rfind('/') + 1)),
      file_(std::move(file)),
      modified_ns_(modified_ns_of(file_)) {}

elf_module::~elf_module() = default;

elf_module::contents& elf_module::loaded() {
  // A file that has been written over would give the names of another program.
  if (!contents_)
    contents_ = std::make_unique<contents>(path_, modified_ns_of(file_) == modified_ns_ ? open_elf(file_) : nullptr);
  return *contents_;
}

bool elf_module::is_readable() { return loaded().elf != nullptr; }

std::string elf_module::function_at(uint64_t file_offset) {
  const uint64_t address = loaded().address_of(file_offset);
  const char* const symbol = contents_->symbol_at(address);
  return symbol != nullptr ? demangled(symbol) : name_ + "+0x" + hexadecimal(contents_->function_start_of(address));
}

unwind_rule elf_module::rule_at(uint64_t file_offset, uint32_t register_count) {
  unwind_rule rule;
  const auto frame = loaded().frame_at(loaded().address_of(file_offset));
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (!frame || dwarf_frame_cfa(frame.get(), &operations, &count) != 0) return rule;
  const auto return_register =
      static_cast<uint32_t>(dwarf_frame_info(frame.get(), nullptr, nullptr, &rule.is_signal_frame));
  if (return_register >= register_count) return rule;
  rule.return_register = return_register;
  rule.frame_address.assign(operations, operations + count);
  for (uint32_t number = 0; number < register_count; ++number) {
    std::array<Dwarf_Op, 3> memory{};
    if (dwarf_frame_register(frame.get(), static_cast<int>(number), memory.data(), &operations, &count) != 0) continue;
    if (count != 0) rule.restored.emplace_back(number, unwind_rule::expression(operations, operations + count));
    // With no operations, a null pointer means "unchanged", and any other "undefined".
    if (number == return_register) rule.is_outermost = count == 0 && operations != nullptr;
  }
  return rule;
}

}  // namespace tickline::command

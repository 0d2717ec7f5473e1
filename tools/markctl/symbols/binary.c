// SPDX-License-Identifier: MIT
/* An ELF file, and where its functions lie. */
#include "symbols/binary.h"

#include <dwarf.h>
#include <unistd.h>

#include "cli.h"
#include "symbols/demangle.h"
#include "symbols/ranges.h"

/* In libdw's terms: beside the file, in .debug, and in the system's place. */
#define DEBUG_PATH ":.debug:/usr/lib/debug"

/* Marks the range of a PLT. No symbol has this index in the symbol table. */
#define STUB 0

struct binary {
	Dwfl_Callbacks callbacks;
	char *debug_path;
	Dwfl *session;
	Dwfl_Module *module;
	/* Both are made when first needed. */
	GArray *symbols; /* values are indices in the symbol table */
	GArray *unwound; /* .eh_frame's extents; 1 marks a signal frame */
};

static Elf *binary_elf(const struct binary *binary)
{
	GElf_Addr bias;

	return dwfl_module_getelf(binary->module, &bias);
}

struct binary *binary_open(const char *path, int fd,
			   const struct identity *identity, GError **error)
{
	struct binary *binary;

	/* With this set, libdw would send build ids to a server. */
	g_unsetenv("DEBUGINFOD_URLS");

	binary = g_new0(struct binary, 1);
	binary->debug_path =
		g_strjoin(":", DEBUG_PATH, g_getenv("MARK_DEBUG_PATH"), NULL);
	binary->callbacks.find_debuginfo = dwfl_standard_find_debuginfo;
	binary->callbacks.section_address = dwfl_offline_section_address;
	binary->callbacks.debuginfo_path = &binary->debug_path;
	binary->session = dwfl_begin(&binary->callbacks);
	binary->module =
		dwfl_report_elf(binary->session, path, path, fd, 0, true);
	if (!binary->module) {
		fail(error, "%s", dwfl_errmsg(-1));
		close(fd);
		binary_close(binary);
		return NULL;
	}
	dwfl_report_end(binary->session, NULL, NULL);
	if (!identity_matches(identity, binary_elf(binary))) {
		fail(error, "it has changed since it was loaded");
		g_clear_pointer(&binary, binary_close);
	}
	return binary;
}

void binary_close(struct binary *binary)
{
	g_clear_pointer(&binary->symbols, g_array_unref);
	g_clear_pointer(&binary->unwound, g_array_unref);
	dwfl_end(binary->session);
	g_free(binary->debug_path);
	g_free(binary);
}

/* Of a function's aliases, people know "malloc" and not "__libc_malloc". */
static uint32_t alias_rank(const char *name, const GElf_Sym *symbol)
{
	uint32_t local = GELF_ST_BIND(symbol->st_info) == STB_LOCAL;
	/* One '@' marks a version that is kept for old programs alone. */
	uint32_t obsolete = strchr(name, '@') && !strstr(name, "@@");

	return local << 30 | obsolete << 29 | MIN(strspn(name, "_"), 7) << 16 |
	       MIN(strcspn(name, "@"), 0xffff);
}

static Elf_Scn *find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return NULL;
	while ((section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, header) &&
		    !g_strcmp0(elf_strptr(elf, names, header->sh_name), name))
			return section;
	return NULL;
}

/* The stubs through which calls to other objects go have no symbols. */
static void add_stubs(GArray *symbols, Elf *elf)
{
	static const char *const sections[] = { ".plt", ".plt.got",
						".plt.sec" };
	GElf_Shdr header;

	for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
		struct range range = { .value = STUB };

		if (!find_section(elf, sections[i], &header))
			continue;
		range.start = header.sh_addr;
		range.end = header.sh_addr + header.sh_size;
		g_array_append_val(symbols, range);
	}
}

static GArray *read_symbols(Dwfl_Module *module)
{
	int count = dwfl_module_getsymtab(module);
	GArray *symbols = ranges_new();
	GElf_Addr bias;

	for (int i = 1; i < count; i++) {
		struct range range = { .value = i };
		GElf_Word section;
		GElf_Sym symbol;
		const char *name = dwfl_module_getsym_info(
			module, i, &symbol, &range.start, &section, NULL, NULL);

		if (!name || !*name || !symbol.st_size ||
		    section == SHN_UNDEF ||
		    GELF_ST_TYPE(symbol.st_info) == STT_TLS)
			continue;
		range.end = range.start + symbol.st_size;
		range.rank = alias_rank(name, &symbol);
		g_array_append_val(symbols, range);
	}
	add_stubs(symbols, dwfl_module_getelf(module, &bias));
	ranges_sort(symbols);
	return symbols;
}

static const GArray *symbols_of(struct binary *binary)
{
	if (!binary->symbols)
		binary->symbols = read_symbols(binary->module);
	return binary->symbols;
}

static const char *symbol_name(struct binary *binary, const struct range *range)
{
	GElf_Sym symbol;

	if (range->value == STUB)
		return "[plt]";
	return dwfl_module_getsym(binary->module, (int)range->value, &symbol,
				  NULL);
}

const char *binary_symbol(struct binary *binary, uint64_t address)
{
	const struct range *range = ranges_find(symbols_of(binary), address);

	return range ? symbol_name(binary, range) : NULL;
}

bool binary_next_symbol(struct binary *binary, struct symbol *symbol)
{
	const GArray *symbols = symbols_of(binary);

	while (symbol->next < symbols->len) {
		const struct range *range =
			&g_array_index(symbols, struct range, symbol->next++);

		symbol->start = range->start;
		symbol->end = range->end;
		if (symbol->next < symbols->len)
			symbol->end = MIN(range->end, range[1].start);
		if (symbol->start < symbol->end) {
			symbol->name = symbol_name(binary, range);
			return true;
		}
	}
	return false;
}

static bool next_code(struct binary *binary, struct function *function)
{
	int count = dwfl_module_getsymtab(binary->module);

	while (++function->index < count) {
		GElf_Word section;
		GElf_Sym symbol;

		function->symbol = dwfl_module_getsym_info(
			binary->module, function->index, &symbol,
			&function->start, &section, NULL, NULL);
		if (function->symbol && symbol.st_size &&
		    section != SHN_UNDEF &&
		    GELF_ST_TYPE(symbol.st_info) == STT_FUNC) {
			function->end = function->start + symbol.st_size;
			return true;
		}
	}
	return false;
}

bool binary_next_function(struct binary *binary, struct function *function)
{
	while (next_code(binary, function))
		if (!symbol_is_cold(function->symbol) &&
		    !g_str_has_suffix(function->symbol, ".resolver"))
			return true;
	return false;
}

/* Static functions can share a name. In the table, each follows its cold part. */
void binary_find_cold_part(struct binary *binary, struct function *function)
{
	g_autofree char *name = g_strconcat(function->symbol, ".cold", NULL);
	struct function part = {};

	while (name && next_code(binary, &part)) {
		if (g_str_has_prefix(part.symbol, name) &&
		    (part.index < function->index || !function->cold_end)) {
			function->cold_start = part.start;
			function->cold_end = part.end;
		}
	}
}

/* Whether @cie has its functions' extents as two 32-bit words, as is usual. */
static bool has_short_extents(const Dwarf_CIE *cie)
{
	size_t size = cie->augmentation_data_size;

	return (g_str_has_suffix(cie->augmentation, "R") ||
		g_str_has_suffix(cie->augmentation, "RS")) &&
	       size &&
	       cie->augmentation_data[size - 1] ==
		       (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
}

/* Even a stripped file has each function's extent, in its unwind tables. */
static void read_unwound(Elf *elf, GArray *unwound)
{
	const unsigned char *ident =
		(const unsigned char *)elf_getident(elf, NULL);
	GElf_Shdr header = {};
	Elf_Data *data =
		elf_rawdata(find_section(elf, ".eh_frame", &header), NULL);
	Dwarf_CFI_Entry entry, cie;
	Dwarf_Off at = 0, ignored;

	if (!data || !data->d_buf)
		return;
	while (!dwarf_next_cfi(ident, data, true, at, &at, &entry)) {
		struct range range = {};
		int32_t extent[2];

		if (dwarf_cfi_cie_p(&entry) ||
		    entry.fde.end - entry.fde.start < (long)sizeof(extent) ||
		    dwarf_next_cfi(ident, data, true, entry.fde.CIE_pointer,
				   &ignored, &cie) ||
		    !dwarf_cfi_cie_p(&cie) || !has_short_extents(&cie.cie))
			continue;
		memcpy(extent, entry.fde.start, sizeof(extent));
		range.start = header.sh_addr + extent[0] +
			      (entry.fde.start - (const uint8_t *)data->d_buf);
		range.end = range.start + extent[1];
		range.value = !!strchr(cie.cie.augmentation, 'S');
		g_array_append_val(unwound, range);
	}
}

static const struct range *find_unwound(struct binary *binary, uint64_t address)
{
	if (!binary->unwound) {
		binary->unwound = ranges_new();
		read_unwound(binary_elf(binary), binary->unwound);
		ranges_sort(binary->unwound);
	}
	return ranges_find(binary->unwound, address);
}

uint64_t binary_entry(struct binary *binary, uint64_t address)
{
	const struct range *range = find_unwound(binary, address);

	return range ? range->start : address;
}

bool binary_function_at(struct binary *binary, uint64_t address,
			struct function *function)
{
	const struct range *range = find_unwound(binary, address);

	if (!range || range->start != address)
		return false;
	*function = (struct function){
		binary_symbol(binary, address), address, range->end, 0, 0, 0
	};
	return !function->symbol ||
	       (!symbol_is_cold(function->symbol) && *function->symbol != '[');
}

bool binary_is_signal_frame(struct binary *binary, uint64_t address)
{
	const struct range *range = find_unwound(binary, address);

	return range && range->value;
}

bool binary_has_frame(struct binary *binary, uint64_t address)
{
	Dwarf_Addr bias;
	Dwarf_CFI *tables = dwfl_module_eh_cfi(binary->module, &bias);
	g_autofree Dwarf_Frame *frame = NULL;
	Dwarf_Op *rule;
	size_t count;

	/* An x86 call has pushed one word, which is not the function's own. */
	return !tables || dwarf_cfi_addrframe(tables, address - bias, &frame) ||
	       dwarf_frame_cfa(frame, &rule, &count) || count != 1 ||
	       rule->atom != DW_OP_bregx ||
	       rule->number2 != (binary_machine(binary) == EM_X86_64 ?
					 sizeof(uint64_t) :
					 0);
}

const char *binary_import(struct binary *binary, uint64_t slot)
{
	static const char *const sections[] = { ".rela.plt", ".rela.dyn" };
	Elf *elf = binary_elf(binary);
	GElf_Shdr header, table = {};
	Elf_Data *symbols =
		elf_getdata(find_section(elf, ".dynsym", &table), NULL);
	GElf_Rela entry;
	GElf_Sym symbol;

	for (size_t i = 0; slot && i < G_N_ELEMENTS(sections); i++) {
		Elf_Data *data = elf_getdata(
			find_section(elf, sections[i], &header), NULL);

		for (int at = 0; gelf_getrela(data, at, &entry); at++)
			if (entry.r_offset == slot &&
			    gelf_getsym(symbols, GELF_R_SYM(entry.r_info),
					&symbol))
				return elf_strptr(elf, table.sh_link,
						  symbol.st_name);
	}
	return NULL;
}

unsigned int binary_machine(struct binary *binary)
{
	GElf_Ehdr header = {};

	gelf_getehdr(binary_elf(binary), &header);
	return header.e_machine;
}

const uint8_t *binary_code(struct binary *binary, uint64_t address,
			   size_t *size)
{
	Elf *elf = binary_elf(binary);
	size_t file_size;
	const char *file = elf_rawfile(elf, &file_size);
	GElf_Phdr segment;

	for (int i = 0; file && gelf_getphdr(elf, i, &segment); i++) {
		uint64_t offset = address - segment.p_vaddr;

		if (segment.p_type == PT_LOAD && offset < segment.p_filesz &&
		    segment.p_offset <= file_size &&
		    segment.p_filesz <= file_size - segment.p_offset) {
			*size = segment.p_filesz - offset;
			return (const uint8_t *)file + segment.p_offset +
			       offset;
		}
	}
	*size = 0;
	return NULL;
}

Dwarf *binary_dwarf(struct binary *binary, Dwarf_Addr *bias)
{
	return dwfl_module_getdwarf(binary->module, bias);
}

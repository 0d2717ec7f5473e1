// SPDX-License-Identifier: MIT
/* The ways in which an object can get memory without calling malloc(). */
#include "symbols/traits.h"

#include <gelf.h>
#include <unistd.h>

#include "text.h"

#define GO "the Go runtime"

/* A symbol that shows, where it is defined, a runtime or else an allocator. */
struct sign {
	const char *name;
	const char *runtime;
};

static const struct sign signs[] = {
	{ "_cgo_topofstack", GO },
	{ "__go_go", GO },
	{ "JVM_GC", "the Java virtual machine" },
	{ "J9_CreateJavaVM", "the Java virtual machine" },
	{ "graal_create_isolate", "GraalVM's runtime" },
	{ "_ZN2v87Isolate10GetCurrentEv", "the V8 JavaScript engine" },
	{ "JSGarbageCollect", "the JavaScriptCore engine" },
	{ "_Z11JS_ShutDownv", "the SpiderMonkey engine" },
	{ "coreclr_initialize", "the .NET runtime" },
	{ "DotNetRuntimeInfo", "the .NET runtime" },
	{ "DotNetRuntimeDebugHeader", "the .NET runtime" },
	{ "mono_gc_collect", "the Mono runtime" },
	{ "GC_malloc", "the Boehm garbage collector" },
	{ "luaJIT_setmode", "LuaJIT" },
	{ "pypy_setup_home", "PyPy" },
	{ "rb_gc_start", "the Ruby runtime" },
	{ "ijl_gc_collect", "the Julia runtime" },
	{ "jl_gc_collect", "the Julia runtime" },
	{ "caml_alloc_shr", "the OCaml runtime" },
	{ "hs_perform_gc", "the Haskell runtime" },
	{ "enif_alloc", "the Erlang runtime" },
	{ "gc_qalloc", "the D runtime" },
	{ "Dart_Initialize", "the Dart runtime" },

	{ "mallocx", NULL },
	{ "je_malloc", NULL },
	{ "_rjem_malloc", NULL },
	{ "tc_malloc", NULL },
	{ "mi_malloc", NULL },
	{ "rpmalloc", NULL },
	{ "scalable_malloc", NULL },
	/* A linker that drops unused code may keep only these. */
	{ "je_mallocx", NULL },
	{ "_rjem_mallocx", NULL },
	{ "mi_malloc_aligned", NULL },
};

/*
 * Whether @name is an allocator's way to allocate, and not one that only frees
 * or reports, nor its plain malloc, calloc or realloc, which sensors follow.
 */
static bool is_unfollowed(const char *name)
{
	static const char *const globs[] = {
		"je_*alloc*",
		"je_*memalign",
		"_rjem_*alloc*",
		"_rjem_*memalign",
		"tc_*alloc*",
		"tc_*memalign",
		"tc_new*",
		"mi_*alloc*",
		"mi_*memalign",
		"mi_new*",
		"mi_*dup",
		"mi_*realpath",
		"mi_expand",
		"rp*alloc",
		"rpaligned_*",
		"rp*memalign",
		"rpmalloc_heap_*alloc",
		"scalable_*alloc",
		"scalable_*memalign",
		"_ZN3rml*pool_*alloc*",
	};
	static const char *const others[] = {
		"*_size",    "*dallocx",   "*sallocx",	"*nallocx",
		"*_stats*",  "*mallinfo*", "*_message", "*_conf",
		"*_handler", "??_malloc",  "??_calloc", "??_realloc",
	};
	bool found = false;

	for (size_t i = 0; i < G_N_ELEMENTS(globs) && !found; i++)
		found = !strncmp(globs[i], name, strcspn(globs[i], "*")) &&
			g_pattern_match_simple(globs[i], name);
	for (size_t i = 0; i < G_N_ELEMENTS(others) && found; i++)
		found = !g_pattern_match_simple(others[i], name);
	return found;
}

static const struct sign *find_sign(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
		if (*signs[i].name == *name && g_str_equal(signs[i].name, name))
			return &signs[i];
	return NULL;
}

static void read_symbol(struct traits *traits, const char *name,
			const GElf_Sym *symbol, bool is_program)
{
	const struct sign *sign;

	if (symbol->st_shndx == SHN_UNDEF) {
		traits->has_scopes |= g_str_equal(name, "mark_rt_enter");
		if (!traits->unfollowed && is_unfollowed(name))
			traits->unfollowed = g_intern_string(name);
		return;
	}
	if (g_str_equal(name, "mark_period_wait")) {
		traits->period_wait = symbol->st_value;
		traits->period_wait_size = symbol->st_size;
	}
	sign = find_sign(name);
	if (sign)
		traits->runtime = traits->runtime ?: sign->runtime;
	if (sign && !sign->runtime &&
	    (!traits->allocator || sign < find_sign(traits->allocator)))
		traits->allocator = sign->name;
	if (!is_program || GELF_ST_TYPE(symbol->st_info) != STT_FUNC)
		return;
	if (g_str_equal(name, "malloc"))
		traits->own_malloc = symbol->st_value;
	else if (g_str_equal(name, "_Znwm"))
		traits->own_new = symbol->st_value;
}

static void read_symbols(struct traits *traits, Elf *elf, Elf_Scn *table,
			 size_t strings, bool is_program)
{
	Elf_Data *data = elf_getdata(table, NULL);
	GElf_Sym symbol;

	for (int i = 1; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, strings, symbol.st_name);

		if (name)
			read_symbol(traits, name, &symbol, is_program);
	}
}

static void read_sections(struct traits *traits, Elf *elf, bool is_program)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return;
	while ((section = elf_nextscn(elf, section)) &&
	       gelf_getshdr(section, &header)) {
		const char *name = elf_strptr(elf, names, header.sh_name) ?: "";

		if (g_str_equal(name, ".go.buildinfo") ||
		    g_str_equal(name, ".note.go.buildid") ||
		    g_str_has_suffix(name, ".gopclntab"))
			traits->runtime = GO;
		if (g_str_equal(name, ".note.markpool"))
			traits->own_libmark = true;
		if (header.sh_type == SHT_DYNSYM ||
		    (header.sh_type == SHT_SYMTAB && is_program))
			read_symbols(traits, elf, section, header.sh_link,
				     is_program);
	}
}

const struct traits *object_traits(struct object *object, bool is_program)
{
	static const struct traits none;
	struct traits **cache = object_traits_cache(object, is_program);
	int fd = *cache ? -1 : object_open(object, NULL);
	Elf *elf;

	if (fd < 0)
		return *cache ?: &none;
	elf = identity_open(object_identity(object), fd);
	if (elf) {
		*cache = g_new0(struct traits, 1);
		read_sections(*cache, elf, is_program);
		if (g_str_has_prefix(text_basename(object_path(object)),
				     "libmark.so"))
			(*cache)->own_libmark = false;
	}
	elf_end(elf);
	close(fd);
	return *cache ?: &none;
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * What markctl learns from an object's file: names, traits and allowed ranges.
 * Runs on: host asan
 */
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <kselftest_harness.h>
#include <sys/resource.h>

#include "fixture.h"
#include "judge/allow.h"
#include "symbols/demangle.h"
#include "symbols/flow.h"
#include "symbols/symbols.h"
#include "symbols/traits.h"

#define LIBRARY "cc -shared -fPIC"
#define FUNCTIONS "void one(void) {} void two(void) {} void three(void) {}"

FIXTURE(objects)
{
	struct objects *objects;
	char *directory;
};

FIXTURE_SETUP(objects)
{
	self->objects = objects_new();
	self->directory = scratch_enter();
}

FIXTURE_TEARDOWN(objects)
{
	objects_free(self->objects);
	scratch_remove(self->directory);
}

static struct object *object_at(struct objects *objects, const char *path)
{
	struct identity identity = {};
	int fd = open(path, O_RDONLY);
	const void *build_id;
	GElf_Phdr segment;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	identity.build_id_size = dwelf_elf_gnu_build_id(elf, &build_id);
	memcpy(identity.build_id, build_id, identity.build_id_size);
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			identity.code_end = segment.p_vaddr + segment.p_memsz;
	elf_end(elf);
	close(fd);
	return objects_get(objects, path, &identity);
}

static struct object *compile(struct objects *objects, const char *cc,
			      const char *path, const char *source)
{
	g_autofree char *command = g_strdup_printf(
		"%s -std=gnu89 -w -fno-builtin -Wl,--build-id source.c -o %s",
		cc, path);

	g_assert_true(g_file_set_contents("source.c", source, -1, NULL));
	g_assert_true(!system(command));
	return object_at(objects, path);
}

static struct allow_list *list_of(const char *text)
{
	struct allow_list *list = allow_new();

	g_assert_true(g_file_set_contents("allow", text, -1, NULL));
	g_assert_true(allow_read(list, "allow", NULL));
	return list;
}

/* Whether a new run finds the function "one" in @object. */
static bool has_names(struct objects *objects, struct object *object)
{
	struct run *run = run_new();
	struct symbols *symbols = symbols_new(run, objects);
	bool found = false;

	for (uint64_t at = 0; at < object_identity(object)->code_end; at++) {
		uint32_t stack = symbols_push(symbols, TREE_ROOT, object, at);

		found |= !g_strcmp0(run_frame(run, stack)->function, "one");
	}
	g_assert_true(found == !run->notes[NOTE_REMARK]->len);
	symbols_free(symbols);
	run_free(run);
	return found;
}

TEST_F(objects, adopted_file_gives_names_after_its_path_has_changed)
{
	struct object *object =
		compile(self->objects, LIBRARY, "./a.so", FUNCTIONS);
	int first = open("a.so", O_RDONLY), second;

	compile(self->objects, LIBRARY, "./a.so", "void other(void) {}");
	second = open("a.so", O_RDONLY);
	EXPECT_TRUE(symbols_is_file(object, first));
	EXPECT_FALSE(symbols_is_file(object, second));
	EXPECT_FALSE(symbols_is_file(object, open("source.c", O_RDONLY)));
	EXPECT_FALSE(symbols_is_file(object, open(".", O_RDONLY)));
	EXPECT_FALSE(has_names(self->objects, object));

	EXPECT_FALSE(symbols_has_file(object));
	symbols_adopt(object, first);
	EXPECT_TRUE(symbols_has_file(object));
	symbols_adopt(object, second);
	EXPECT_EQ(-1, fcntl(second, F_GETFD));
	EXPECT_TRUE(has_names(self->objects, object));
	EXPECT_TRUE(has_names(self->objects, object));
}

TEST_F(objects, adoption_leaves_some_descriptors_free)
{
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 32, 128 }));
	for (uint64_t i = 0; i < 200; i++) {
		struct identity identity = { .code_end = i };
		struct object *object =
			objects_get(self->objects, "/a", &identity);
		int fd = open("/dev/null", O_RDONLY);

		ASSERT_GE(fd, 0);
		symbols_adopt(object, fd);
		ASSERT_TRUE(i > 64 || symbols_has_file(object));
	}
}

static const struct traits *traits_of(struct objects *objects,
				      const char *source)
{
	return object_traits(compile(objects, LIBRARY " -s", "./a.so", source),
			     false);
}

TEST_F(objects, library_shows_its_runtime_or_allocator)
{
	const char *note =
		"asm(\".section .note.markpool,\\\"a\\\",@note; .long 0, 0, 1; .text\");";
	const struct traits *traits =
		traits_of(self->objects, "void malloc() { GC_malloc(); }");

	EXPECT_EQ(0, memcmp(traits, &(struct traits){}, sizeof(*traits)));
	traits = traits_of(self->objects, "void GC_malloc() {}");
	EXPECT_STREQ("the Boehm garbage collector", traits->runtime);
	traits = traits_of(self->objects,
			   "void mi_malloc_aligned() {} void mi_malloc() {}");
	EXPECT_STREQ("mi_malloc", traits->allocator);
	EXPECT_EQ(NULL, traits->runtime);
	EXPECT_TRUE(traits_of(self->objects, note)->own_libmark);
	EXPECT_FALSE(object_traits(compile(self->objects, LIBRARY,
					   "./libmark.so.0", note),
				   false)
			     ->own_libmark);
}

TEST_F(objects, only_imports_that_allocate_unseen_are_unfollowed)
{
	static const char *const unseen[] = {
		"mi_heap_malloc", "mi_zalloc",	  "tc_new",   "tc_memalign",
		"je_mallocx",	  "_rjem_malloc", "rpmalloc", "scalable_malloc",
	};

	EXPECT_EQ(
		NULL,
		traits_of(
			self->objects,
			"void f() { mallocx(); sdallocx(); mi_malloc(); je_calloc(); tc_realloc();"
			"mi_free(); tc_malloc_size(); je_malloc_usable_size(); tcgetattr(); }")
			->unfollowed);
	for (size_t i = 0; i < G_N_ELEMENTS(unseen); i++) {
		g_autofree char *source =
			g_strdup_printf("void f() { %s(); }", unseen[i]);

		EXPECT_STREQ(unseen[i],
			     traits_of(self->objects, source)->unfollowed ?:
									    "");
	}
}

TEST_F(objects, program_shows_what_it_does_not_export)
{
	struct object *object = compile(
		self->objects, "cc -fvisibility=hidden", "./program",
		"void malloc() {} void _Znwm() {} void rpmalloc() {} int main() {}");
	const struct traits *traits = object_traits(object, true);

	EXPECT_STREQ("rpmalloc", traits->allocator);
	EXPECT_NE(0, traits->own_malloc);
	EXPECT_GT(traits->own_new, traits->own_malloc);
	EXPECT_EQ(traits, object_traits(object, true));
	EXPECT_EQ(NULL, object_traits(object, false)->allocator);
}

TEST_F(objects, go_is_known_though_it_is_stripped)
{
	const char *source = "package main\nfunc main() {}\n";

	ASSERT_TRUE(g_file_set_contents("main.go", source, -1, NULL));
	ASSERT_EQ(0, system("go build -ldflags='-s -w -B 0x1234' main.go"));
	EXPECT_STREQ("the Go runtime",
		     object_traits(object_at(self->objects, "./main"), true)
			     ->runtime);
}

/* The number of ranges that @text gives @object. Leaves the first in @first. */
static guint count_ranges(const char *text, struct object *object,
			  struct allow_range *first)
{
	struct allow_list *list = list_of(text);
	g_autoptr(GArray) ranges = allow_ranges(list, object);

	allow_free(list);
	if (ranges->len)
		*first = g_array_index(ranges, struct allow_range, 0);
	return ranges->len;
}

TEST_F(objects, ranges_are_whole_objects_or_merged_functions)
{
	struct object *plain = compile(self->objects,
				       LIBRARY " -falign-functions=1",
				       "./libfoo.so.1", FUNCTIONS);
	struct object *libc =
		compile(self->objects, LIBRARY, "./libc.so.9", FUNCTIONS);
	struct allow_range range = {};

	EXPECT_EQ(0, count_ranges("", plain, &range));
	EXPECT_EQ(1, count_ranges("one\ntwo", plain, &range));
	EXPECT_EQ(2, count_ranges("one\nthree", plain, &range));
	EXPECT_EQ(2, count_ranges("one\nfault: two", plain, &range));
	EXPECT_EQ(3, count_ranges("alloc: libfoo.so\ntwo", plain, &range));
	EXPECT_EQ(1U << EVENT_ALLOC, range.events);

	ASSERT_EQ(1, count_ranges("libfoo.so\none", plain, &range));
	EXPECT_EQ(object_identity(plain)->code_end, range.end);
	EXPECT_FALSE(range.innermost);
	ASSERT_EQ(1, count_ranges("libc.so", libc, &range));
	EXPECT_TRUE(range.innermost);
	ASSERT_EQ(1, count_ranges("*", libc, &range));
	EXPECT_FALSE(range.innermost);
}

static bool ranges_hold(const GArray *ranges, uint64_t address)
{
	for_each_item(const struct allow_range, range, ranges)
		if (range->start <= address && address < range->end)
			return true;
	return false;
}

/* Calls that were inlined are left out, as only the judge reads DWARF. */
TEST_F(objects, ranges_accept_just_what_the_judge_does)
{
	struct allow_list *list = list_of(
		"operator new*\nstd::basic_ostream<...>::*\n*::append\n__cxa_?hrow\n"
		"std::allocator*\nnon-virtual thunk*\nstd::locale::*\n[plt]\n");
	struct run *run = run_new();
	struct process *process = run_add_process(run, 1);
	struct symbols *symbols = symbols_new(run, self->objects);
	g_autoptr(GArray) ranges = NULL;
	struct object *object;

	ASSERT_EQ(0, system("cp $(c++ -print-file-name=libstdc++.so) copy.so"));
	object = object_at(self->objects, "./copy.so");
	ranges = allow_ranges(list, object);
	EXPECT_GT(ranges->len, 100);
	for (uint64_t at = 0; at < object_identity(object)->code_end;
	     at += 61) {
		struct sample sample = { .bytes = at };

		sample.stack = symbols_push(symbols, TREE_ROOT, object, at);
		process_add_sample(process, EVENT_ALLOC, &sample);
	}
	allow_apply(list, run);
	for_each_item(const struct sample, sample,
		      process->samples[EVENT_ALLOC]) {
		bool allowed = sample->phase == PHASE_ALLOWED;

		if (!run_caller(run, sample->stack))
			ASSERT_EQ(allowed, ranges_hold(ranges, sample->bytes));
	}
	symbols_free(symbols);
	run_free(run);
	allow_free(list);
}

TEST(only_a_compilers_suffix_is_cut_from_a_symbol)
{
	static const char *const names[][2] = {
		{ "f.part.0.cold", "f" },
		{ "f.cold.12", "f" },
		{ "f.llvm.8A31", "f" },
		{ "_ZN3Arm4stepEv.localalias", "Arm::step" },
		{ "memcpy@@GLIBC_2.14", "memcpy" },
		{ "main.coldStart", "main.coldStart" },
		{ "_ZN40_$LT$fx..part..Eq$u20$as$u20$fx..Run$GT$3run17h0123456789abcdefE",
		  "<fx::part::Eq as fx::Run>::run" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autofree char *name = demangle(names[i][0]);

		EXPECT_STREQ(names[i][1], name);
	}
	EXPECT_TRUE(symbol_is_cold("f.part.0.cold"));
	EXPECT_FALSE(symbol_is_cold("_ZN14_$LT$fx..cold$GT$3runE"));
}

/* Each label is a symbol for the instruction that follows it. */
static const char loops[] =
	"#include <stdlib.h>\n"
	"#define LABEL(n) \".globl \" n \"; \" n \": nop; .size \" n \", 1\"\n"
	"#define AT(name) asm volatile(LABEL(#name) ::: \"memory\")\n"
	"int f(); void (*then)();\n"
	"void quits(void) { AT(before);\n"
	"  do { AT(wait); if (__builtin_expect(f(), 0)) { f(1); AT(rare); }\n"
	"    AT(work); } while (f());\n"
	"  AT(after); exit(f()); }\n"
	"void chooses(void) {\n"
	"  do { AT(wait2); f(); AT(choice); switch (f()) { case 0: f(9); case 1: f(3);\n"
	"    case 2: f(5); case 3: f(1); case 4: f(8); case 5: f(2); case 6: f(); }\n"
	"  } while (f());\n"
	"  AT(after2); then(); }";

static uint64_t label(struct binary *binary, const char *name)
{
	struct symbol symbol = {};

	while (binary_next_symbol(binary, &symbol))
		if (g_str_equal(symbol.name, name))
			return symbol.start;
	abort();
}

TEST_F(objects, only_code_in_a_loop_leads_back_to_its_wait)
{
	static const char *const compilers[] = {
		"cc -O0",
		"cc -O2",
		"cc -O2 -fno-plt",
		"cc -Os -fcf-protection -Wl,-z,ibtplt",
		"aarch64-linux-gnu-gcc -O0",
		"aarch64-linux-gnu-gcc -O2",
	};
	static const struct {
		const char *from, *to;
		bool leads;
	} paths[] = {
		{ "work", "wait", true },     { "rare", "wait", true },
		{ "wait", "wait", true },     { "before", "before", false },
		{ "after", "wait", false },   { "choice", "wait2", true },
		{ "after2", "wait2", false }, { "work", "wait2", false },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
		g_autofree char *cc =
			g_strconcat(compilers[i], " -shared -fPIC", NULL);
		g_autofree char *path = g_strdup_printf("./%zu.so", i);
		struct binary *binary =
			object_binary(compile(self->objects, cc, path, loops));

		for (size_t at = 0; at < G_N_ELEMENTS(paths); at++) {
			EXPECT_EQ(paths[at].leads,
				  flow_leads_to(binary,
						label(binary, paths[at].from),
						label(binary, paths[at].to)))
			TH_LOG("%s: from %s", cc, paths[at].from);
		}
	}
}

TEST_HARNESS_MAIN

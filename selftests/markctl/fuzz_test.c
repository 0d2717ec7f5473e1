// SPDX-License-Identifier: GPL-2.0-only
/*
 * Mutated input for each parser. It must be refused with a message, or give
 * reports that are well formed.
 * Runs on: host asan
 */
#include <inttypes.h>
#include <jansson.h>
#include <kselftest_harness.h>
#include <common/calltree.h>
#include <mark/units.h>
#include <math.h>
#include <sys/mman.h>
#include <zlib.h>

#include "judge/allow.h"
#include "fixture.h"
#include "report/format.h"
#include "source/profile.h"
#include "saved/layout.h"
#include "saved/loops.h"
#include "seeded.h"
#include "report/summary.h"
#include "text.h"

#define TREE_NODES 256
#define ROUNDS(quick) seeded_rounds(quick, 5 * (quick))

#define PICK(seed, array) ((array)[seeded_below(seed, G_N_ELEMENTS(array))])

static void mutate_once(GString *data, uint64_t *seed)
{
	static const uint64_t edges[] = { 0,	      1,	 2,
					  0x7f,	      0xff,	 INT32_MAX,
					  UINT32_MAX, INT64_MAX, UINT64_MAX };
	static const char marks[] = "\0\n\033\"\\<>&;:*?#%-.09e{[\xc3\xff";
	size_t at = seeded_below(seed, data->len), room = data->len - at;
	uint64_t edge = PICK(seed, edges);
	size_t length = 1 << seeded_below(seed, 4);

	length = MIN(length, room);
	switch (seeded_below(seed, 4)) {
	case 0:
		data->str[at] ^= (char)(1 << seeded_below(seed, 8));
		break;
	case 1:
		data->str[at] = PICK(seed, marks);
		break;
	case 2:
		memcpy(data->str + at, &edge, length);
		break;
	default:
		memmove(data->str + seeded_below(seed, data->len - length + 1),
			data->str + at, length);
	}
}

static GString *mutated(const GString *original, uint64_t *seed)
{
	GString *data = g_string_new_len(original->str, (gssize)original->len);

	for (uint64_t left = 1 + seeded_size(seed, 3); left; left--)
		mutate_once(data, seed);
	if (!seeded_below(seed, 16))
		g_string_truncate(data, seeded_below(seed, data->len));
	return data;
}

static bool is_plain_text(const char *text)
{
	for (const char *at = text; *at; at++)
		if (g_ascii_iscntrl(*at) && *at != '\n' && *at != '\t')
			return false;
	return g_utf8_validate(text, -1, NULL);
}

static bool is_json(const char *text)
{
	json_auto_t *json = json_loads(text, 0, NULL);

	return json_is_object(json);
}

static bool is_xml(const char *text)
{
	static const GMarkupParser parser;
	g_autoptr(GMarkupParseContext)
		context = g_markup_parse_context_new(&parser, 0, NULL, NULL);

	return is_plain_text(text) &&
	       g_markup_parse_context_parse(context, text, -1, NULL) &&
	       g_markup_parse_context_end_parse(context, NULL);
}

/* But for its own style and scripts, the page is XML too. */
static bool is_html(const char *text)
{
	g_autoptr(GString) page = g_string_new(text);
	const char *style = strstr(text, "<style>");

	g_string_truncate(page, g_strrstr(text, "<script>") - text);
	g_string_erase(page, style - text, strstr(text, "</head>") - style);
	return is_xml(g_string_append(page, "</body></html>")->str);
}

static bool is_gzip(const char *text)
{
	return g_str_has_prefix(text, "\x1f\x8b");
}

static void format_summary(const struct request *request, FILE *out)
{
	summary_print(request->run, out);
}

static void format_cycles(const struct request *request, FILE *out)
{
	format_text(&(struct request){ request->run, .top = INT_MAX,
				       .cycles = true },
		    out);
}

static bool reports_are_well_formed(const struct run *run, uint64_t *seed)
{
	static const struct {
		void (*write)(const struct request *request, FILE *out);
		bool (*holds)(const char *text);
	} formats[] = {
		{ format_summary, is_plain_text },
		{ format_cycles, is_plain_text },
		{ format_text, is_plain_text },
		{ format_folded, is_plain_text },
		{ format_json, is_json },
		{ format_svg, is_xml },
		{ format_trace, is_json },
		{ format_html, is_html },
		{ format_pprof, is_gzip },
		{ format_junit, is_xml },
		{ format_sarif, is_json },
	};
	const struct source_tree source = { (char *)"/opt/", (char *)"/opt/" };
	struct request request = { run, seeded_below(seed, NR_EVENTS),
				   .event_chosen = true, .top = INT_MAX,
				   .source = &source };

	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		g_autofree char *text = NULL;
		size_t length;
		FILE *out = open_memstream(&text, &length);

		formats[i].write(&request, out);
		fclose(out);
		if (!formats[i].holds(text))
			return false;
	}
	return true;
}

/* A wrong checksum would stop each mutant at the door. */
static bool read_saved(struct run *run, GString *file, GError **error)
{
	struct saved_header *header = (struct saved_header *)file->str;

	if (file->len >= sizeof(*header))
		header->checksum = crc32_z(0, (Bytef *)(header + 1),
					   file->len - sizeof(*header));
	return saved_read(run, file, error);
}

static bool read_profile(struct run *run, GString *file, GError **error)
{
	struct symbols *symbols = symbols_new(run, NULL);
	bool ok = profile_read_file(symbols, file, error);

	symbols_free(symbols);
	return ok;
}

static void grow_branch(struct markpool_tree *tree, uint64_t *seed)
{
	uint32_t node = markpool_tree_child(tree, 0, MARKPOOL_THREAD(7, 1, 80));

	node = markpool_tree_text(tree, node, "servo-thread", 12);
	node = markpool_tree_child(tree, node,
				   MARKPOOL_FRAME(MARKPOOL_KIND_PHASE,
						  1 + seeded_below(seed, 4)));
	node = markpool_tree_child(tree, node,
				   MARKPOOL_FRAME(MARKPOOL_KIND_MAPPING,
						  seeded_below(seed, 6)));
	for (uint64_t left = seeded_below(seed, 5); left; left--)
		node = markpool_tree_child(
			tree, node,
			MARKPOOL_FRAME(MARKPOOL_KIND_CUT +
					       seeded_below(seed, 4),
				       seeded_below(seed, 3)));
	markpool_tree_count(tree, node, 1);
	markpool_tree_note(tree, node,
			   MARKPOOL_NOTE_CARRY + seeded_below(seed, 5), 4096);
}

static GString *profile_file(void)
{
	static const char path[8] = "[vdso]";
	struct markpool_object object = { .size = sizeof(object) +
						  sizeof(path) };
	g_autofree struct markpool_tree *tree =
		g_malloc0(MARKPOOL_TREE_BYTES(TREE_NODES));
	struct markpool_profile_header header = { MARKPOOL_PROFILE_MAGIC,
						  MARKPOOL_PROFILE_VERSION,
						  sizeof(header),
						  1,
						  1000,
						  1000000,
						  "fuzz",
						  { object.size } };
	GString *file = g_string_set_size(g_string_new(NULL), sizeof(header));
	uint64_t seed = 1;

	g_string_append_len(file, (char *)&object, sizeof(object));
	g_string_append_len(file, path, sizeof(path));
	markpool_tree_init(tree, TREE_NODES);
	for (int part = MARKPOOL_PART_CPU; part < MARKPOOL_NR_PARTS; part++) {
		for (int i = 0; i < 4; i++)
			grow_branch(tree, &seed);
		header.part_bytes[part] =
			markpool_tree_size(tree) * sizeof(tree->nodes[0]);
		g_string_append_len(file, (char *)tree->nodes,
				    (gssize)header.part_bytes[part]);
	}
	memcpy(file->str, &header, sizeof(header));
	return file;
}

FIXTURE(file)
{
	GString *original;
};

FIXTURE_VARIANT(file)
{
	GString *(*make)(void);
	bool (*read)(struct run * run, GString * file, GError * *error);
};

FIXTURE_VARIANT_ADD(file, saved_run){ fixture_file, read_saved };
FIXTURE_VARIANT_ADD(file, profile){ profile_file, read_profile };

FIXTURE_SETUP(file)
{
	self->original = variant->make();
}

FIXTURE_TEARDOWN(file)
{
	g_string_free(self->original, true);
}

TEST_F(file, mutants_are_refused_or_reported_on)
{
	uint64_t rounds = ROUNDS(4000), accepted = 0, seed = 1;

	for (uint64_t round = 0; round < rounds; round++) {
		g_autoptr(GString) file = mutated(self->original, &seed);
		g_autoptr(GError) error = NULL;
		struct run *run = run_new();
		bool ok = variant->read(run, file, &error);

		accepted += ok;
		ASSERT_TRUE(ok ? reports_are_well_formed(run, &seed) :
				 *error->message)
		TH_LOG("round %" PRIu64, round);
		run_free(run);
	}
	/* Otherwise one side of the parser has gone untried. */
	EXPECT_GT(accepted, rounds / 10);
	EXPECT_LT(accepted, rounds * 9 / 10);
}

TEST_F(file, cut_at_any_byte_is_refused)
{
	while (self->original->len) {
		g_autoptr(GError) error = NULL;
		struct run *run = run_new();

		g_string_truncate(self->original, self->original->len - 1);
		ASSERT_FALSE(variant->read(run, self->original, &error));
		ASSERT_TRUE(g_str_has_suffix(error->message, "is cut short"));
		run_free(run);
	}
}

/* Adds to @slots each object in @json, followed by one of its keys. */
static void list_members(json_t *json, GPtrArray *slots)
{
	const char *key;
	json_t *item;
	size_t i;

	json_array_foreach(json, i, item)
		list_members(item, slots);
	json_object_foreach(json, key, item) {
		g_ptr_array_add(slots, json);
		g_ptr_array_add(slots, (char *)key);
		list_members(item, slots);
	}
}

/* Changed bytes mostly break the JSON, so this changes whole values. */
static void mutate_member(json_t *json, uint64_t *seed)
{
	static const char *const values[] = {
		"0",
		"1",
		"2",
		"5",
		"63",
		"4294967295",
		"9223372036854775807",
		"1.8446744073709552e19",
		"null",
		"true",
		"[]",
		"[{}]",
		"{}",
		"\"lock\"",
		"\"blocked\"",
		"\"throttled\"",
		"\"<&\\u001b\"",
	};
	g_autoptr(GPtrArray) slots = g_ptr_array_new();
	size_t at;

	list_members(json, slots);
	at = 2 * seeded_below(seed, slots->len / 2);
	json_object_set_new(slots->pdata[at], slots->pdata[at + 1],
			    json_loads(PICK(seed, values), JSON_DECODE_ANY,
				       NULL));
}

TEST(mutant_loops_are_refused_or_reported_on)
{
	struct run *run = fixture_read(fixture_loops_file());
	json_auto_t *original = loops_write(run, ALL_KEYS);
	uint64_t rounds = ROUNDS(600), accepted = 0, seed = 6;

	for (uint64_t round = 0; round < rounds; round++) {
		json_auto_t *loops = json_deep_copy(original);
		g_autoptr(GError) error = NULL;
		bool ok;

		for (uint64_t left = 1 + seeded_size(&seed, 2); left; left--)
			mutate_member(loops, &seed);
		g_ptr_array_set_size(run->loops, 0);
		ok = loops_read(run, loops, &error) && loops_check(run, &error);
		accepted += ok;
		ASSERT_TRUE(ok ? reports_are_well_formed(run, &seed) :
				 *error->message)
		TH_LOG("round %" PRIu64, round);
	}
	EXPECT_GT(accepted, rounds / 10);
	EXPECT_LT(accepted, rounds * 9 / 10);
	run_free(run);
}

TEST(mutant_allow_files_are_refused_or_applied)
{
	g_autoptr(GString) original = g_string_new(
		"\xef\xbb\xbf# why\r\nlog_*\n lib?rm.so # c\n*::*<...>*\n"
		"alloc at strdup < log_state < loop (2 sites)\nfault at log_state\n");
	int fd = memfd_create("allow", 0);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	uint64_t seed = 2;

	for (uint64_t left = ROUNDS(1500); left; left--) {
		g_autoptr(GString) file = mutated(original, &seed);
		struct allow_list *list = allow_new();
		struct run *run = fixture_run();
		bool text;

		ASSERT_EQ(0, ftruncate(fd, 0));
		ASSERT_EQ((ssize_t)file->len,
			  pwrite(fd, file->str, file->len, 0));
		text = g_utf8_validate_len(file->str, file->len, NULL);
		/* Text is refused only for a baseline's entry that is damaged. */
		ASSERT_TRUE(allow_read(list, path, NULL) ?
				    text :
				    !text || strstr(file->str, " at "));
		allow_apply(list, run);
		allow_apply_sites(list, run, true);
		ASSERT_TRUE(reports_are_well_formed(run, &seed));
		allow_free(list);
		run_free(run);
	}
}

TEST(safe_text_is_plain_and_stays_as_it_is)
{
	g_autoptr(GString) original =
		g_string_new("na\u00efve \u202e\u4e2d\U0001f600 name");
	uint64_t seed = 3;

	for (uint64_t left = ROUNDS(20000); left; left--) {
		g_autoptr(GString) text = mutated(original, &seed);
		g_autofree char *once = text_make_safe(text->str);
		g_autofree char *twice = text_make_safe(once);

		ASSERT_TRUE(is_plain_text(once) && !strpbrk(once, "\n\t"));
		ASSERT_STREQ(once, twice);
	}
}

/* Whether @value is @text's leading number in one of the @units, rounded up. */
static bool agrees_with_strtold(const char *text, uint64_t value,
				const uint64_t *units)
{
	long double number = strtold(text, NULL);

	for (; *units; units++)
		if (fabsl(number * *units - value) <= 1 + value / 1e15L)
			return true;
	return false;
}

static char *mutant_quantity(uint64_t *seed)
{
	static const char *const pieces[] = {
		"0",
		"1",
		"9",
		"007",
		"1024",
		"16777216",
		"18446744073709551615",
		"0x",
		"f",
		".",
		"5",
		" ",
		"-",
		"+",
		",",
		"e",
		"K",
		"m",
		"G",
		"T",
		"iB",
		"b",
		"s",
		"ns",
		"min",
		"h",
		"\xff",
		"\r\n",
	};
	GString *text = g_string_new(pieces[seeded_below(seed, 8)]);

	for (uint64_t left = seeded_size(seed, 3); left; left--)
		g_string_append(text, PICK(seed, pieces));
	if (!seeded_below(seed, 4))
		mutate_once(text, seed);
	return g_string_free(text, false);
}

TEST(sizes_and_times_are_refused_or_right)
{
	static const uint64_t sizes[] = { 1,	   1 << 10,    1 << 20,
					  1 << 30, 1ULL << 40, 0 };
	static const uint64_t times[] = {
		1, 1000, 1000000, 1000000000, 60000000000, 3600000000000, 0
	};
	uint64_t seed = 4, accepted = 0;

	for (uint64_t left = ROUNDS(200000); left; left--) {
		g_autofree char *text = mutant_quantity(&seed);
		size_t bytes;
		uint64_t ns;
		bool size = !mark_parse_size(text, &bytes),
		     time = !mark_parse_time(text, &ns);

		accepted += size + time;
		ASSERT_TRUE(!size || agrees_with_strtold(text, bytes, sizes))
		TH_LOG("\"%s\" gave %zu bytes", text, bytes);
		ASSERT_TRUE(!time || agrees_with_strtold(text, ns, times))
		TH_LOG("\"%s\" gave %" PRIu64 " ns", text, ns);
	}
	EXPECT_GT(accepted, 10000);
}

TEST(printed_sizes_read_back_no_smaller)
{
	uint64_t seed = 5;

	for (uint64_t left = ROUNDS(20000); left; left--) {
		uint64_t bytes = seeded_size(&seed, 60);
		size_t back;

		ASSERT_EQ(0,
			  mark_parse_size(mark_format_size(bytes).text, &back));
		ASSERT_TRUE(back >= bytes && back <= bytes + bytes / 10 + 1);
	}
}

TEST_HARNESS_MAIN

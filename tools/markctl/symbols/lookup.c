// SPDX-License-Identifier: MIT
/* Finds functions by their names, as people write those. */
#include "symbols/lookup.h"

#include "model.h"
#include "symbols/demangle.h"
#include "symbols/frame.h"
#include "symbols/regex.h"
#include "symbols/source.h"
#include "text.h"

#define NEAREST_SHOWN 3
#define LONGEST_COMPARED 128

enum fit {
	FIT_NONE,
	FIT_LOOSE, /* a bare name, for a function in a class or a namespace */
	FIT_EXACT,
};

/* What a user need not type. A function that returns a std::string has an ABI tag. */
DEFINE_REGEX(optional, "\\(anonymous namespace\\)::", "\\[abi:\\w+\\]", " ");

/* What plain_name() takes out of a brief name. */
DEFINE_REGEX(arguments, "(::)?<\\.\\.\\.>");

bool lookup_parse(struct lookup *lookup, const char *text)
{
	const char *colon = strchr(text, ':'), *plus = g_strrstr(text, "+0x");
	guint64 address;

	*lookup = (struct lookup){};
	if (plus && plus > text &&
	    g_ascii_string_to_unsigned(plus + strlen("+0x"), 16, 1, UINT64_MAX,
				       &address, NULL)) {
		lookup->library = g_strndup(text, plus - text);
		lookup->address = address;
		return true;
	}
	if (colon && colon[1] != ':' &&
	    !g_strstr_len(text, colon - text, "[abi")) {
		lookup->library = g_strndup(text, colon - text);
		text = colon + 1;
	}
	lookup->name = regex_remove(&optional, text);
	lookup->clue = demangle_clue(text);
	return *lookup->name && (!lookup->library || *lookup->library);
}

bool lookup_covers(const struct lookup *lookup, const struct object *object)
{
	g_auto(GStrv) names = library_names(object_path(object));
	g_autofree char *suffixed = g_strconcat(lookup->library, ".so", NULL);

	/* The runtime has static functions with names such as "run" too. */
	if (!lookup->library)
		return !library_is_runtime(object_path(object));
	if (g_str_has_prefix(names[1], "libmark-run."))
		return false;
	for (char **name = names; *name; name++)
		if (g_pattern_match_simple(lookup->library, *name) ||
		    g_pattern_match_simple(suffixed, *name))
			return true;
	return false;
}

/* Rust's "<Gain as Plugin>::run" becomes "Gain::run", and "f<int>" becomes "f". */
static char *plain_name(const char *name)
{
	const char *as = *name == '<' ? strstr(name, " as ") : NULL;
	const char *method = as ? g_strrstr(as, ">::") : NULL;
	g_autofree char *own = method ? g_strdup_printf("%.*s%s",
							(int)(as - name - 1),
							name + 1, method + 1) :
					g_strdup(name);
	g_autofree char *brief = brief_name(own);

	return regex_remove(&arguments, brief);
}

/* A name may leave out the outer namespaces. */
static enum fit fit_name(const struct lookup *lookup, const char *name)
{
	g_autofree char *tight = regex_remove(&optional, name);
	const char *wanted = lookup->name;
	size_t before;

	if (g_str_has_prefix(wanted, "::"))
		return g_str_equal(tight, wanted + 2) ? FIT_EXACT : FIT_NONE;
	if (!g_str_has_suffix(tight, wanted))
		return FIT_NONE;
	before = strlen(tight) - strlen(wanted);
	if (!before)
		return FIT_EXACT;
	if (tight[before - 1] != ':')
		return FIT_NONE;
	return strstr(wanted, "::") ? FIT_EXACT : FIT_LOOSE;
}

static char *function_name(const char *symbol)
{
	char *name = demangle(symbol);

	/* The copies of a C function for each kind of processor end in ".avx2" or so. */
	if (!g_str_has_prefix(symbol, "_Z"))
		*strchrnul(name, '.') = '\0';
	return name;
}

static enum fit fit_symbol(const struct lookup *lookup, const char *symbol)
{
	g_autofree char *name = NULL;
	g_autofree char *plain = NULL;
	g_autofree char *signature = NULL;
	const char *thunk;
	enum fit fit;

	if (!strstr(symbol, lookup->clue))
		return FIT_NONE;
	if (g_str_equal(symbol, lookup->name))
		return FIT_EXACT;
	name = function_name(symbol);
	/* A compiler may put a copy of a virtual function in its thunk. */
	thunk = strstr(name, "thunk to ");
	plain = thunk ? g_strndup(thunk + strlen("thunk to "),
				  strcspn(thunk, "(") - strlen("thunk to ")) :
			plain_name(name);
	signature = demangle_signature(symbol);
	fit = fit_name(lookup, name);
	return fit ?: fit_name(lookup, plain) ?: fit_name(lookup, signature);
}

static bool is_installed(const struct object *object)
{
	return g_str_has_prefix(object_path(object), "/usr/") ||
	       g_str_has_prefix(object_path(object), "/lib");
}

static void add_once(GArray *functions, struct binary *binary,
		     struct function function)
{
	for_each_item(const struct function, known, functions)
		if (known->start == function.start)
			return;
	binary_find_cold_part(binary, &function);
	g_array_append_val(functions, function);
}

GArray *lookup_find(const struct lookup *lookup, struct object *object)
{
	GArray *found = g_array_new(false, false, sizeof(struct function));
	struct binary *binary =
		lookup_covers(lookup, object) ? object_binary(object) : NULL;
	/* "run" alone must not take in the methods of the host's libraries. */
	enum fit best = lookup->library || !is_installed(object) ? FIT_LOOSE :
								   FIT_EXACT;
	struct function function = {};

	if (binary && !lookup->name) {
		if (binary_function_at(binary, lookup->address, &function))
			add_once(found, binary, function);
		return found;
	}
	while (binary && binary_next_function(binary, &function)) {
		enum fit fit = fit_symbol(lookup, function.symbol);

		if (fit > best)
			g_array_set_size(found, 0);
		best = MAX(best, fit);
		if (fit == best)
			add_once(found, binary, function);
	}
	return found;
}

/* Debug information has only the last part of a C++ name with no linkage. */
static bool is_wanted(const char *symbol, const void *data)
{
	const struct lookup *lookup = data;
	const char *last = strrchr(lookup->name, ':');

	return fit_symbol(lookup, symbol) ||
	       (last && g_str_equal(symbol, last + 1));
}

unsigned int lookup_count_inlined(const struct lookup *lookup,
				  struct object *object)
{
	if (!lookup->name || !lookup_covers(lookup, object) ||
	    !object_binary(object))
		return 0;
	return source_count_inlined(object_source(object), is_wanted, lookup);
}

/* The fewest letters to add, drop or change so that @name ends in @wanted. */
static unsigned int distance(const char *wanted, const char *name)
{
	size_t length = MIN(strlen(wanted), LONGEST_COMPARED);
	unsigned int row[LONGEST_COMPARED + 1];

	for (size_t at = 0; at <= length; at++)
		row[at] = at;
	for (; *name; name++) {
		unsigned int diagonal = row[0];

		row[0] = *name == ':' ? 0 : row[0] + 1;
		for (size_t at = 1; at <= length; at++) {
			unsigned int changed =
				diagonal + (g_ascii_tolower(wanted[at - 1]) !=
					    g_ascii_tolower(*name));

			diagonal = row[at];
			row[at] = MIN(changed, MIN(row[at], row[at - 1]) + 1);
		}
	}
	return row[length];
}

struct candidate {
	unsigned int distance;
	char *name;
};

static int compare_candidates(const void *a, const void *b)
{
	const struct candidate *left = a, *right = b;

	return compare(left->distance, right->distance) ?:
		       strcmp(left->name, right->name);
}

static void add_candidates(GArray *candidates, const char *wanted,
			   struct binary *binary)
{
	unsigned int limit = MAX(strlen(wanted) / 3, 1);
	struct function function = {};

	while (binary && binary_next_function(binary, &function)) {
		g_autofree char *name = function_name(function.symbol);
		struct candidate near = { .name = plain_name(name) };

		near.distance = MIN(distance(wanted, near.name),
				    strstr(near.name, wanted) ? limit : ~0U);
		if (near.distance <= limit)
			g_array_append_val(candidates, near);
		else
			g_free(near.name);
	}
}

char *lookup_nearest(const struct lookup *lookup, const GPtrArray *objects)
{
	g_autoptr(GArray) candidates =
		g_array_new(false, false, sizeof(struct candidate));
	g_autofree char *wanted = g_strdup(lookup->name ?: "");
	GString *list = g_string_new(NULL);
	unsigned int shown = 0;

	*strchrnul(wanted, '(') = '\0';
	for (guint at = 0; *wanted && at < objects->len; at++)
		if (lookup_covers(lookup, objects->pdata[at]))
			add_candidates(candidates, wanted,
				       object_binary(objects->pdata[at]));
	g_array_sort(candidates, compare_candidates);
	for_each_item(const struct candidate, near, candidates)
		if ((!shown || !g_str_equal(near->name, near[-1].name)) &&
		    shown++ < NEAREST_SHOWN)
			g_string_append_printf(list, "%s%s",
					       list->len ? ", " : "",
					       near->name);
	for_each_item(struct candidate, near, candidates)
		g_free(near->name);
	return g_string_free(list, false);
}

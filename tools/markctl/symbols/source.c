// SPDX-License-Identifier: MIT
/* What DWARF knows of an address: its line, and the calls inlined there. */
#include "symbols/source.h"

#include <dwarf.h>

#include "model.h"
#include "symbols/ranges.h"

struct unit {
	Dwarf_Die die;
	/* Where its functions are: @die, or with split DWARF in another file. */
	Dwarf_Die contents;
	/* Made when first needed. Values index source.dies. */
	GArray *functions;
};

struct source {
	Dwarf_Addr bias;
	GArray *units; /* of struct unit */
	/* Values index @units. clang writes no .debug_aranges, so we make this. */
	GArray *unit_ranges;
	GArray *dies; /* of Dwarf_Die */
};

static void add_ranges(GArray *ranges, Dwarf_Die *die, uint64_t value)
{
	struct range range = { .value = value };
	ptrdiff_t at = 0;
	Dwarf_Addr base;

	/* What the linker discarded is left at address 0. */
	while ((at = dwarf_ranges(die, at, &base, &range.start, &range.end)) >
	       0)
		if (range.start && range.start < range.end)
			g_array_append_val(ranges, range);
}

struct source *source_new(Dwarf *dwarf, Dwarf_Addr bias)
{
	struct source *source = g_new0(struct source, 1);
	struct unit unit = {};
	Dwarf_CU *at = NULL;

	source->bias = bias;
	source->units = g_array_new(false, false, sizeof(struct unit));
	source->unit_ranges = ranges_new();
	source->dies = g_array_new(false, false, sizeof(Dwarf_Die));
	while (dwarf && !dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit.die,
					 &unit.contents)) {
		if (!unit.contents.addr)
			unit.contents = unit.die;
		add_ranges(source->unit_ranges, &unit.die, source->units->len);
		g_array_append_val(source->units, unit);
	}
	ranges_sort(source->unit_ranges);
	return source;
}

void source_free(struct source *source)
{
	for_each_item(struct unit, unit, source->units)
		g_clear_pointer(&unit->functions, g_array_unref);
	g_array_unref(source->units);
	g_array_unref(source->unit_ranges);
	g_array_unref(source->dies);
	g_free(source);
}

static int add_function(Dwarf_Die *die, void *data)
{
	g_array_append_vals(data, die, 1);
	return DWARF_CB_OK;
}

static bool find_function(struct source *source, struct unit *unit,
			  uint64_t address, Dwarf_Die *function)
{
	GArray *dies = source->dies;
	const struct range *range;

	if (!unit->functions) {
		guint first = dies->len;

		unit->functions = ranges_new();
		dwarf_getfuncs(&unit->contents, add_function, dies, 0);
		for (guint i = first; i < dies->len; i++)
			add_ranges(unit->functions,
				   &g_array_index(dies, Dwarf_Die, i), i);
		ranges_sort(unit->functions);
	}
	range = ranges_find(unit->functions, address);
	if (range)
		*function = g_array_index(dies, Dwarf_Die, range->value);
	return range;
}

/* Moves @scope to the next inlined call inside it that holds @address. */
static bool enter_inlined(Dwarf_Die *scope, uint64_t address)
{
	int end = dwarf_child(scope, scope);

	while (!end) {
		int tag = dwarf_tag(scope);

		if ((tag != DW_TAG_inlined_subroutine &&
		     tag != DW_TAG_lexical_block) ||
		    dwarf_haspc(scope, address) != 1)
			end = dwarf_siblingof(scope, scope);
		else if (tag == DW_TAG_lexical_block)
			end = dwarf_child(scope, scope);
		else
			return true;
	}
	return false;
}

static const char *function_name(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *linkage = dwarf_formstring(
		dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));

	/* In C a linkage name is an alias, such as __GI_memcpy. */
	return linkage && g_str_has_prefix(linkage, "_Z") ? linkage :
							    dwarf_diename(die);
}

/* The closures of one function share a symbol's name, and differ only here. */
static unsigned int closure_number(Dwarf_Die *die)
{
	const char *name = dwarf_diename(die) ?: "";

	if (!g_str_has_prefix(name, "{closure#"))
		name = strstr(name, "{closure_env#");
	return name ? g_ascii_strtoull(strchr(name, '#') + 1, NULL, 10) + 1 : 0;
}

static struct place place_of(Dwarf_Die *die)
{
	return (struct place){ .function = function_name(die),
			       .closure = closure_number(die) };
}

static const char *directory_of(struct unit *unit)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(
		dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute));
}

/* Points @caller at the line on which the inlined @call was written. */
static void locate_call(struct unit *unit, Dwarf_Die *call,
			struct place *caller)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;

	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute),
			    &file) ||
	    dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute),
			    &line) ||
	    dwarf_getsrcfiles(&unit->die, &files, NULL))
		return;
	caller->file = dwarf_filesrc(files, file, NULL, NULL);
	caller->directory = directory_of(unit);
	caller->line = line;
}

static void locate_address(struct unit *unit, uint64_t address,
			   struct place *place)
{
	Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
	int line;

	if (!row || dwarf_lineno(row, &line) || line <= 0)
		return;
	place->file = dwarf_linesrc(row, NULL, NULL);
	place->directory = directory_of(unit);
	place->line = line;
}

/* The unit that holds @address, from which the bias has been taken; or NULL. */
static struct unit *unit_at(const struct source *source, uint64_t address)
{
	const struct range *range = ranges_find(source->unit_ranges, address);

	return range ? &g_array_index(source->units, struct unit,
				      range->value) :
		       NULL;
}

size_t source_find(struct source *source, uint64_t address,
		   struct place places[MAX_PLACES])
{
	struct place *last = places;
	struct unit *unit;
	Dwarf_Die scope;

	*last = (struct place){};
	address -= source->bias;
	unit = unit_at(source, address);
	if (!unit)
		return 1;
	if (find_function(source, unit, address, &scope)) {
		*last = place_of(&scope);
		while (enter_inlined(&scope, address)) {
			locate_call(unit, &scope, last);
			if (last == &places[MAX_PLACES - 1])
				return MAX_PLACES;
			*++last = place_of(&scope);
		}
	}
	locate_address(unit, address, last);
	return last - places + 1;
}

/* Moves the last of @path to the next entry under its first, depth first. */
static bool next_entry(GArray *path)
{
	Dwarf_Die *dies = (Dwarf_Die *)path->data, child;

	if (!dwarf_child(&dies[path->len - 1], &child)) {
		g_array_append_val(path, child);
		return true;
	}
	for (; path->len > 1; g_array_set_size(path, path->len - 1))
		if (!dwarf_siblingof(&dies[path->len - 1],
				     &dies[path->len - 1]))
			return true;
	return false;
}

static Dwarf_Die *last_of(const GArray *path)
{
	return &g_array_index(path, Dwarf_Die, path->len - 1);
}

/*
 * If @die is a tail call of @callee, returns an address within that call, else 0.
 * Before DWARF 5, GNU had attributes of its own for calls.
 */
static uint64_t tail_call_of(Dwarf_Die *die, const char *callee)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr address;
	Dwarf_Die origin;
	const char *name;

	if ((!dwarf_hasattr(die, DW_AT_call_tail_call) &&
	     !dwarf_hasattr(die, DW_AT_GNU_tail_call)) ||
	    !dwarf_formref_die(dwarf_attr(die, DW_AT_call_origin, &attribute) ?:
				       dwarf_attr(die, DW_AT_abstract_origin,
						  &attribute),
			       &origin))
		return 0;
	name = function_name(&origin);
	if (!name || strlen(name) != strcspn(callee, "@") ||
	    !g_str_has_prefix(callee, name))
		return 0;
	if (!dwarf_formaddr(dwarf_attr(die, DW_AT_call_pc, &attribute),
			    &address))
		return address;
	return dwarf_formaddr(
		       dwarf_attr(die, DW_AT_call_return_pc, &attribute) ?:
			       dwarf_attr(die, DW_AT_low_pc, &attribute),
		       &address) ?
		       0 :
		       address - 1;
}

uint64_t source_find_tail_call(struct source *source, uint64_t entry,
			       const char *callee)
{
	g_autoptr(GArray) path = g_array_new(false, false, sizeof(Dwarf_Die));
	struct unit *unit = unit_at(source, entry - source->bias);
	uint64_t found = 0;
	Dwarf_Die function;

	if (!unit ||
	    !find_function(source, unit, entry - source->bias, &function))
		return 0;
	for (g_array_append_val(path, function); next_entry(path);) {
		uint64_t address = tail_call_of(last_of(path), callee);

		if (address && found)
			return 0;
		found = address ?: found;
	}
	return found ? found + source->bias : 0;
}

/*
 * Whether the last of @path is an inlined call of a @wanted function. A function
 * that the compiler has split is inlined in itself, which does not count.
 */
static bool is_copy(const GArray *path,
		    bool (*wanted)(const char *name, const void *data),
		    const void *data)
{
	Dwarf_Die *die = last_of(path);
	const char *name = dwarf_tag(die) == DW_TAG_inlined_subroutine ?
				   function_name(die) :
				   NULL;

	if (!name || !wanted(name, data))
		return false;
	for_each_item(Dwarf_Die, outer, path)
		if (outer != die && !g_strcmp0(function_name(outer), name))
			return false;
	return true;
}

unsigned int source_count_inlined(struct source *source,
				  bool (*wanted)(const char *name,
						 const void *data),
				  const void *data)
{
	g_autoptr(GArray) path = g_array_new(false, false, sizeof(Dwarf_Die));
	unsigned int count = 0;

	for_each_item(const struct unit, unit, source->units) {
		g_array_set_size(path, 0);
		for (g_array_append_val(path, unit->contents);
		     next_entry(path);)
			count += is_copy(path, wanted, data);
	}
	return count;
}

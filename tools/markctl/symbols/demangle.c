// SPDX-License-Identifier: MIT
/* From a symbol to the name that people know. */
#include "symbols/demangle.h"

#include <libiberty/demangle.h>

#include "symbols/regex.h"

#define SHORTEST_CLUE 3

/*
 * What a compiler appends to the symbols of its copies of a function. Rust spells
 * "::" as "..", and Go has dots too, so a module called "part" must not match.
 */
#define COLD "(?<=[^.])\\.cold(\\.\\d.*|$)"

DEFINE_REGEX(cold_suffix, COLD);
DEFINE_REGEX(any_suffix, COLD, "(?<=.)@.*",
	     "(?<=[^.])\\.localalias(\\.\\d.*|$)",
	     "(?<=[^.])\\.(constprop|isra|llvm|lto_priv|part)\\.[\\dA-F].*");

bool symbol_is_cold(const char *symbol)
{
	return strstr(symbol, ".cold") && regex_finds(&cold_suffix, symbol);
}

static char *demangle_with(const char *symbol, int options)
{
	g_autofree char *bare = strpbrk(symbol, ".@") ?
					regex_remove(&any_suffix, symbol) :
					g_strdup(symbol);
	char *name = cplus_demangle(bare, DMGL_AUTO | options);

	return name ?: g_steal_pointer(&bare);
}

char *demangle(const char *symbol)
{
	return demangle_with(symbol, 0);
}

char *demangle_signature(const char *symbol)
{
	return demangle_with(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP);
}

/* Whether a mangled name of C++ or Rust may have a short code in place of @word. */
static bool is_coded(const char *word)
{
	static const char *const coded[] = {
		"std allocator basic_string basic_istream basic_ostream",
		"basic_iostream char_traits operator new delete co_await",
		"sizeof anonymous namespace lambda unnamed type abi void bool",
		"wchar_t unsigned short int long float double decimal half",
		"complex const volatile restrict auto decltype nullptr throw",
		"noexcept true false vector non virtual covariant return thunk",
		"TLS init wrapper function for transaction clone global keyed",
		"constructors destructors default arg parm string literal",
		"closure shim vtable dyn mut str usize isize unsafe extern",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(coded); i++)
		if (strstr(coded[i], word))
			return true;
	return false;
}

char *demangle_clue(const char *text)
{
	const char *best = "";
	size_t most = 0;

	while (*text) {
		size_t length = strspn(text, G_CSET_A_2_Z G_CSET_a_2_z "_");
		g_autofree char *word = g_strndup(text, length);

		if (length >= SHORTEST_CLUE && length > most &&
		    !is_coded(word)) {
			best = text;
			most = length;
		}
		text += length ?: 1;
	}
	return g_strndup(best, most);
}

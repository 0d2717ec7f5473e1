// SPDX-License-Identifier: MIT
/*
 * Whose code a frame is. Only what a saved run holds is used, and no file is
 * looked at, so a run reads the same on any machine.
 */
#include "symbols/owner.h"

#include "symbols/regex.h"
#include "text.h"

/* How good a frame's claim is to head a site, worst first. */
enum claim {
	CLAIM_UNTRIED,
	CLAIM_MARKPOOL,
	CLAIM_RUNTIME,
	CLAIM_LIBRARY,
	CLAIM_DEPENDENCY, /* another project's source, built with the user's */
	CLAIM_HOST, /* a program of the system's */
	CLAIM_INSTALLED, /* it has lines, and the user may have installed it */
	CLAIM_NO_LINE,
	CLAIM_OWN_LINE,
};

/* Where packages are installed. */
#define PREFIX                                                              \
	"(^/(usr|opt|snap|nix/store|gnu/store)/|^/(?=lib)|"                 \
	"/\\.?(\\w*(conda|mamba)\\w*|miniforge\\w*|pixi|spack|linuxbrew)/|" \
	"/(\\.local|envs|site-packages|sysroots?)/)"

/* Where a build keeps the projects that it depends on. */
#define DEPENDENCIES                                                         \
	"(^|/)(\\.conan2?|vcpkg(_installed)?|_deps|subprojects|vendor(ed)?|" \
	"(3rd|[Tt]hird)[-_]?[Pp]arty|extern(al)?|node_modules|pkg/mod|"      \
	"\\.?cargo/(registry|git)|registry/src)/"

/* The modules are listed because a C++ program may have a namespace "core". */
#define RUST_STD                                                            \
	"(std|hashbrown|alloc::(alloc|borrow|boxed|collections|ffi|fmt|"    \
	"raw_vec|rc|slice|str|string|sync|vec)|core::(array|cell|fmt|hash|" \
	"iter|mem|num|ops|option|panic|panicking|ptr|result|slice|str))::"

#define SHARED "(-[\\w.]+)?\\.so[^/]*$"

DEFINE_REGEX(other_runtime, "/lib(gfortran|quadmath|flang\\w*)" SHARED,
	     "/lib(gnat|gnarl|go|std|objc|gphobos|atomic|unwind)" SHARED);

DEFINE_REGEX(runtime_function, "^(std|__gnu_cxx)::", "^operator (new|delete)");

/* For a runtime that is linked into the program, and has no lines. */
DEFINE_REGEX(runtime_symbol,
	     /* C and C++ */
	     "^(__cxa_|__cxxabiv1::|_Unwind_|\\[plt\\])",
	     /* Rust */
	     "^<?" RUST_STD, "^<[^:]* as " RUST_STD, "^__r(ust|dl_|g_)",
	     /* Fortran */
	     "^(_gfortrani?_|_Fortran)",
	     /* Ada */
	     "^(__gnat_|(ada|system|gnat|interfaces)__)",
	     /* Go */
	     "^(runtime[./]|x?_cgo_)");

DEFINE_REGEX(runtime_source,
	     /* C and C++ */
	     "/include/c\\+\\+/", "/usr/include/(.*/)?bits/",
	     "/lib(64)?/(gcc|clang)/", "/lib(stdc\\+\\+-v3|cxx|cxxabi|gcc)/",
	     /* Rust */
	     "^/(rustc|rust/deps)/", "/rustc-[\\d.]+[^/]*/",
	     "(^|/)library/(std|core|alloc)/src/",
	     /* Fortran and Ada */
	     "/(libgfortran|libgnat|libgnarl|adainclude)/",
	     /* Go */
	     "^/usr/(local|lib|share)/go(lang|-[\\d.]+)?/src/",
	     "(^|/)runtime/(cgo/[^/]*|[^/]*\\.(go|s))$",
	     "(^|/)(_cgo_[^/]*|cgo-gcc-prolog)$");

DEFINE_REGEX(installed_header, PREFIX "(.*/)?include/",
	     "/include/(boost|eigen3)/");

DEFINE_REGEX(dependency, DEPENDENCIES);

/* A distribution's packages record a relative path, or a stock build directory. */
DEFINE_REGEX(packaged_source, "^[^/]", "^/usr/src/(debug/|[^/]*-\\d)",
	     "^/(build|builddir)/");

/* A library to link with. A plug-in has another name or a directory of its own. */
#define IN_LIB "(.*/)?lib(32|64)?/([^/]*-linux-[^/]*/)?lib[^/]*\\.so[^/]*$"
DEFINE_REGEX(installed_library, PREFIX IN_LIB, DEPENDENCIES IN_LIB);

DEFINE_REGEX(system_library, "^(/usr)?/lib");
DEFINE_REGEX(system_program, "^(/usr)?/s?bin/");

static bool starts_with_any(const char *text, const char *const prefixes[])
{
	for (; *prefixes; prefixes++)
		if (g_str_has_prefix(text, *prefixes))
			return true;
	return false;
}

static bool library_is_markpool(const char *path)
{
	static const char *const names[] = { "libmark.so", "libmark-", NULL };

	return starts_with_any(text_basename(path), names);
}

bool library_is_runtime(const char *path)
{
	static const char *const names[] = {
		"libc.so",    "libm.so",    "libpthread.so", "libdl.so",
		"librt.so",   "ld-linux",   "libgcc_s.so",   "libstdc++.so",
		"libc++",     "libgomp.so", "libomp.so",     "[vdso]",
		"linux-vdso", NULL
	};

	return starts_with_any(text_basename(path), names) ||
	       library_is_markpool(path);
}

static enum claim claim_without_line(const struct frame *frame)
{
	if (regex_finds(&runtime_symbol, frame->function))
		return CLAIM_RUNTIME;
	if (regex_finds(&system_library, frame->object) ||
	    regex_finds(&installed_library, frame->object))
		return CLAIM_LIBRARY;
	return regex_finds(&system_program, frame->object) ? CLAIM_HOST :
							     CLAIM_NO_LINE;
}

static enum claim claim_with_line(const struct frame *frame)
{
	bool packaged = regex_finds(&packaged_source, frame->file);

	if (strstr(frame->file, "include/mark/"))
		return CLAIM_MARKPOOL;
	if (regex_finds(&runtime_source, frame->file))
		return CLAIM_RUNTIME;
	if (regex_finds(&installed_header, frame->file))
		return CLAIM_LIBRARY;
	if (regex_finds(&dependency, frame->file))
		return CLAIM_DEPENDENCY;
	if (regex_finds(&installed_library, frame->object))
		return packaged ? CLAIM_LIBRARY : CLAIM_INSTALLED;
	if (packaged && regex_finds(&system_library, frame->object))
		return CLAIM_INSTALLED;
	if (packaged && regex_finds(&system_program, frame->object))
		return CLAIM_HOST;
	return CLAIM_OWN_LINE;
}

static enum claim find_claim(const struct frame *frame)
{
	if (frame->object && library_is_markpool(frame->object))
		return CLAIM_MARKPOOL;
	if (!frame->object || library_is_runtime(frame->object) ||
	    regex_finds(&other_runtime, frame->object) ||
	    regex_finds(&runtime_function, frame->function))
		return CLAIM_RUNTIME;
	return frame->file ? claim_with_line(frame) : claim_without_line(frame);
}

static enum claim claim_of(const struct frame *frame)
{
	if (frame->claim == CLAIM_UNTRIED)
		((struct frame *)frame)->claim = find_claim(frame);
	return frame->claim;
}

enum owner frame_owner(const struct frame *frame)
{
	switch (claim_of(frame)) {
	case CLAIM_MARKPOOL:
		return OWNER_MARKPOOL;
	case CLAIM_RUNTIME:
		return OWNER_RUNTIME;
	case CLAIM_LIBRARY:
	case CLAIM_DEPENDENCY:
		return OWNER_LIBRARY;
	default:
		return OWNER_PROGRAM;
	}
}

/* Whether @frame is in one of the files that have a function of --within. */
static bool is_under_test(const struct run *run, const struct frame *frame)
{
	g_autofree char *list = NULL;
	g_autofree char *item = NULL;

	if (!run->within || !frame->object ||
	    !strstr(run->within, frame->object))
		return false;
	list = g_strconcat(",", run->within, ",", NULL);
	item = g_strconcat(",", frame->object, ",", NULL);
	return strstr(list, item) && !library_is_runtime(frame->object);
}

uint32_t stack_own_part(const struct run *run, uint32_t stack)
{
	enum claim best = CLAIM_MARKPOOL;
	uint32_t own = stack;
	bool inside = false;

	/* The outermost frame is skipped: it is _start, which the user did not write. */
	for (; run_caller(run, stack) && best != CLAIM_OWN_LINE;
	     stack = run_caller(run, stack)) {
		const struct frame *frame = run_frame(run, stack);
		enum claim claim = claim_of(frame);

		/* A site in a plug-in under test is never headed by its host. */
		if (inside && !is_under_test(run, frame))
			break;
		inside = is_under_test(run, frame);
		if (claim > best) {
			best = claim;
			own = stack;
		}
	}
	return own;
}

GStrv library_names(const char *path)
{
	const char *name = text_basename(path), *end = strstr(name, ".so.");
	GPtrArray *names = g_ptr_array_new();

	g_ptr_array_add(names, g_strdup(path));
	g_ptr_array_add(names, g_strdup(name));
	while (end && (end = strchr(end + 1, '.')))
		g_ptr_array_add(names, g_strndup(name, end - name));
	g_ptr_array_add(names, NULL);
	return (GStrv)g_ptr_array_free(names, false);
}

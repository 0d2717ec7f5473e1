// SPDX-License-Identifier: MIT
/* What about a program's file would keep a preloaded library out of it. */
#include "monitor/inspect.h"

#include <fcntl.h>
#include <gelf.h>
#include <glib.h>
#include <link.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/* As deep as the kernel follows one script to another. */
#define MAX_INTERPRETERS 5

/* This is markctl's ELF header, and its libraries are for the same machine. */
extern const ElfW(Ehdr) __ehdr_start;

static bool has_interpreter(Elf *elf)
{
	GElf_Phdr header;

	for (int at = 0; gelf_getphdr(elf, at, &header); at++)
		if (header.p_type == PT_INTERP)
			return true;
	return false;
}

/* The loader has no PT_INTERP either, but obeys LD_PRELOAD if run directly. */
static bool is_loader(const char *path)
{
	return g_str_has_prefix(basename(path), "ld-linux") ||
	       g_str_equal(basename(path), "ld.so");
}

static const char *judge_linking(int fd, const char *path)
{
	const char *reason = NULL;
	GElf_Ehdr header;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!gelf_getehdr(elf, &header))
		reason = NULL;
	else if (header.e_machine != __ehdr_start.e_machine ||
		 header.e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS])
		reason =
			"is built for another kind of machine" INSPECT_UNCHECKED
			"check it on one";
	else if (!has_interpreter(elf) && !is_loader(path))
		reason = "is statically linked" INSPECT_UNCHECKED
			 "link it dynamically";
	elf_end(elf);
	return reason;
}

/* The loader ignores LD_PRELOAD only if the program would gain a privilege. */
static const char *judge_privilege(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return NULL;
	if ((status.st_mode & S_ISUID) && status.st_uid != getuid())
		return "is setuid" INSPECT_UNCHECKED
		       "run markctl as its owner, or check a copy";
	if ((status.st_mode & S_ISGID) && status.st_gid != getgid())
		return "is setgid" INSPECT_UNCHECKED
		       "run markctl in its group, or check a copy";
	if (getuid() && getxattr(path, "security.capability", NULL, 0) > 0)
		return "has file capabilities" INSPECT_UNCHECKED
		       "run markctl as root, or check a copy under setpriv --ambient-caps";
	return NULL;
}

static char *read_interpreter(int fd)
{
	char line[256] = "", *name = line + 2;

	if (pread(fd, line, sizeof(line) - 1, 0) < 2 ||
	    !g_str_has_prefix(line, "#!"))
		return NULL;
	name += strspn(name, " \t");
	return g_strndup(name, strcspn(name, " \t\n"));
}

/* Sets *@interpreter in place of a verdict if @path is a script. */
static const char *judge(const char *path, char **interpreter)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	const char *reason = NULL;

	*interpreter = fd < 0 ? NULL : read_interpreter(fd);
	if (!*interpreter)
		reason = judge_privilege(path);
	if (fd < 0)
		return reason;
	if (!*interpreter && !reason)
		reason = judge_linking(fd, path);
	close(fd);
	return reason;
}

char *inspect_program(const char *path)
{
	g_autofree char *runner = NULL;

	for (int depth = 0; depth <= MAX_INTERPRETERS; depth++) {
		char *next;
		const char *reason = judge(runner ?: path, &next);

		if (reason && runner)
			return g_strdup_printf("is run by %s, which %s", runner,
					       reason);
		if (!next)
			return g_strdup(reason);
		g_free(runner);
		runner = next;
	}
	return NULL;
}

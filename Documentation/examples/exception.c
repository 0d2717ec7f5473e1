// SPDX-License-Identifier: MIT
/* A raise that closes a file on its way to a catch. */
#include <stdio.h>

#include <mark.h>

static MARK_DEFINE_EXCEPTION(parse_error);

static void close_file(void *file)
{
	fclose(file);
	puts("closed");
}

static void check(FILE *file)
{
	MARK_DEFER(close_file, file);
	char text[80];

	for (int line = 1; fgets(text, sizeof(text), file); line++)
		if (text[0] == '?')
			mark_raise(parse_error, "line %d is unknown", line);
}

int main(void)
{
	char input[] = "go\n?\nstop\n";

	MARK_TRY {
		check(fmemopen(input, sizeof(input), "r"));
	}
	MARK_CATCH(parse_error, e) {
		printf("%s: %s\n", e->exception->name, e->message);
	}
	MARK_END;
	return 0;
}

// SPDX-License-Identifier: MIT
/* What a check writes to standard error: each finding once, and then the verdict. */
#include "live/follow.h"

#include <errno.h>
#include <poll.h>
#include <sys/syslog.h>
#include <unistd.h>

#include "judge/verdict.h"
#include "live/lines.h"
#include "report/summary.h"
#include "report/words.h"
#include "saved/description.h"
#include "text.h"

#define PATIENCE_MS 200

struct follow follow_new(const struct run_options *options)
{
	return (struct follow){ options, seen_new() };
}

/* A line of up to PIPE_BUF bytes is never mixed with the program's own output. */
static bool put(const GString *line, bool patient)
{
	struct pollfd room = { STDERR_FILENO, POLLOUT, 0 };

	for (size_t at = 0; at < line->len;) {
		ssize_t length;

		if (!poll(&room, 1, patient ? -1 : PATIENCE_MS))
			return false;
		length = write(STDERR_FILENO, line->str + at,
			       MIN(line->len - at, PIPE_BUF));
		if (length < 0 && errno != EAGAIN && errno != EINTR)
			return false;
		at += MAX(length, 0);
	}
	return true;
}

/* @details may be NULL. */
static void append_json(GString *line, const char *type, const char *message,
			json_t *details)
{
	json_auto_t *json = json_pack("{s:i, s:s, s:s}", "version",
				      JSON_VERSION, "type", type, "message",
				      message);
	g_autofree char *text = NULL;

	json_object_update(json, details);
	text = json_dumps(json, JSON_COMPACT);
	g_string_append_printf(line, "%s\n", text);
}

static bool say(const struct follow *follow, const char *type,
		const struct line *what, bool patient)
{
	g_autoptr(GString) line = g_string_new(NULL);

	if (seen_has(follow->printed, what->key))
		return true;
	/* The journal takes this for the line's priority. */
	if (g_log_writer_is_journald(STDERR_FILENO))
		g_string_printf(line, "<%d>", LOG_WARNING);
	if (follow->options->json)
		append_json(line, type, what->text, what->details);
	else
		g_string_append_printf(line, "markctl: %s: %s\n", type,
				       what->text);
	if (!put(line, patient))
		return false;
	seen_add(follow->printed, what->key);
	return true;
}

void follow_warn(const struct follow *follow, const char *topic,
		 const char *message)
{
	g_autofree char *safe = text_make_safe(message);

	if (!seen_is_full(follow->printed))
		say(follow, "warning",
		    &(struct line){ hash_text(0, topic), safe, NULL }, false);
}

bool follow_findings(const struct follow *follow, const struct run *run,
		     bool patient)
{
	struct line last = {
		.text = (char *)"no more findings will be printed; 'markctl show' has them all"
	};
	g_autoptr(GArray) lines = NULL;

	if (!follow->options->follow || seen_is_full(follow->printed))
		return true;
	lines = lines_new(run, follow->printed);
	for_each_item(const struct line, line, lines) {
		if (!say(follow, "finding", line, patient))
			return false;
		if (seen_is_full(follow->printed))
			return say(follow, "warning", &last, patient);
	}
	return true;
}

void follow_verdict(const struct follow *follow, const struct run *run)
{
	g_autoptr(GString) line = g_string_new(NULL);
	json_auto_t *details = NULL;
	g_autofree char *text = NULL;
	struct capture capture;

	if (!follow->options->json) {
		setvbuf(stderr, NULL, _IOFBF, BUFSIZ);
		summary_print(run, stderr);
		fflush(stderr);
		return;
	}
	summary_print(run, capture_start(&capture, run)->out);
	text = capture_end(&capture);
	details =
		json_pack("{s:s}", "verdict", verdict_names[run_verdict(run)]);
	append_json(line, "verdict", g_strchomp(text), details);
	put(line, true);
}

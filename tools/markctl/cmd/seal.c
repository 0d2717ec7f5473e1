// SPDX-License-Identifier: MIT
/* markctl seal: starts the check under --seal manual. */
#include <errno.h>
#include <signal.h>

#include "cmd/commands.h"
#include "monitor/board.h"

#define POLL_US 2000

/* markctl may have yet to hear from a process that has only just begun. */
#define PATIENCE_NS 2000000000

/* Leaves -ESRCH in @message if it is worth trying again. */
static void order(uint32_t pid, struct run_message *message)
{
	static struct run_board *board;

	*message =
		(struct run_message){ .kind = RUN_ORDER, .pid = (int32_t)pid };
	board = board ?: board_find(pid);
	if (board && run_ask(board, message))
		return;
	message->result = -ESRCH;
	g_snprintf(
		message->text, sizeof(message->text),
		"process %u is not under a 'markctl run --seal manual' that you may reach",
		pid);
}

static int seal_main(int count, char **operands)
{
	uint64_t start_ns = run_now_ns();
	struct run_message message;
	uint32_t pid;

	if (count != 1 || !parse_pid(operands[0], &pid))
		quit("give the id of one process; see 'markctl seal --help'");
	if (kill((pid_t)pid, 0) && errno == ESRCH)
		quit("there is no process %u", pid);
	for (order(pid, &message);
	     message.result == -ESRCH && run_now_ns() - start_ns < PATIENCE_NS;
	     order(pid, &message))
		g_usleep(POLL_US);
	if (message.result)
		quit("%s", message.text);
	return 0;
}

const struct command seal_command = {
	.name = "seal",
	.operands = "PID",
	.purpose =
		"Seal a process, or by markctl's id a whole run, under --seal manual",
	.main = seal_main,
};

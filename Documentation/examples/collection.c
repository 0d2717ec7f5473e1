// SPDX-License-Identifier: MIT
/* Objects that are closed when they are freed, or else when their block ends. */
#include <stdio.h>

#include <mark.h>

struct port {
	int number;
};

static void close_port(void *object)
{
	const struct port *port = object;

	printf("closed port %d\n", port->number);
}

static void list_ports(struct mark_collection *ports)
{
	const struct port *port;

	MARK_FOR_EACH(port, ports)
		printf("port %d is open\n", port->number);
}

static void open_ports(void *unused)
{
	MARK_COLLECTION(ports, .storage_size = 3 * sizeof(struct port),
			.finalize = close_port);

	/* The fifth passes the limit, and raises. */
	for (int number = 1;; number++) {
		struct port *port = mark_new(ports, struct port);

		port->number = number;
		if (number == 2)
			mark_delete(ports, port);
		if (number == 4)
			list_ports(ports);
	}
}

int main(void)
{
	struct mark_occurrence e;

	if (mark_call_guarded(open_ports, NULL, &e))
		printf("%s\n", e.message);
	return 0;
}

/* SPDX-License-Identifier: MIT */
/* A process's children, as /proc lists them. */
#ifndef MARKCTL_LAUNCH_CHILDREN_H
#define MARKCTL_LAUNCH_CHILDREN_H

#include <glib.h>
#include <stdint.h>

/* Their ids, each a uint32_t. Empty if @pid has gone. */
GArray *children_of(uint32_t pid);

#endif /* MARKCTL_LAUNCH_CHILDREN_H */

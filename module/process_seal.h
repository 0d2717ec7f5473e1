/* SPDX-License-Identifier: GPL-2.0-only */
/* The process seal. */
#ifndef MARKPOOL_PROCESS_SEAL_H
#define MARKPOOL_PROCESS_SEAL_H

#include "call.h"

int markpool_ioctl_seal_process(struct markpool_call *call);

#endif /* MARKPOOL_PROCESS_SEAL_H */

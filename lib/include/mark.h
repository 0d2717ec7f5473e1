/* SPDX-License-Identifier: MIT */
/* All of libmark, but for mark/repr.h, mark/rt.h and the C++ classes. */
#ifndef MARK_H
#define MARK_H

#include <mark/alloca.h>
#include <mark/config.h>
#include <mark/default.h>
#include <mark/delay.h>
#include <mark/device.h>
#include <mark/exception.h>
#include <mark/latest.h>
#include <mark/profile.h>
#include <mark/protected.h>
#include <mark/queue.h>
#include <mark/remote.h>
#include <mark/seal.h>
#include <mark/secondary.h>
#include <mark/task.h>
#include <mark/trash.h>
#include <mark/units.h>
#include <mark/verbs.h>

/* This reference makes a static link obey MARK_STACK even if it has no try. */
#if MARK_EX
__asm__(".globl mark_watch_stack");
#endif

#endif /* MARK_H */

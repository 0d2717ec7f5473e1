/* SPDX-License-Identifier: MIT */
/* glibc exports the lock on its list of streams, but declares it nowhere. */
#ifndef MARK_CORE_STREAMS_H
#define MARK_CORE_STREAMS_H

/* A thread that holds it may take it again. */
void lock_streams(void) __asm__("_IO_list_lock");
void unlock_streams(void) __asm__("_IO_list_unlock");
void reset_streams_lock(void) __asm__("_IO_list_resetlock");

#endif /* MARK_CORE_STREAMS_H */

/* SPDX-License-Identifier: MIT */
/* How libmark's thread-local variables are reached. This must compile as C89. */
#ifndef MARK_TLS_H
#define MARK_TLS_H

/*
 * Static TLS is one load, and never makes the loader allocate. But dlopen() has
 * room for only a few copies of ours, so code for a shared object, which may
 * link libmark.a, uses it only if MARK_STATIC_TLS says that it links libmark.so.
 */
#if defined(MARK_STATIC_TLS) || !defined(__PIC__) || defined(__PIE__)
#define MARK_DYNAMIC_TLS 0
#define MARK_TLS __thread __attribute__((tls_model("initial-exec")))
#else
#define MARK_DYNAMIC_TLS 1
#define MARK_TLS __thread
#endif

/* A thread's first use of dynamic TLS allocates, so it is worth a test to avoid. */
#ifndef MARK_AVOID_TLS
#define MARK_AVOID_TLS MARK_DYNAMIC_TLS
#endif

#endif /* MARK_TLS_H */
